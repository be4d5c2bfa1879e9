"""Routing learned from labels alone, with one configuration, on every seed of every task."""

from collections.abc import Mapping, Sequence
from typing import Any

from groundling.experiments.routing.tasks import FIRST_SEED, TASKS, reported_fold, train_and_test
from groundling.experiments.runs import Result, Settings, Table, run_all

_READINGS = {
    "routing": "Content words shown with their true variables",
    "blame": "False sentences that blame their one repairable word",
    "blame_with_undecided": "The same, where another change may leave the truth undecided",
    "find": "`find`: the exact referents, from a model trained on labels",
}


def run(settings: Settings) -> Result:
    seeds = {
        name: range(settings.seeds or (1 if settings.quick else TASKS[name].seeds))
        for name in settings.chosen(TASKS)
    }
    runs = {
        f"{name}-{seed}": {
            "task": name,
            "seed": FIRST_SEED + seed,
            "fold": reported_fold(FIRST_SEED + seed),
            "quick": settings.quick,
            "model": "nes",
            "config": {},
        }
        for name in seeds
        for seed in seeds[name]
    }
    finished = run_all(train_and_test, runs, settings)
    results = {name: [finished[f"{name}-{seed}"] for seed in seeds[name]] for name in seeds}
    columns = ["Task", "Input", "Worst", "Target", "Every seed", "Most CPU seconds"]
    tables = [Table("Test accuracy, %", columns, [_row(name, results[name]) for name in results])]
    if "b" in results:
        rows = [_reading_row(name, results["b"]) for name in _READINGS]
        tables.append(
            Table("Explanations on Task B, %", ["Measure", "Worst", "Every seed", "n"], rows)
        )
    return Result(tables, results)


def percentages(shares: Sequence[float]) -> str:
    return " ".join(f"{100 * share:.1f}" for share in shares)


def _row(name: str, results: Sequence[Mapping[str, Any]]) -> list[str]:
    task = TASKS[name]
    accuracies = [result["accuracy"] for result in results]
    return [
        task.title,
        task.options.get("input", "objects"),
        percentages([min(accuracies)]),
        f"{100 * task.target:.0f}{' (missed)' * (min(accuracies) < task.target)}",
        percentages(accuracies),
        f"{max(result['cpu_seconds'] for result in results):.0f}",
    ]


def _reading_row(name: str, results: Sequence[Mapping[str, Any]]) -> list[str]:
    counts = [result[name]["n"] for result in results]
    shares = [result[name]["right"] / max(result[name]["n"], 1) for result in results]
    return [
        _READINGS[name],
        percentages([min(shares)]),
        percentages(shares),
        f"{min(counts):,} to {max(counts):,}",
    ]
