"""`import` for published corpora."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Force, Out
from groundling.data.schema import Example
from groundling.data.writing import write_dataset

commands = typer.Typer()


@commands.command()
def colors(
    source: Annotated[Path, typer.Argument(help="filteredCorpus.csv, or its folder.")],
    out: Out,
    force: Force = False,
) -> None:
    """Colors in Context: people's descriptions of one colour among three, English or Chinese."""
    from groundling.formats.colors import read_colors

    _convert("colors", lambda: read_colors(source), out, force=force)


@commands.command()
def shapeworld(
    source: Annotated[
        Path, typer.Argument(help="A specification (.json), a folder of data, or one shard.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """Agreement data made by the original ShapeWorld, in its managed or unmanaged layout."""
    from groundling.formats.shapeworld import iter_shapeworld

    _convert("shapeworld", lambda: iter_shapeworld(source), out, force=force)


def _convert(name: str, read: Callable[[], Iterable[Example]], out: Path, *, force: bool) -> None:
    def examples() -> Iterator[Example]:  # lazy, so that `out` is checked before the reading
        yield from read()

    count = write_dataset(examples(), out, metadata={"imported_from": name}, force=force)
    typer.echo(f"Wrote {count} examples to {out}")
