"""Two systems on the same rows, with the scene as the unit of evidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from groundling.data.splits import scene_keys
from groundling.evaluation.report import Evaluation

_MOST_EXACT_ROWS = 20_000


@dataclass(frozen=True)
class Difference:
    """The first system's accuracy less the second's. `only_first` rows are right in it alone."""

    n: int
    scenes: int
    difference: float
    interval: tuple[float, float]
    p_value: float
    only_first: int
    only_second: int


@dataclass(frozen=True)
class Comparison(Difference):
    by_tag: dict[str, Difference]


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    pairs = list(zip(first.outcomes, second.outcomes, strict=True))
    gains = [one.correct - other.correct for one, other in pairs]
    scenes = scene_keys([one.example for one, _ in pairs])
    tagged = defaultdict(list)
    for row, (outcome, _) in enumerate(pairs):
        for tag in set(outcome.example.tags):
            tagged[tag].append(row)
    by_tag = {
        tag: paired_difference([gains[row] for row in rows], [scenes[row] for row in rows])
        for tag, rows in sorted(tagged.items())
    }
    return Comparison(**vars(paired_difference(gains, scenes)), by_tag=by_tag)


def paired_difference(gains: Sequence[int], scenes: Sequence[Hashable]) -> Difference:
    """A row's gain is 1, 0 or -1. The interval is Student's, with a cluster-robust variance."""
    sizes = Counter(scenes)
    totals = dict.fromkeys(sizes, 0)
    for gain, scene in zip(gains, scenes, strict=True):
        totals[scene] += gain
    n, count, mean = len(gains), len(sizes), sum(gains) / len(gains)
    half = math.inf
    if count > 1:
        residuals = sum((totals[scene] - mean * size) ** 2 for scene, size in sizes.items())
        error = math.sqrt(residuals * count / (count - 1)) / n
        # Scenes that all agree show no variance, yet 3 in `count` could differ unseen.
        half = float(special.stdtrit(count - 1, 0.975)) * error if error > 1e-12 else 3 / count
    return Difference(
        n=n,
        scenes=count,
        difference=mean,
        interval=(max(mean - half, -1.0), min(mean + half, 1.0)),
        p_value=sign_flip_p_value(totals.values()),
        only_first=gains.count(1),
        only_second=gains.count(-1),
    )


def sign_flip_p_value(totals: Iterable[int]) -> float:
    """The chance of so large a sum, either way, if a coin chose the sign of each scene's total.

    With one row to a scene, this is McNemar's exact test.
    """
    signed = [total for total in totals if total]
    observed, reach = abs(sum(signed)), sum(map(abs, signed))
    if reach > _MOST_EXACT_ROWS:
        return math.erfc(observed / math.sqrt(2 * sum(total**2 for total in signed)))
    chances = np.ones(1)  # Of each sum of the totals that come out positive.
    for size in map(abs, signed):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    sums = 2 * np.arange(reach + 1) - reach
    return min(float(chances[np.abs(sums) >= observed].sum()), 1.0)
