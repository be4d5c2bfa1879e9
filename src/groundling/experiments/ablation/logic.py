"""The logic without each part of its training: on all kinds at once, and on one that it is for."""

from collections.abc import Mapping, Sequence
from typing import Any

from groundling.experiments.ablation.seeds import run_with_seeds
from groundling.experiments.logic.tasks import train_and_test
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import DEVELOPMENT_FOLD
from groundling.experiments.runs import Result, Settings, Table

_FULL, _ALL = "full-logic", "all"
_TASKS = (_ALL, "ordinal", "holder", "ratio")
ROWS = {
    _FULL: _TASKS,
    "races": (_ALL,),
    "restraints": (_ALL,),
    "revisions": (_ALL, "ordinal"),
    "frames": (_ALL, "holder"),
    "holder-names": (_ALL, "holder"),
    "speaker": (_ALL, "ratio"),
    "swaps": (_ALL, "ratio"),
    "settling": (_ALL, "ratio"),
}


def run(names: Sequence[str], seeds: range, settings: Settings) -> Result:
    cases = [(task, name) for task in _TASKS for name in names if task in ROWS[name]]
    shared = {"fold": DEVELOPMENT_FOLD, "quick": settings.quick, "model": "nes", "files": {}}
    arguments = {
        f"{name}_{task}": shared | {"task": task, "ablate": [] if name == _FULL else [name]}
        for task, name in cases
    }
    results = run_with_seeds(train_and_test, arguments, seeds, settings)
    rows = [
        [task, "nes" if name == _FULL else f"without {name}", *_cells(its)]
        for (task, name), its in zip(cases, results.values(), strict=True)
    ]
    columns = ["Task", "Model", "Test accuracy", "Worst kind", "True formula", "CPU seconds"]
    return Result([Table("The logic, every seed, %", columns, rows)], results)


def _cells(results: Sequence[Mapping[str, Any]]) -> list[str]:
    return [
        percentages([one["accuracy"] for one in results]),
        percentages([min(one["by_kind"].values()) for one in results]),
        percentages([one["formulas"]["right"] / one["formulas"]["n"] for one in results]),
        " ".join(f"{one['cpu_seconds']:.0f}" for one in results),
    ]
