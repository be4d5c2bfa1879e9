"""Scores on the chess photographs' test sentences, from each system's marks row by row."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple, TypedDict

from groundling.data.schema import Example
from groundling.evaluation.statistics import clustered_interval


class Marks(TypedDict):
    """For each test row, or None where the system gives no such answer.

    `exact` is for the verdict or the whole set of referents, and `best` for the best candidate.
    """

    exact: list[bool | None]
    best: list[bool | None]


class Measure(NamedTuple):
    title: str
    tags: frozenset[str]
    of_best: bool = False


MEASURES = (
    Measure("Statements", frozenset({"statement"})),
    Measure("One referent: it and no other", frozenset({"one"})),
    Measure("One referent: best candidate", frozenset({"one"}), of_best=True),
    Measure("Relation decides: it and no other", frozenset({"one", "relation-decides"})),
    Measure("Relation decides: best candidate", frozenset({"one", "relation-decides"}), True),
    Measure("No referent: says none", frozenset({"none"})),
    Measure("Several referents: all and no other", frozenset({"several"})),
)


class Score(TypedDict):
    n: int
    accuracy: float
    interval: tuple[float, float]


def score(
    rows: Sequence[Example],
    runs: Sequence[Marks],
    measure: Measure,
    where: Callable[[Example], bool] = lambda row: True,
) -> Score | None:
    """Accuracy pooled over runs, with an interval that treats a photograph as one draw."""
    marked = [
        (mark, str(row.scene.image))
        for run in runs
        for row, mark in zip(rows, run["best"] if measure.of_best else run["exact"], strict=True)
        if mark is not None and measure.tags.issubset(row.tags) and where(row)
    ]
    if not marked:
        return None
    correct, photographs = zip(*marked, strict=True)
    low, high = clustered_interval(correct, photographs)
    return {
        "n": len(correct) // len(runs),
        "accuracy": sum(correct) / len(correct),
        "interval": (float(low), float(high)),
    }


class Reply(NamedTuple):
    """Regions are the given boxes' indices. -1 is a box that matches none of them."""

    verdict: bool | None = None
    referents: Sequence[int] | None = None
    best: int | None = None


def mark(rows: Sequence[Example], replies: Sequence[Reply]) -> Marks:
    marks: Marks = {"exact": [], "best": []}
    for row, reply in zip(rows, replies, strict=True):
        exact = best = None
        if isinstance(row.target, Sequence):
            if reply.referents is not None:
                exact = sorted(reply.referents) == list(row.target)
            if len(row.target) == 1:
                best = reply.best == row.target[0]
        elif reply.verdict is not None:
            exact = reply.verdict == row.label
        marks["exact"].append(exact)
        marks["best"].append(best)
    return marks


def names_only(rows: Sequence[Example]) -> Marks:
    """A listener that knows every box's name and takes every relation to hold."""
    rng = Random(0)
    replies = []
    for row in rows:
        objects = row.annotations.get("object_fits")
        fits = [
            region
            for region in row.annotations["subject_fits"]
            if objects is None or any(other != region for other in objects)
        ]
        replies.append(Reply(bool(fits), fits, rng.choice(fits) if fits else None))
    return mark(rows, replies)
