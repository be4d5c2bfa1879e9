"""`split`: by group, or for a level of systematicity."""

import typer

commands = typer.Typer()
