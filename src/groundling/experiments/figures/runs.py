"""The trained models behind Figures 4 to 9: one for each model, task and seed, shared by all."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from groundling.data.schema import Example, Scene
from groundling.experiments.figures.controls import CONTROLS
from groundling.experiments.figures.pictures import FEATURES, VECTORS, Pictures
from groundling.experiments.figures.stimuli import Stimulus, as_objects
from groundling.experiments.routing.tasks import (
    ALL_TASKS,
    FIRST_SEED,
    examples_of,
    reported_fold,
    run_examples,
    scores_of,
)
from groundling.experiments.runs import CONJUNCTIVE, Settings, run_all
from groundling.files.reading import read_json
from groundling.grounder import Grounder
from groundling.models.registry import model_class
from groundling.models.storage import WEIGHTS

SEEDS = 3
STRICT = "-strict"
"""Ends the name of a Task B whose every test sentence names a held-out pair."""
_LEAST_GAIN = 0.01
_CEILING = 0.99
"""The features mistake a few shapes, and longer runs end here."""
_FIRST_STEPS = 1500
_MOST_DOUBLINGS = 3


def task_title(task: str) -> str:
    name = task.removesuffix(STRICT)
    return (CONTROLS.get(name) or ALL_TASKS[name]).title + ", stricter" * task.endswith(STRICT)


@dataclass(frozen=True)
class Run:
    """`record` has the arguments, versions, time and result."""

    model: str
    task: str
    seed: int
    folder: Path
    record: Mapping[str, Any]
    pictures: Pictures | None = None

    @property
    def result(self) -> Mapping[str, Any]:
        result: Mapping[str, Any] = self.record["result"]
        return result

    def grounder(self) -> Grounder:
        return Grounder.load(self.folder)

    def scene(self, stimulus: Stimulus) -> Scene:
        return self.pictures.scene(stimulus) if self.pictures else as_objects(stimulus)

    def test_rows(self, scene_count: int) -> list[Example]:
        fold = reported_fold(self.seed)
        if not self.pictures:
            sizes = {"scenes": 0, "validation_scenes": 0, "test_scenes": scene_count}
            return examples_of(self.task, self.seed, fold, sizes)
        rows = self.pictures.examples(self.task, self.seed, fold, splits=["test"])
        scenes = set(list(dict.fromkeys(row.scene for row in rows))[:scene_count])
        return [row for row in rows if row.scene in scenes]

    def on_each_test(self) -> list["Run"]:
        """Itself and, if its model also took the stricter Task B, a run that stands for that."""
        if "strict" not in self.result:
            return [self]
        record = {**self.record, "result": {**self.result, **self.result["strict"]}}
        return [self, replace(self, task=self.task + STRICT, record=record)]


def trained(
    models: Sequence[str], tasks: Sequence[str], settings: Settings, *, weights: bool = False
) -> list[Run]:
    """With `weights`, a finished run is done again if its model's folder has gone."""
    seeds = range(FIRST_SEED, FIRST_SEED + (settings.seeds or (1 if settings.quick else SEEDS)))
    pictures, inputs = None, {}
    if settings.as_in_paper:
        pictures = Pictures(settings.out.resolve() / "pictures", settings.quick)
        inputs = {"sources": pictures.prepare(settings.data)}
    # Runs on the same data are neighbours, so that a worker generates it once.
    runs: dict[str, dict[str, Any]] = {
        _name(model, task, seed): {
            "model": model,
            "task": task,
            "seed": seed,
            "fold": reported_fold(seed),
            "quick": settings.quick,
            "config": _config(model, settings.quick),
            **inputs,
        }
        for seed in seeds
        for task in tasks
        for model in models
    }
    for name in runs if weights else ():
        if not (settings.out / name / WEIGHTS).is_file():
            (settings.out / f"{name}.json").unlink(missing_ok=True)
    # The folder is no argument of a run, so that it can be moved.
    run_all(partial(_train_and_keep, settings.out.resolve(), pictures), runs, settings)
    return [
        Run(
            run["model"],
            run["task"],
            run["seed"],
            settings.out / name,
            read_json(settings.out / f"{name}.json"),
            pictures,
        )
        for name, run in runs.items()
    ]


def _name(model: str, task: str, seed: int) -> str:
    return f"{model.replace(':', '.')}_{task}_{seed}"


def _config(model: str, quick: bool) -> dict[str, Any]:
    """Defaults are spelt out, so that a run recorded under others is not reused."""
    kind = model_class(model)
    # The paper's figures are about conjunctions.
    pinned = CONJUNCTIVE if model == "nes" else {}
    if quick:
        return pinned | {"steps": 1, "attempts": 1, "batch_size": 16}
    return pinned | {"steps": kind.steps, "learning_rate": kind.learning_rate}


def _train_and_keep(
    out: Path,
    pictures: Pictures | None,
    model: str,
    task: str,
    seed: int,
    fold: int,
    quick: bool,
    config: Mapping[str, Any],
    sources: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """`sources` is here only so that a run on other features or vectors is not reused."""
    folder, control = out / _name(model, task, seed), CONTROLS.get(task)
    task = "b" if control else task
    examples = (
        _pictured(pictures, task, seed, fold) if pictures else run_examples(task, seed, fold, quick)
    )
    examples = control.change(examples, fold) if control else examples
    start, result = time.process_time(), dict[str, Any]()
    if pictures:
        inputs = {"encoder": pictures.folder / FEATURES, "word_vectors": pictures.folder / VECTORS}
        grounder, result = _train_until_settled(examples, model, seed, {**config, **inputs}, quick)
    else:
        grounder = Grounder.train(examples, model=model, seed=seed, config=config)
    seconds = time.process_time() - start
    grounder.save(folder, force=True)
    if pictures and ALL_TASKS[task].options.get("task") == "b":
        strict = pictures.examples(task, seed, fold, splits=["test"], strict=True)
        strict = control.change(strict, fold) if control else strict
        result["strict"] = scores_of(grounder.evaluate(strict))
    return {
        **scores_of(grounder.evaluate(row for row in examples if row.split == "test")),
        **result,
        "training_cpu_seconds": seconds,
        "attempts": grounder.info.history[-1].attempt,
        **grounder.info.model_dump(mode="json", include={"config", "validation", "variables"}),
    }


@lru_cache(maxsize=1)
def _pictured(pictures: Pictures, task: str, seed: int, fold: int) -> list[Example]:
    """Kept for a worker's next run, which is often on the same data."""
    return pictures.examples(task, seed, fold)


def has_settled(accuracies: Sequence[float]) -> bool:
    """Whether the last of ever longer runs gained under a point, or left under one to gain."""
    *earlier, last = accuracies
    is_near_ceiling = max(accuracies) > _CEILING - _LEAST_GAIN
    return is_near_ceiling or last < max(earlier, default=-1) + _LEAST_GAIN


def budgets(usual: int) -> list[int]:
    """Steps for ever longer runs. Every model first gets the same few, which may be enough."""
    return sorted({min(_FIRST_STEPS, usual), *(usual * 2**n for n in range(_MOST_DOUBLINGS + 1))})


def _train_until_settled(
    examples: Sequence[Example], model: str, seed: int, config: Mapping[str, Any], quick: bool
) -> tuple[Grounder, dict[str, Any]]:
    """Train afresh with more steps until validation stops improving, and keep the best.

    A single run cannot show that: its curve flattens as its learning rate cools.
    """
    grounders, accuracies, curves = [], [], []
    for steps in budgets(config["steps"])[: 1 if quick else None]:
        budget = {"steps": steps, "attempts": 1}
        grounder = Grounder.train(examples, model=model, seed=seed, config={**config, **budget})
        assert grounder.info.validation is not None
        grounders.append(grounder)
        accuracies.append(grounder.info.validation.accuracy)
        curves.append([(check.step, check.validation_accuracy) for check in grounder.info.history])
        if has_settled(accuracies):
            break
    best = grounders[accuracies.index(max(accuracies))]
    return best, {"settled": has_settled(accuracies), "curves": curves}
