"""`groundling describe`: sentences for boxes that have names."""

from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Data, Force, Out, Seed
from groundling.data.reading import read_examples
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.progress import tracked
from groundling.worlds import describe as descriptions

commands = typer.Typer()


def _print_templates(asked: bool) -> None:
    if asked:
        typer.echo(descriptions.default_templates_text(), nl=False)
        raise typer.Exit


@commands.command()
def describe(
    data: Data,
    out: Out,
    per_scene: Annotated[
        int, typer.Option(min=4, help="The most sentences to write about one picture.")
    ] = descriptions.ROWS_PER_SCENE,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(
            help='Words, such as "white queen", that only test noun phrases may combine. '
            "May be repeated."
        ),
    ] = None,
    templates: Annotated[
        Path | None, typer.Option(help="A translated or extended templates file.")
    ] = None,
    print_templates: Annotated[
        bool,
        typer.Option(
            "--print-templates",
            is_eager=True,
            callback=_print_templates,
            help="Print the default templates file and exit.",
        ),
    ] = False,
    seed: Seed = 0,
    force: Force = False,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            help=f"With commas: {descriptions.PLAIN}, {', '.join(descriptions.LOGICAL_KINDS)}; "
            "or logic for all of them.",
            show_default=descriptions.PLAIN,
        ),
    ] = None,
) -> None:
    """Write true and false statements and referring phrases for boxes that have names."""
    if data.resolve().is_relative_to(out.resolve()):
        raise GroundlingError(f"writing to {out} would replace the input; choose another --out")
    examples = read_examples(data)
    rows = descriptions.describe(
        examples,
        seed=seed,
        per_scene=per_scene,
        templates=descriptions.read_templates(templates),
        hold_out=hold_out or (),
        kinds=kinds or (descriptions.PLAIN,),
    )
    options = {"seed": seed, "per_scene": per_scene, "hold_out": hold_out or []}
    if kinds:
        options["kinds"] = kinds
    rows = tracked(rows, "Writing sentences", per_scene * len({row.scene for row in examples}))
    count = write_dataset(rows, out, metadata={"describe": options}, force=force)
    typer.echo(f"Wrote {count:,} template-generated sentences to {out}")
