"""What a forward pass leaves behind: each sentence's logical form and its scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from groundling.runtime.interface import ModelOutput


@dataclass(frozen=True)
class Conjunctions:
    """A batch of logical forms, scored under every assignment."""

    log_scores: Tensor  # [batch, region, ..., region]
    word_log_scores: Callable[[int, tuple[int, ...]], Tensor]  # (sentence, assignment) -> [word]
    routing: Callable[[], Tensor]  # -> [batch, word, slot, variable], then the background
    negated: Tensor | None = None  # [batch, word]
    penalty: Tensor | float = 0.0


@dataclass(frozen=True)
class Reading:
    """An output together with the computation that gave it.

    After a search, the tables have one axis: the best assignment for each region as the subject.
    """

    output: ModelOutput
    conjunctions: Conjunctions
    log_scores: Tensor  # [batch, region, ..., region], RULED_OUT where no assignment is
    subject: Tensor  # [batch]: the variable whose regions are the candidates
    searched: Tensor | None = None  # [batch, region, variable]

    def assignment(self, sentence: int, cell: int) -> tuple[int, ...]:
        """The regions at this place of the sentence's flattened table."""
        if self.searched is not None:
            return tuple(self.searched[sentence, cell].tolist())
        return tuple(map(int, np.unravel_index(cell, self.log_scores.shape[1:])))


def arguments(routing: Tensor) -> Tensor:
    """The variable in each [..., slot], or -1 where the background has the greater share."""
    return routing[..., :-1].argmax(-1).masked_fill(routing[..., -1] >= 0.5, -1)
