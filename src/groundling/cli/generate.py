"""`generate shapeworld` and `generate sqoop`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from groundling.cli.options import Force, Out, Seed
from groundling.data.schema import Example
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.progress import tracked
from groundling.worlds import shapeworld, sqoop
from groundling.worlds.shapeworld.vocabulary import LOGICAL_KINDS, PLAIN_KINDS

commands = typer.Typer()

Options = TypeVar("Options", bound=BaseModel)
Scenes = Annotated[int, typer.Option(help="The number of training scenes.")]
ValidationScenes = Annotated[int, typer.Option(help="The number of validation scenes.")]
TestScenes = Annotated[int, typer.Option(help="The number of test scenes.")]

_SHAPES = shapeworld.ShapeWorldOptions()
_SQOOP = sqoop.SqoopOptions()


@commands.command("shapeworld")
def generate_shapeworld(
    context: typer.Context,
    out: Out,
    seed: Seed = _SHAPES.seed,
    scenes: Scenes = _SHAPES.scenes,
    validation_scenes: ValidationScenes = _SHAPES.validation_scenes,
    test_scenes: TestScenes = _SHAPES.test_scenes,
    sentences: Annotated[int, typer.Option(help="Sentences per scene.")] = _SHAPES.sentences,
    input: Annotated[str, typer.Option(help="pixels or objects.")] = _SHAPES.input,
    size: Annotated[int, typer.Option(help="A picture's side, in pixels.")] = _SHAPES.size,
    min_objects: Annotated[int, typer.Option(help="Per scene.")] = _SHAPES.min_objects,
    max_objects: Annotated[int, typer.Option(help="Per scene.")] = _SHAPES.max_objects,
    task: Annotated[
        str, typer.Option(help="a, or b to test on unseen pairs of colour and shape.")
    ] = _SHAPES.task,
    hue_jitter: Annotated[
        bool, typer.Option("--hue-jitter", help="Vary the hue of each object.")
    ] = False,
    held_out_seed: Annotated[
        int, typer.Option(help="Task b: deals the pairs into 8 disjoint folds.")
    ] = _SHAPES.held_out_seed,
    held_out_fold: Annotated[
        int, typer.Option(help="Task b: the fold to hold out, 0 to 7.")
    ] = _SHAPES.held_out_fold,
    held_out_count: Annotated[
        int, typer.Option(help="Task b: how many of the fold's pairs to hold out.")
    ] = _SHAPES.held_out_count,
    held_out: Annotated[
        list[str] | None,
        typer.Option(help='Task b: pairs in place of a fold, as in "red square,blue cross".'),
    ] = None,
    negation: Annotated[bool, typer.Option("--negation", help='Also say "not red".')] = False,
    relations: Annotated[
        list[str] | None,
        typer.Option(
            help="With commas: directions, depth, size, shade, same, proximity; or all.",
            show_default=",".join(_SHAPES.relations),
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            help=f"With commas: {', '.join(PLAIN_KINDS)}, or all for those four; "
            f"{', '.join(LOGICAL_KINDS)}; or logic, for every kind of statement and question.",
            show_default=",".join(_SHAPES.kinds),
        ),
    ] = None,
    language: Annotated[str, typer.Option(help="english or invented.")] = _SHAPES.language,
    force: Force = False,
) -> None:
    """Coloured shapes, with true and false sentences or referring phrases."""
    options = _options(shapeworld.ShapeWorldOptions, context.params)
    metadata: dict[str, Any] = {"world": "shapeworld", "options": options.model_dump()}
    if options.held_out_pairs:
        metadata["held_out_pairs"] = [" ".join(pair) for pair in options.held_out_pairs]
    if options.language == "invented":
        metadata["invented_words"] = shapeworld.invented_words(
            options.seed, logical=options.is_logical
        )
    count = (options.scenes + options.validation_scenes + options.test_scenes) * options.sentences
    _write(tracked(shapeworld.generate(options), "Generating", count), out, metadata, force=force)


@commands.command("sqoop")
def generate_sqoop(
    context: typer.Context,
    out: Out,
    seed: Seed = _SQOOP.seed,
    k: Annotated[
        int, typer.Option(help="The right-hand glyphs that training pairs with each glyph.")
    ] = _SQOOP.k,
    scenes: Scenes = _SQOOP.scenes,
    validation_scenes: ValidationScenes = _SQOOP.validation_scenes,
    test_scenes: TestScenes = _SQOOP.test_scenes,
    force: Force = False,
) -> None:
    """Where one glyph is from another, tested on pairs that training never asks about."""
    options = _options(sqoop.SqoopOptions, context.params)
    metadata = {"world": "sqoop", "options": options.model_dump()}
    count = options.scenes + options.validation_scenes + options.test_scenes
    _write(tracked(sqoop.generate(options), "Generating", count), out, metadata, force=force)


def _options(kind: type[Options], flags: Mapping[str, Any]) -> Options:
    """The options that the flags of the same names give."""
    given = {name: flags[name] for name in kind.model_fields if flags[name] not in (None, (), [])}
    try:
        return kind(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["loc"]:
            flag = "--" + str(problem["loc"][0]).replace("_", "-")
            cause = f"{flag} cannot be {problem['input']!r}: {cause}"
        raise GroundlingError(cause) from error


def _write(
    examples: Iterable[Example], out: Path, metadata: Mapping[str, Any], *, force: bool
) -> None:
    count = write_dataset(examples, out, metadata=metadata, force=force)
    typer.echo(f"Wrote {count} examples to {out}")
