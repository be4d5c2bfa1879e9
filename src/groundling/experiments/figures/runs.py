"""The trained models behind Figures 4 to 9: one for each model, task and seed, shared by all."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from groundling.experiments.routing.tasks import FIRST_SEED, reported_fold, run_examples, scores_of
from groundling.experiments.runs import CONJUNCTIVE, Settings, run_all
from groundling.files.reading import read_json
from groundling.grounder import Grounder
from groundling.models.registry import model_class
from groundling.models.storage import WEIGHTS

SEEDS = 3


@dataclass(frozen=True)
class Run:
    """`record` has the arguments, versions, time and result."""

    model: str
    task: str
    seed: int
    folder: Path
    record: Mapping[str, Any]

    @property
    def result(self) -> Mapping[str, Any]:
        result: Mapping[str, Any] = self.record["result"]
        return result

    def grounder(self) -> Grounder:
        return Grounder.load(self.folder)


def trained(
    models: Sequence[str], tasks: Sequence[str], settings: Settings, *, weights: bool = False
) -> list[Run]:
    """With `weights`, a finished run is done again if its model's folder has gone."""
    seeds = range(FIRST_SEED, FIRST_SEED + (settings.seeds or (1 if settings.quick else SEEDS)))
    # Runs on the same data are neighbours, so that a worker generates it once.
    runs: dict[str, dict[str, Any]] = {
        _name(model, task, seed): {
            "model": model,
            "task": task,
            "seed": seed,
            "fold": reported_fold(seed),
            "quick": settings.quick,
            "config": _config(model, settings.quick),
        }
        for seed in seeds
        for task in tasks
        for model in models
    }
    for name in runs if weights else ():
        if not (settings.out / name / WEIGHTS).is_file():
            (settings.out / f"{name}.json").unlink(missing_ok=True)
    # The folder is no argument of a run, so that it can be moved.
    run_all(partial(_train_and_keep, settings.out.resolve()), runs, settings)
    return [
        Run(
            run["model"],
            run["task"],
            run["seed"],
            settings.out / name,
            read_json(settings.out / f"{name}.json"),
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
    out: Path, model: str, task: str, seed: int, fold: int, quick: bool, config: Mapping[str, Any]
) -> dict[str, Any]:
    examples = run_examples(task, seed, fold, quick)
    start = time.process_time()
    grounder = Grounder.train(examples, model=model, seed=seed, config=config)
    seconds = time.process_time() - start
    grounder.save(out / _name(model, task, seed), force=True)
    evaluation = grounder.evaluate(row for row in examples if row.split == "test")
    return {
        **scores_of(evaluation),
        "training_cpu_seconds": seconds,
        "attempts": grounder.info.history[-1].attempt,
        **grounder.info.model_dump(mode="json", include={"config", "validation", "variables"}),
    }
