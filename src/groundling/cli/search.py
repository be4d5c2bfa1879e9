"""`search` and `lexicon`: what a model's words pick out in a dataset."""

import typer

commands = typer.Typer()
