"""`generate microworld` and `parse`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from groundling.cli.options import Force, Json, Model, Out, Seed
from groundling.cli.printing import print_json
from groundling.data.reading import read_scene
from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError, first_problem
from groundling.progress import tracked
from groundling.worlds.microworld.intention import Predicate
from groundling.worlds.microworld.language import Language, read_language
from groundling.worlds.microworld.scenes import scene_from_text
from groundling.worlds.microworld.world import World

logger = logging.getLogger(__name__)
commands = typer.Typer()
worlds = typer.Typer()


@worlds.command("microworld")
def generate_microworld(
    out: Out,
    seed: Seed = 0,
    condition: Annotated[
        str, typer.Option(help="What is novel in the test: weak, categorical, descriptive, strong.")
    ] = "weak",
    max_objects: Annotated[int, typer.Option(min=2, max=6, help="Per scene.")] = 4,
    scenes: Annotated[int, typer.Option(min=1, help="The number of training scenes.")] = 20_000,
    validation_scenes: Annotated[
        int, typer.Option(min=1, help="The number of validation scenes.")
    ] = 1000,
    test_scenes: Annotated[int, typer.Option(min=0, help="The number of test scenes.")] = 1000,
    held_out: Annotated[
        str | None,
        typer.Option(help='The novel object, as in "large red pyramid".', show_default="by seed"),
    ] = None,
    narrowing: Annotated[
        bool, typer.Option("--narrowing", help="Let the relation narrow the subject's referents.")
    ] = False,
    words: Annotated[
        Path | None, typer.Option(help="A JSON file of your own words and pronunciations.")
    ] = None,
    force: Force = False,
) -> None:
    """Small scenes, a spoken sentence about each, and its meaning as predicates."""
    from groundling.worlds.microworld.export import generate, metadata

    options = {
        "condition": condition,
        "max_objects": max_objects,
        "seed": seed,
        "held_out": held_out,
        "narrowing": narrowing,
        "language": Language() if words is None else read_language(words),
    }
    try:
        world = World.model_validate(options)
    except ValidationError as error:
        raise GroundlingError(first_problem(error)) from error
    counts = {"train": scenes, "validation": validation_scenes, "test": test_scenes}
    rows = tracked(generate(world, counts), "Generating", sum(counts.values()))
    count = write_dataset(rows, out, metadata=metadata(world, counts), force=force)
    typer.echo(f"Wrote {count} examples to {out}")


@commands.command()
def parse(
    model: Model,
    text: Annotated[str, typer.Argument(help="The sentence.")],
    scene: Annotated[
        str,
        typer.Option(help='As in "small red pyramid, large blue block", or a .json scene.'),
    ],
    as_json: Json = False,
) -> None:
    """Print a sentence's meaning as predicates over the scene's objects, numbered from 1."""
    from groundling.lstmg.storage import is_lstmg

    given = read_scene(scene) if scene.lower().endswith(".json") else scene_from_text(scene)
    example = Example(given, text, source="parse")
    phonemes = None
    if is_lstmg(model):
        phonemes, predicates = _listen(model, example)
    else:
        predicates = _find(model, given, text)
    written = [str(predicate) for predicate in predicates]
    if as_json:
        print_json({"phonemes": phonemes, "predicates": written}, indent=None)
        return
    if phonemes is not None:
        typer.echo(f"phonemes: {' '.join(phonemes)}")
    typer.echo(f"predicates: {' '.join(written) or 'none'}")


def _listen(model: Path, example: Example) -> tuple[list[str], list[Predicate]]:
    from groundling.lstmg.storage import load_lstmg
    from groundling.worlds.microworld.reading import read_trials
    from groundling.worlds.microworld.sampling import NONE

    listener = load_lstmg(model)
    language = listener.world.language
    trials = read_trials([example], listener.world, meanings=False)
    words = [language.words[word] for word in trials.words[0] if word != NONE]
    phonemes = [symbol for word in words for symbol in language.pronounce(word)]
    return phonemes, listener.parse(trials)[0]


def _find(model: Path, scene: Scene, text: str) -> list[Predicate]:
    from groundling.grounder import Grounder
    from groundling.inference.predicates import as_predicates

    answer = Grounder.load(model).find(scene, text)
    if answer.unknown_words:
        logger.warning(f"the model does not know: {', '.join(answer.unknown_words)}")
    return as_predicates(answer)
