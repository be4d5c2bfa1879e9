"""The whole logic learned with one configuration, on every seed of every task, beside MAC."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from groundling.errors import GroundlingError
from groundling.experiments.logic.outside import NEEDS, ORIGINAL_SETS, find_files
from groundling.experiments.logic.tasks import CROWD, TASKS, train_and_test
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import FIRST_SEED, reported_fold
from groundling.experiments.runs import Result, Settings, Table, run_all

logger = logging.getLogger(__name__)

Runs = Sequence[Mapping[str, Any]]

_MAC = "mac-"
ROWS = [*TASKS, *(_MAC + task for task in TASKS)]
_FORMULA_TARGET, _CROWD_TARGET = 0.97, 0.95
_SCORES = ["Worst", "Target", "Every seed"]


def run(settings: Settings) -> Result:
    runs = _runs(settings)
    finished: dict[str, dict[str, Any]] = {}
    # A generated task's record stays valid whatever --data holds.
    for outside in (False, True):
        own = {n: a for row in runs.values() for n, a in row.items() if bool(a["files"]) == outside}
        if own:
            place = settings if outside else replace(settings, data=None)
            finished |= run_all(train_and_test, own, place)
    results = {row: [finished[name] for name in runs[row]] for row in runs}
    return Result(tables(results), results)


def tables(results: Mapping[str, Runs]) -> list[Table]:
    def rows(of_task: Callable[[str, Runs, Runs], Iterator[list[str]]]) -> list[list[str]]:
        pairs = {task: (results.get(task, []), results.get(_MAC + task, [])) for task in TASKS}
        return [row for task, pair in pairs.items() if any(pair) for row in of_task(task, *pair)]

    overall = ["Task", *_SCORES, "MAC", "Semantics kept", "Most CPU seconds"]
    by_kind = ["Task", "Kind", *_SCORES, "MAC"]
    every_table = [
        Table("Test accuracy, %", overall, rows(_overall)),
        Table("Each kind, in one model of all kinds, %", by_kind, rows(_kinds)),
        Table("Explanations with the true formula, %", ["Task", *_SCORES], rows(_formulas)),
        Table(f"Counting in scenes of {CROWD} things, %", by_kind, rows(_crowds)),
    ]
    return [table for table in every_table if table.rows]


def _runs(settings: Settings) -> dict[str, dict[str, dict[str, Any]]]:
    """For each row that can be run, its runs' arguments by name."""
    chosen = {row: row.removeprefix(_MAC) for row in settings.chosen(ROWS)}
    files = {task: find_files(task, settings.data) for task in NEEDS if task in chosen.values()}
    for task, found in files.items():
        lack = f"the row {task} needs --data FOLDER, with {NEEDS[task]} somewhere in it"
        if not found and settings.only:
            raise GroundlingError(lack)
        if not found:
            logger.warning(f"Left out: {lack}")
        elif task == "shapeworld" and (absent := [n for n in ORIGINAL_SETS if n not in found]):
            logger.warning(f"Left out, since they are not in {settings.data}: {', '.join(absent)}")
    return {
        row: {
            f"{row}-{seed}": {
                "task": task,
                "seed": FIRST_SEED + seed,
                "fold": reported_fold(FIRST_SEED + seed),
                "quick": settings.quick,
                "model": "nes" if row == task else "mac",
                "files": files.get(task, {}),
            }
            for seed in range(
                settings.seeds or (1 if settings.quick or row != task else TASKS[task].seeds)
            )
        }
        for row, task in chosen.items()
        if task not in NEEDS or files[task]
    }


def _overall(task: str, ours: Runs, mac: Runs) -> Iterator[list[str]]:
    def row(title: str, path: Sequence[str], target: float | None, **how: bool) -> list[str]:
        kept = " ".join(dict.fromkeys(run["semantics"] for run in ours))
        if " " in kept:
            kept = " ".join(run["semantics"] for run in ours)
        seconds = f"{max(run['cpu_seconds'] for run in ours):.0f}" if ours else ""
        scores = _scores(_at(ours, *path), target, **how)
        return [title, *scores, percentages(_at(mac, *path)), kept, seconds]

    target = TASKS[task].target
    if task == "shapeworld":
        for name in (ours or mac)[0]["sets"]:
            yield row(f"shapeworld: {name}", ["sets", name, "accuracy"], target)
    elif task == "nlvr":
        yield row("nlvr: dev", ["accuracy"], target, of_mean=True)
        yield row("nlvr: consistency", ["consistency"], None)
    else:
        yield row(task, ["accuracy"], target)


def _kinds(task: str, ours: Runs, mac: Runs) -> Iterator[list[str]]:
    if TASKS[task].options.get("kinds") == "logic":
        yield from _each_kind(task, ours, mac, TASKS[task].target)


def _crowds(task: str, ours: Runs, mac: Runs) -> Iterator[list[str]]:
    if TASKS[task].in_crowds:
        yield from _each_kind(task, _at(ours, "crowds"), _at(mac, "crowds"), _CROWD_TARGET)


def _each_kind(task: str, ours: Runs, mac: Runs, target: float) -> Iterator[list[str]]:
    for kind in sorted({kind for run in (*ours, *mac) for kind in run["by_kind"]}):
        scores = _scores(_at(ours, "by_kind", kind), target)
        yield [task, kind, *scores, percentages(_at(mac, "by_kind", kind))]


def _formulas(task: str, ours: Runs, mac: Runs) -> Iterator[list[str]]:
    if shares := [share["right"] / share["n"] for share in _at(ours, "formulas")]:
        yield [task, *_scores(shares, _FORMULA_TARGET)]


def _scores(shares: Sequence[float], target: float | None, *, of_mean: bool = False) -> list[str]:
    if not shares:
        return [""] * len(_SCORES)
    judged, aim = fmean(shares) if of_mean else min(shares), ""
    if target is not None:
        mean = f" as the mean, which is {percentages([judged])}" * of_mean
        aim = f"{100 * target:.0f}{mean}{' (missed)' * (judged < target)}"
    return [percentages([min(shares)]), aim, percentages(shares)]


def _at(runs: Runs, *path: str) -> list[Any]:
    """The value at this path of keys, from each run that has one."""
    values: list[Any] = list(runs)
    for key in path:
        values = [value[key] for value in values if key in value]
    return values
