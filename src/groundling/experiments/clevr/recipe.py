"""CLEVR without programs, by template file and by kind of answer, beside MAC."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from groundling.experiments.clevr.tasks import TASKS, find_files, train_and_test
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import Result, Settings, Table, run_all

Runs = Sequence[Mapping[str, Any]]

_MAC = "mac-"
ROWS = [*TASKS, *(_MAC + task for task in TASKS)]
_SEEDS = 3
_FILE_TARGET, _MOST_LOST, _LEAST_AUC = 0.97, 0.03, 0.99
_CAVEAT = "scenes are attributes, so these do not compare with scores from pixels"


def run(settings: Settings) -> Result:
    files, rows = find_files(settings.data), settings.chosen(ROWS)
    seeds = range(FIRST_SEED, FIRST_SEED + (settings.seeds or (1 if settings.quick else _SEEDS)))
    runs = {
        f"{row}-{seed}": {
            "name": row.removeprefix(_MAC),
            "model": "nes" if row in TASKS else "mac",
            "seed": seed,
            "quick": settings.quick,
            "files": files,
        }
        for row in rows
        for seed in seeds
    }
    finished = run_all(train_and_test, runs, settings)
    results = {row: [finished[f"{row}-{seed}"] for seed in seeds] for row in rows}
    return Result(tables(results), results)


def tables(results: Mapping[str, Runs]) -> list[Table]:
    columns = ["Questions", "nes, by seed", "Target for the worst", "MAC, by seed"]
    every_table = [
        Table(f"{task.title}: accuracy, % ({_CAVEAT})", columns, [*_rows(name, ours, mac)])
        for name, task in TASKS.items()
        for ours, mac in [(results.get(name, []), results.get(_MAC + name, []))]
        if ours or mac
    ]
    return every_table + _lexicon(results.get("all", []))


def _rows(name: str, ours: Runs, mac: Runs) -> Iterator[list[str]]:
    def row(title: str, part: str, key: str | None, target: float | None) -> list[str]:
        own, theirs = ([one[part][key] if key else one[part] for one in r] for r in (ours, mac))
        aim = percentages([target]) + _missed(min(own) < target) if target and own else ""
        return [title, percentages(own), aim, percentages(theirs)]

    first = (ours or mac)[0]
    yield row("All", "accuracy", None, TASKS[name].target)
    if all("held" in one.get("sides", ()) for one in (*ours, *mac)):
        held = row("Families held out", "sides", "held", None)
        lost = max((one["sides"]["rest"] - one["sides"]["held"] for one in ours), default=0)
        held[2] = f"within {100 * _MOST_LOST:.0f} of the rest{_missed(lost > _MOST_LOST)}"
        yield from (held, row("The rest", "sides", "rest", None))
    for file in first["by_file"]:
        yield row(file, "by_file", file, _FILE_TARGET if name == "all" else None)
    for kind in first["by_answer"]:
        yield row(kind, "by_answer", kind, None)
    yield ["CPU seconds", _seconds(ours), "", _seconds(mac)]


def _lexicon(runs: Runs) -> list[Table]:
    worst = [min(one["words"].items(), key=lambda item: item[1]) for one in runs if one["words"]]
    if not worst:
        return []
    aim = f"{_LEAST_AUC}{_missed(min(auc for _, auc in worst) < _LEAST_AUC)}"
    by_seed = ", ".join(f"{auc:.3f} ({word})" for word, auc in worst)
    title = "Each word for an attribute's value, alone: AUC"
    return [
        Table(title, ["Words", "Worst, by seed", "Target"], [[len(runs[0]["words"]), by_seed, aim]])
    ]


def _seconds(runs: Runs) -> str:
    return " ".join(f"{one['cpu_seconds']:.0f}" for one in runs)


def _missed(missed: bool) -> str:
    return " (missed)" * missed
