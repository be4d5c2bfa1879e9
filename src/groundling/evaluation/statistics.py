"""95% intervals for an accuracy, and for a mean over seeds."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean, stdev

_Z = 1.959964


def wilson_interval(right: float, n: float) -> tuple[float, float]:
    if n <= 0:
        return 0.0, 1.0
    share, pull = right / n, _Z**2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = _Z * math.sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def clustered_interval(
    correct: Sequence[bool], clusters: Sequence[Hashable]
) -> tuple[float, float]:
    """Wilson's interval, widened as far as rows of one cluster (a scene) are right together."""
    n, right = len(correct), sum(correct)
    sizes = Counter(clusters)
    if not 0 < right < n or len(sizes) < 2:
        return wilson_interval(right, n)
    share = right / n
    rights = Counter(cluster for cluster, hit in zip(clusters, correct, strict=True) if hit)
    residuals = sum((rights[cluster] - share * size) ** 2 for cluster, size in sizes.items())
    design_effect = residuals * len(sizes) / (len(sizes) - 1) / (n * share * (1 - share))
    effective = n / max(design_effect, 1.0)
    return wilson_interval(share * effective, effective)


def student_interval(shares: Sequence[float]) -> tuple[float, float]:
    """For the mean of values from 0 to 1. One value says nothing of their spread."""
    from scipy.special import stdtrit

    if len(shares) < 2:
        return 0.0, 1.0
    half = float(stdtrit(len(shares) - 1, 0.975)) * stdev(shares) / math.sqrt(len(shares))
    return max(fmean(shares) - half, 0.0), min(fmean(shares) + half, 1.0)
