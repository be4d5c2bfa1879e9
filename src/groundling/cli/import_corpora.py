"""`import` for published corpora."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Force, Out, Seed
from groundling.data.schema import Example
from groundling.data.writing import write_dataset
from groundling.formats.corpora.chairs.splits import Split
from groundling.progress import tracked, working

commands = typer.Typer()


@commands.command()
def colors(
    source: Annotated[Path, typer.Argument(help="filteredCorpus.csv, or its folder.")],
    out: Out,
    force: Force = False,
    perceptual: Annotated[
        bool,
        typer.Option(
            "--perceptual",
            help="Describe each colour as people see it, which helps most with few rounds.",
        ),
    ] = False,
) -> None:
    """Colors in Context: people's descriptions of one colour among three, English or Chinese."""
    from groundling.formats.corpora.color_features import perceptual_features, plain_features
    from groundling.formats.corpora.colors import read_colors

    features = perceptual_features if perceptual else plain_features
    _convert("colors", lambda: read_colors(source, features), out, force=force)


@commands.command()
def color_grids(
    source: Annotated[
        Path, typer.Argument(help="The authors' repository or logs, or JSON Lines files of rounds.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """The colour-grid game: people's descriptions of one grid of colours among three."""
    from groundling.formats.corpora.color_grids import read_color_grids

    _convert("color-grids", lambda: read_color_grids(source), out, force=force)


@commands.command()
def chairs(
    source: Annotated[Path, typer.Argument(help="The unzipped release's folder.")],
    out: Out,
    split: Annotated[
        Split, typer.Option(help="Hold out whole games, target chairs, or single utterances.")
    ] = Split.GAME,
    seed: Seed = 0,
    all_trials: Annotated[
        bool, typer.Option("--all-trials", help="Keep long trials, and those that people failed.")
    ] = False,
    force: Force = False,
) -> None:
    """Chairs-in-Context: people's descriptions of one chair among three, and other furniture."""
    from groundling.formats.corpora.chairs.importer import ZERO_SHOT, import_chairs

    done = import_chairs(source, out, split=split, seed=seed, all_trials=all_trials, force=force)
    typer.echo(f"Wrote {done.trials} examples to {out}")
    if done.zero_shot_trials:
        typer.echo(f"Wrote {done.zero_shot_trials} examples to {out / ZERO_SHOT}")
    for name in done.feature_files:
        typer.echo(f"Wrote features to {out / name}")


@commands.command()
def shapeworld(
    source: Annotated[
        Path, typer.Argument(help="A specification (.json), a folder of data, or one shard.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """Agreement data made by the original ShapeWorld, in its managed or unmanaged layout."""
    from groundling.formats.corpora.shapeworld import iter_shapeworld

    _convert("shapeworld", lambda: iter_shapeworld(source), out, force=force)


@commands.command()
def nlvr(
    source: Annotated[
        Path, typer.Argument(help="A JSON Lines file, gzipped or not, or the release's folder.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """NLVR: people's true and false sentences about three boxes of shapes."""
    from groundling.formats.corpora.nlvr import read_nlvr

    _convert("nlvr", lambda: read_nlvr(source), out, force=force)


@commands.command()
def clevr(
    questions: Annotated[Path, typer.Argument(help="A file of questions, gzipped or not.")],
    scenes: Annotated[Path, typer.Option(help="The file of the scenes that they are about.")],
    out: Out,
    force: Force = False,
) -> None:
    """CLEVR or CLOSURE: questions and answers, with the scenes as objects."""
    from groundling.formats.corpora.clevr import read_clevr

    _convert("clevr", lambda: read_clevr(questions, scenes), out, force=force)


def _convert(name: str, read: Callable[[], Iterable[Example]], out: Path, *, force: bool) -> None:
    def examples() -> Iterator[Example]:  # lazy, so that `out` is checked before the reading
        with working("Reading the source"):
            rows = read()
        yield from tracked(rows, "Writing rows")

    count = write_dataset(examples(), out, metadata={"imported_from": name}, force=force)
    typer.echo(f"Wrote {count} examples to {out}")
