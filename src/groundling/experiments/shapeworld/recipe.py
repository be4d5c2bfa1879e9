"""Models trained on our generator's pictures, scored on the original ShapeWorld's own files."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from groundling.errors import GroundlingError
from groundling.experiments.runs import CONJUNCTIVE, Result, Settings, Table, run_all
from groundling.formats.corpora.shapeworld import read_shapeworld
from groundling.grounder import Grounder
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

ROWS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "default": ({}, ("existential-full", "relational-spatial_twoshapes")),
    "relations": (
        {"relations": "all", "min_objects": 4, "max_objects": 10},
        ("relational-spatial", "relational-comparative", "relational-attribute"),
    ),
}
"""The generator's options, and the original's sets that its model is scored on."""


def run(settings: Settings) -> Result:
    runs = {}
    for row in settings.chosen(ROWS):
        options, names = ROWS[row]
        folders = [(settings.data or Path()) / name for name in names]
        if missing := [folder.name for folder in folders if not folder.is_dir()]:
            raise GroundlingError(
                "this needs --data FOLDER, with the example sets of "
                f"github.com/AlexKuhnle/ShapeWorld in it; {missing[0]} is not there"
            )
        for seed in range(settings.seeds or 1):
            runs[f"{row}-{seed}"] = {
                "options": options,
                "folders": [str(folder.resolve()) for folder in folders],
                "seed": seed,
                "quick": settings.quick,
                "out": str(settings.out / f"{row}-{seed}"),
            }
    results = run_all(_train_and_score, runs, settings)
    rows = [
        [
            name,
            run,
            f"{100 * score['accuracy']:.1f}",
            "{:.1%} to {:.1%}".format(*score["interval"]),
            ", ".join(f"{t} {100 * s['accuracy']:.1f}" for t, s in score["by_tag"].items()),
            f"{result['cpu_seconds']:.0f}",
        ]
        for run, result in results.items()
        for name, score in result["scores"].items()
    ]
    columns = ["Set", "Model", "Accuracy", "95% interval", "By relation", "CPU seconds"]
    return Result(
        [Table("The original authors' files, with their boxes, %", columns, rows)], results
    )


def _train_and_score(
    options: Mapping[str, Any], folders: Sequence[str], seed: int, quick: bool, out: str
) -> dict[str, Any]:
    sizes: dict[str, Any] = {"scenes": 40, "validation_scenes": 10} if quick else {}
    examples = list(generate(ShapeWorldOptions(seed=seed, **options, **sizes, test_scenes=0)))
    start = time.process_time()
    config = CONJUNCTIVE | ({"steps": 4} if quick else {})
    grounder = Grounder.train(examples, seed=seed, config=config)
    seconds = time.process_time() - start
    grounder.save(out, force=True)
    scores = {
        folder.name: grounder.evaluate(read_shapeworld(folder)).to_dict()
        for folder in map(Path, folders)
    }
    return {"cpu_seconds": seconds, "scores": scores}
