"""`demo`: the whole product in one command."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.evaluate import print_summary
from groundling.cli.options import Force, Seed
from groundling.cli.printing import console
from groundling.data.schema import Example
from groundling.data.writing import write_dataset
from groundling.files.outputs import staged_folder
from groundling.progress import tracked
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

commands = typer.Typer()
logger = logging.getLogger(__name__)

_MARKER = "demo.txt"


@commands.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="Keep the model and the test scenes in this folder.")
    ] = None,
    seed: Seed = 0,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only check that it runs; it learns next to nothing.")
    ] = False,
    force: Force = False,
) -> None:
    """Generate scenes, train from pixels, test on unseen combinations and explain some answers."""
    options = ShapeWorldOptions(
        seed=seed,
        task="b",
        held_out_fold=1,
        hue_jitter=True,
        max_objects=6,
        scenes=100 if quick else 12_000,
        validation_scenes=20 if quick else 400,
        test_scenes=20 if quick else 500,
    )
    unseen = ", ".join(" ".join(pair) for pair in options.held_out_pairs)
    with staged_folder(out, marker=_MARKER, force=force) if out else nullcontext() as folder:
        from groundling.grounder import Grounder
        from groundling.render.terminal import answer_view

        logger.info(f"Drawing {options.scenes:,} training scenes. None has any of: {unseen}")
        scene_count = options.scenes + options.validation_scenes + options.test_scenes
        examples = list(tracked(generate(options), "Drawing", options.sentences * scene_count))
        config = {"attempts": 1, "steps": 20 if quick else 2000}
        grounder = Grounder.train(examples, seed=seed, config=config)
        test = [example for example in examples if example.split == "test"]
        summary = f"Every test sentence is about a combination never seen in training: {unseen}."
        if folder is not None:
            grounder.save(folder / "model")
            write_dataset(test, folder / "data")
            (folder / _MARKER).write_text(summary + "\n", encoding="utf-8")

    print(summary)
    print_summary(grounder.evaluate(test).to_dict())
    shown = list(_a_true_and_a_false(test))
    for example in shown:
        console().rule()
        answer = grounder.verify(example.scene, example.text or "")
        console().print(answer_view(answer, "verify"))
    if shown:
        scene = shown[0].scene
        unseen_names = [name for name in scene.names or () if name in unseen.split(", ")]
        console().rule()
        console().print(answer_view(grounder.find(scene, f"the {unseen_names[0]}"), "find"))
    if out is not None:
        print(f"\nNext: groundling serve {out / 'model'} --data {out / 'data'}")


def _a_true_and_a_false(examples: Sequence[Example]) -> Iterator[Example]:
    """The first relational sentence of each kind, whatever the model makes of it."""
    for label in (True, False):
        for example in examples:
            if example.label is label and "relational" in example.tags:
                yield example
                break
