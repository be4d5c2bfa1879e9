"""What each departure from the paper, and each part of the logic's training, is worth."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from groundling.experiments.ablation import logic
from groundling.experiments.ablation.seeds import run_with_seeds
from groundling.experiments.routing import readings
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import (
    ALL_TASKS,
    DEVELOPMENT_FOLD,
    found,
    run_examples,
    scores_of,
)
from groundling.experiments.runs import CONJUNCTIVE, Result, Settings, Table
from groundling.grounder import Grounder

SEEDS = 3
_LEARNED = 0.95
_EXPLAINED_ROWS = 300
# For a run of one attempt: what a later one would bring, or fewer steps.
_TASK_CONFIGS: Mapping[str, Mapping[str, Any]] = {
    "b-negation": {},
    "b-invented": {},
    "relations": {"variables": 3},
    "same": {},
    "sqoop": {"steps": 1000},
}


class _Row(NamedTuple):
    tasks: tuple[str, ...]
    without: tuple[str, ...] = ()
    model: str = "nes"
    restarts: bool = False

    def config(self, task: str) -> dict[str, Any]:
        config = CONJUNCTIVE | {"ablate": self.without}
        if self.restarts:
            return config
        # One attempt, so that a restart cannot cover for what is missing.
        return {**config, "attempts": 1, **_TASK_CONFIGS[task]}

    def labels(self, name: str, task: str) -> list[str]:
        title = ALL_TASKS[task].title + ", with restarts" * self.restarts
        return [title, f"without {', '.join(self.without)}" if self.without else name]


def _without(remedy: str, *tasks: str) -> dict[str, _Row]:
    return {remedy: _Row(tasks, (remedy,))}


ROWS = {
    "full": _Row(("b-negation", "b-invented", "sqoop")),
    "full-relations": _Row(("relations", "same")),
    "paper": _Row(("b-negation",), model="nes-paper"),
    **_without("position-prior", "b-negation"),
    **_without("polarity", "b-negation"),
    **_without("neighbours", "b-negation"),
    **_without("sparsity", "b-negation"),
    **_without("delay", "relations"),
    **_without("plasticity", "b-invented", "relations"),
    **_without("fragments", "b-invented"),
    **_without("facet-routing", "same"),
    **_without("contrast", "sqoop"),
    "full-restarts": _Row(("relations",), restarts=True),
    "plasticity-restarts": _Row(("relations",), ("plasticity",), restarts=True),
}


def run(settings: Settings) -> Result:
    seeds = range(settings.seeds or (1 if settings.quick else SEEDS))
    names = settings.chosen([*ROWS, *logic.ROWS])
    parts = [
        measure(own, seeds, settings)
        for measure, rows in ((_departures, ROWS), (logic.run, logic.ROWS))
        if (own := [name for name in names if name in rows])
    ]
    data = {name: runs for part in parts for name, runs in part.data.items()}
    return Result([table for part in parts for table in part.tables], data)


def _departures(names: Sequence[str], seeds: range, settings: Settings) -> Result:
    cases = [(task, name) for task in _TASK_CONFIGS for name in names if task in ROWS[name].tasks]
    arguments = {
        f"{name}_{task}": {
            "task": task,
            "quick": settings.quick,
            "model": ROWS[name].model,
            "config": ROWS[name].config(task),
        }
        for task, name in cases
    }
    results = run_with_seeds(_measure, arguments, seeds, settings)
    rows = [
        [*ROWS[name].labels(name, task), *_cells(its)]
        for (task, name), its in zip(cases, results.values(), strict=True)
    ]
    columns = [
        *("Task", "Model", "Test accuracy", f"Steps to {_LEARNED:.0%} on validation"),
        *("Function words idle", "find"),
    ]
    return Result([Table("Every seed, %", columns, rows)], results)


def _cells(results: Sequence[Mapping[str, Any]]) -> list[str]:
    shares = [
        [one[name]["right"] / max(one[name]["n"], 1) for one in results if name in one]
        for name in ("idle", "find")
    ]
    return [
        percentages([one["accuracy"] for one in results]),
        " ".join(str(one["learned_by"] or "never") for one in results),
        *map(percentages, shares),
    ]


def _measure(
    task: str, seed: int, quick: bool, model: str, config: Mapping[str, Any]
) -> dict[str, Any]:
    examples = run_examples(task, seed, DEVELOPMENT_FOLD, quick)
    config = {**config, "steps": 2} if quick else config
    grounder = Grounder.train(examples, model=model, seed=seed, config=config)
    test = [example for example in examples if example.split == "test"]
    learned = (one.step for one in grounder.info.history if one.validation_accuracy >= _LEARNED)
    result = {**scores_of(grounder.evaluate(test)), "learned_by": next(learned, None)}
    if ALL_TASKS[task].options.get("task") == "b":
        explained = test[: 10 if quick else _EXPLAINED_ROWS]
        result["idle"] = readings.idle_function_words(grounder, explained)
        result["find"] = found(grounder, task, seed, DEVELOPMENT_FOLD, quick)
    return result
