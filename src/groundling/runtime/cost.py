"""How much a sentence costs to score, so that batches fit in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Cost:
    """Each word is scored on every tuple of `variables` events, or on pairs where it searches."""

    variables: int
    cells: int = 0
    training: bool = True

    def searched(self, region_counts: NDArray[Any]) -> NDArray[np.bool_]:
        """Which scenes the model searches instead of enumerating. By default, none."""
        return np.zeros(region_counts.shape, bool)

    def scores_per_word(self, region_counts: NDArray[Any]) -> NDArray[np.float64]:
        events = region_counts * (1.0 + self.cells)
        return np.asarray(events ** np.where(self.searched(region_counts), 2, self.variables))
