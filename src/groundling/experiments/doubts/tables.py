"""The probes' counts, as tables beside their targets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from groundling.experiments.doubts.probes import JPEG, PROPOSED, SLACK
from groundling.experiments.runs import Table

ENGLISH = "english"

Run = Mapping[str, Any]
Counts = Mapping[str, int]
Marks = Sequence[Mapping[str, Any]]


def tables(runs: Mapping[str, Run], phrases: Marks) -> list[Table]:
    """`phrases` has the ready model's marks on people's phrases, if it was run."""
    rows = []
    for (measure, target), figure in _MEASURES.items():
        figures = [figure(run) for run in runs.values()]
        rows.append([measure, target, *map(_rounded, figures), ""])
    blanks = [""] * len(runs)
    gain, kept = _gain(phrases)
    rows[3:3] = [
        ["People's phrases: points gained by leaving doubted rows out", "≥ 8", *blanks, gain],
        ["People's phrases: rows kept, %", "≥ 60", *blanks, kept],
    ]
    every_table = [
        Table("Doubts and worn pictures", ["Measure", "Target", *runs, ENGLISH], rows),
        _counts(
            "Sentences: rows, wrong, doubted, and wrong with no doubt",
            {name: {"familiar": run["familiar"], **run["forms"]} for name, run in runs.items()},
        ),
        _counts("Scenes of another kind: scenes, and doubted", _part(runs, "scenes")),
        _counts(
            "Worn pictures: rows, wrong, doubted, and wrong with no doubt", _part(runs, "worn")
        ),
        _counts("CPU milliseconds an answer, with doubts and without", _part(runs, "time")),
    ]
    return [table for table in every_table if table.rows]


def _share(groups: Iterable[Counts], name: str) -> float | None:
    groups = list(groups)
    total = sum(group["n"] for group in groups)
    return 100 * sum(group[name] for group in groups) / total if total else None


def _loss(change: str) -> Callable[[Run], float | None]:
    def lost(run: Run) -> float | None:
        given, worn = run["familiar"], run["worn"].get(change)
        return None if worn is None else 100 * (worn["wrong"] - given["wrong"]) / given["n"]

    return lost


_MEASURES: dict[tuple[str, str], Callable[[Run], float | None]] = {
    ("Unknown words or unlearned forms: wrong with no doubt, %", "≤ 2"): lambda run: _share(
        run["forms"].values(), "silently_wrong"
    ),
    ("Familiar sentences on unseen pairs: doubted, %", "≤ 1"): lambda run: _share(
        [run["familiar"]], "doubted"
    ),
    ("Scenes of another kind: doubted, %", "≥ 99"): lambda run: _share(
        run["scenes"].values(), "doubted"
    ),
    **{(f"Points lost to {change}", "≤ 2"): _loss(change) for change in (SLACK, PROPOSED, JPEG)},
    ("Time added to an answer, in the worst case, %", "≤ 20"): lambda run: max(
        100 * (times["with"] / times["without"] - 1) for times in run["time"].values()
    ),
}


def _gain(phrases: Marks) -> tuple[str, str]:
    if not phrases:
        return "not run", "not run"
    sure = [mark["right"] for mark in phrases if not mark["doubted"]]
    gain = 100 * (fmean(sure) - fmean(mark["right"] for mark in phrases)) if sure else None
    return _rounded(gain), _rounded(100 * len(sure) / len(phrases))


def _rounded(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.1f}"


def _part(runs: Mapping[str, Run], part: str) -> dict[str, Mapping[str, Counts]]:
    return {name: run[part] for name, run in runs.items() if run[part]}


def _counts(title: str, runs: Mapping[str, Mapping[str, Counts]]) -> Table:
    def cell(counts: Counts) -> str:
        return " / ".join(f"{round(count, 2):,}" for count in counts.values())

    probes = dict.fromkeys(probe for run in runs.values() for probe in run)
    rows = [[probe, *(cell(run.get(probe, {})) for run in runs.values())] for probe in probes]
    return Table(title, ["Probe", *runs], rows)
