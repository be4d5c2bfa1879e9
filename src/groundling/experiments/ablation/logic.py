"""The logic on all kinds of sentence at once, without each part of its training in turn."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from groundling.experiments.logic.tasks import train_and_test
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import DEVELOPMENT_FOLD
from groundling.experiments.runs import Result, Settings, Table, run_all
from groundling.models.nes.settings import LogicRemedy

ROWS: dict[str, list[str]] = {"full-logic": [], **{name: [name] for name in get_args(LogicRemedy)}}


def run(names: Sequence[str], seeds: range, settings: Settings) -> Result:
    shared = {"task": "all", "fold": DEVELOPMENT_FOLD, "quick": settings.quick, "model": "nes"}
    runs = {
        f"{name}_all_{seed}": shared | {"seed": seed, "files": {}, "ablate": ROWS[name]}
        for seed in seeds
        for name in names
    }
    finished = run_all(train_and_test, runs, settings)
    results = {f"{name}_all": [finished[f"{name}_all_{seed}"] for seed in seeds] for name in names}
    rows = [
        [f"without {name}" if ROWS[name] else "nes", *_cells(its)]
        for name, its in zip(names, results.values(), strict=True)
    ]
    columns = ["Model", "Test accuracy", "Worst kind", "True formula", "CPU seconds"]
    return Result([Table("The logic on all kinds, every seed, %", columns, rows)], results)


def _cells(results: Sequence[Mapping[str, Any]]) -> list[str]:
    return [
        percentages([one["accuracy"] for one in results]),
        percentages([min(one["by_kind"].values()) for one in results]),
        percentages([one["formulas"]["right"] / one["formulas"]["n"] for one in results]),
        " ".join(f"{one['cpu_seconds']:.0f}" for one in results),
    ]
