"""The paper's claims, each judged by a 95% interval over seeds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from scipy.special import stdtrit

from groundling.experiments.figures.runs import STRICT, Run, task_title
from groundling.experiments.runs import Table

_ALIKE_POINTS = 2.0


@dataclass(frozen=True)
class Claim:
    """That the mean of a measure over all possible seeds is above `least` and under `most`."""

    text: str
    values: Sequence[float]
    least: float = 0.0
    most: float = math.inf
    settled: bool = True

    def interval(self) -> tuple[float, float]:
        if (count := len(self.values)) < 2:
            return -math.inf, math.inf
        half = float(stdtrit(count - 1, 0.975)) * stdev(self.values) / math.sqrt(count)
        return fmean(self.values) - half, fmean(self.values) + half

    def verdict(self) -> str:
        low, high = self.interval()
        if not self.settled:
            return "undecided: still improving"
        if self.least < low and high < self.most:
            return "held"
        return "did not hold" if high <= self.least or low >= self.most else "undecided"


def beats(runs: Sequence[Run], better: str, worse: str, task: str) -> list[Claim]:
    """Also on the task's stricter test, if there is one. Nothing if a model was not run."""
    return [
        claim
        for test in (task, task + STRICT)
        for claim in _lead(
            f"{better} beats {worse} on Task {task_title(test)}",
            runs,
            (better, test),
            (worse, test),
        )
    ]


def alike(
    text: str, runs: Sequence[Run], one: tuple[str, str], other: tuple[str, str]
) -> list[Claim]:
    """Each of the two is a model and a task."""
    claims = _lead(text, runs, one, other)
    return [replace(claim, least=-_ALIKE_POINTS, most=_ALIKE_POINTS) for claim in claims]


def _lead(
    text: str, runs: Sequence[Run], one: tuple[str, str], other: tuple[str, str]
) -> list[Claim]:
    """In points, seed by seed, since a seed gives every model the same data."""
    tests = [test for run in runs for test in run.on_each_test()]
    first, second = ([t.result for t in tests if (t.model, t.task) == key] for key in (one, other))
    if not (first and second):
        return []
    leads = [100 * (a["accuracy"] - b["accuracy"]) for a, b in zip(first, second, strict=True)]
    settled = all(result.get("settled", True) for result in (*first, *second))
    return [Claim(f"{text} (lead in points)", leads, settled=settled)]


def claims_table(claims: Iterable[Claim]) -> list[Table]:
    rows = [
        [
            claim.text,
            f"over {claim.least:g}" + f", under {claim.most:g}" * math.isfinite(claim.most),
            " ".join(f"{value:.2f}" for value in claim.values),
            "{:.2f} to {:.2f}".format(*claim.interval()) if len(claim.values) > 1 else "",
            claim.verdict(),
        ]
        for claim in claims
    ]
    columns = ["Claim", "Needs", "Every seed", "95% interval", "Verdict"]
    return [Table("The paper's claims", columns, rows)] if rows else []
