"""How much a sentence costs to score, so that batches fit in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundling.models.nes.conjunctive.search import worth_searching


@dataclass(frozen=True)
class Cost:
    variables: int
    cells: int = 0
    searches: bool = False
    """Whether crowded scenes are searched. Training enumerates."""

    def searched(self, region_counts: NDArray[Any]) -> NDArray[np.bool_]:
        worth = worth_searching(region_counts.astype(float), self.variables)
        return np.asarray(worth & self.searches & (not self.cells))

    def scores_per_word(self, region_counts: NDArray[Any]) -> NDArray[np.float64]:
        events = region_counts * (1.0 + self.cells)
        return np.asarray(events ** np.where(self.searched(region_counts), 2, self.variables))
