"""The systematicity experiment's tables."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

from groundling.evaluation.statistics import wilson_interval
from groundling.experiments.runs import Table
from groundling.worlds.microworld.world import CONDITIONS

Runs: TypeAlias = Sequence[Mapping[str, Any]]

PAPER = {"weak": 0.95, "categorical": 0.93, "descriptive": 0.93, "strong": 0.97}
SHORT = "short-"
"""Begins the name of a condition that is trained on fewer trials."""
_PAPER_WELCH = {("descriptive", "strong"): "t = -3.2, df = 17.5, p < 0.01"}
_FEWEST_FOR_WELCH = 3


def accuracies(runs: Runs) -> list[float]:
    return [run["correct"][0] / run["correct"][1] for run in runs]


def interval(runs: Runs) -> tuple[float, float]:
    """Student's interval on the mean of the networks, as in the paper, but never narrower than
    Wilson's on their test trials, which is all that a single network has."""
    low, high = wilson_interval(*_pooled(run["correct"] for run in runs))
    if len(runs) > 1:
        values = accuracies(runs)
        half = stats.t.ppf(0.975, len(runs) - 1) * stats.sem(values)
        low, high = min(low, np.mean(values) - half), max(high, np.mean(values) + half)
    return max(low, 0.0), min(high, 1.0)


def tables(rows: Mapping[str, Runs]) -> list[Table]:
    streams = {row: runs for row, runs in rows.items() if "history" in runs[0]}
    found = [_accuracy(rows), _welch(rows), _parts(streams), _referents(streams), _sets(rows)]
    return [table for table in found if table.rows]


def _accuracy(rows: Mapping[str, Runs]) -> Table:
    return Table(
        "Figure 4: test trials wholly right (* a different task: NES reads words, sees positions, "
        "and picks only the subject's referents)",
        ["Row", "Paper", "Mean", "95% interval", "Models", "Range", "CPU-minutes each"],
        [
            [
                row if "history" in runs[0] else f"{row} *",
                f"{PAPER[row]:.0%}" if row in PAPER else "",
                f"{np.mean(accuracies(runs)):.1%}",
                "{:.1%} to {:.1%}".format(*interval(runs)),
                str(len(runs)),
                f"{min(accuracies(runs)):.1%} to {max(accuracies(runs)):.1%}" * (len(runs) > 1),
                f"{np.mean([run['cpu_seconds'] for run in runs]) / 60:.1f}",
            ]
            for row, runs in rows.items()
        ],
    )


def _welch(rows: Mapping[str, Runs]) -> Table:
    lines = []
    for length, pair in itertools.product(("", SHORT), itertools.combinations(CONDITIONS, 2)):
        names = [length + condition for condition in pair]
        if not rows.keys() >= set(names):
            continue
        first, second = (accuracies(rows[row]) for row in names)
        if min(len(first), len(second)) < _FEWEST_FOR_WELCH:
            ours = f"needs {_FEWEST_FOR_WELCH} networks each"
        elif np.ptp(first) == np.ptp(second) == 0:
            ours = "undefined: no variance"
        else:
            test = stats.ttest_ind(first, second, equal_var=False)
            ours = f"t = {test.statistic:.1f}, df = {test.df:.1f}, p = {test.pvalue:.2g}"
        title = " against ".join(names) + " (the same networks)" * (
            pair == ("categorical", "strong")
        )
        lines.append([title, _PAPER_WELCH.get(pair, "not significant"), ours])
    return Table("Welch tests between conditions", ["Conditions", "Paper", "Here"], lines)


def _parts(rows: Mapping[str, Runs]) -> Table:
    lines = [["paper", "under 1", "98%", "about 60,000", "3,000,000"]] if rows else []
    for row, runs in rows.items():
        right, count = _pooled(run["predicates"] for run in runs)
        lines.append(
            [
                row,
                f"{1000 * (count - right) / count:.1f} ({count - right} of {count:,})",
                _share(run["referents"] for run in runs),
                f"{np.mean([run['weights'] for run in runs]):,.0f}",
                f"{runs[0]['history'][-1]['trials']:,}",
            ]
        )
    columns = [
        "Row",
        "Predicate errors per 1,000 sentences",
        "Right referents",
        "Weights",
        "Trials",
    ]
    return Table("Predicates, and referents per noun phrase", columns, lines)


def _referents(rows: Mapping[str, Runs]) -> Table:
    groups = {"Figure 4's networks": [run for row in CONDITIONS for run in rows.get(row, ())]}
    groups |= {row: list(runs) for row, runs in rows.items() if row.endswith("-objects")}
    groups = {name: runs for name, runs in groups.items() if runs}
    lines = [
        [
            f"{size} {what}",
            *(_share(run[key].get(str(size)) for run in runs) for runs in groups.values()),
        ]
        for key, what in (("by_objects", "in the scene"), ("by_referents", "referred to"))
        for size in range(1, 7)
    ]
    title = "Noun phrases with the right referents, by the number of objects"
    return Table(title, ["Objects", *groups], [line for line in lines if any(line[1:])])


def _sets(rows: Mapping[str, Runs]) -> Table:
    tags = {"novel:subject": "The novel object is a referent", "narrowed": "The relation narrows"}
    lines = [
        [row, *(_share(run["by_tag"].get(tag) for run in runs) for tag in tags)]
        for row, runs in rows.items()
        if "by_tag" in runs[0]
    ]
    title = "NES on the trials that test it most"
    return Table(title, ["Row", *tags.values()], [line for line in lines if any(line[1:])])


def _pooled(counts: Iterable[Sequence[int] | None]) -> tuple[int, int]:
    given = [pair for pair in counts if pair]
    return sum(pair[0] for pair in given), sum(pair[1] for pair in given)


def _share(counts: Iterable[Sequence[int] | None]) -> str:
    right, count = _pooled(counts)
    return f"{right / count:.1%} of {count:,}" if count else ""
