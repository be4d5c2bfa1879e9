import numpy as np
import pytest
from scipy.stats import binomtest

from groundling.evaluation.statistics import clustered_interval, wilson_interval


@pytest.mark.parametrize(("right", "n"), [(0, 10), (7, 10), (10, 10), (950, 1000)])
def test_wilsons_interval(right, n):
    expected = binomtest(right, n).proportion_ci(method="wilson")
    assert wilson_interval(right, n) == pytest.approx(tuple(expected), abs=1e-6)


def test_rows_that_are_right_together_count_as_one():
    scenes = np.repeat(np.arange(100), 10).tolist()
    together = clustered_interval([scene < 80 for scene in scenes], scenes)
    assert together == pytest.approx(wilson_interval(80, 100), abs=0.002)
    evenly = [row % 10 < 8 for row in range(1000)]
    assert clustered_interval(evenly, scenes) == pytest.approx(wilson_interval(800, 1000))
