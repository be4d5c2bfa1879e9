"""Regularisation for people's own sentences, in which many words occur only once."""

import math
from dataclasses import dataclass

import numpy as np

from groundling.encoders.text.vocabulary import SHARE_MET_ONCE
from groundling.training.task import Task

_RIDGE = 20.0
_MOST_NOISE = 0.35
_ROWS_AT_MOST_NOISE = 1000
_MOST_STEPS = 10_000


@dataclass(frozen=True)
class OpenText:
    """Both remedies fade as the training rows grow in number."""

    row_count: int

    @classmethod
    def of(cls, task: Task) -> "OpenText | None":
        """None for a closed vocabulary, such as a template's."""
        uses = task.word_uses(task.distinct_rows)[1:]
        return cls(task.message_count) if np.mean(uses == 1) >= SHARE_MET_ONCE else None

    def ridge(self, progress: float) -> float:
        """The weight of the word vectors' squared lengths in a batch's loss.

        Unlike Adam's weight decay, it keeps a rare word near the vector of an unknown one. It
        comes in gradually, or every word would shrink to nothing before any had a use.
        """
        return min(progress / 0.25, 1.0) * _RIDGE / self.row_count

    @property
    def noise(self) -> float:
        """The spread of the noise on event values, which have unit spread themselves."""
        return _MOST_NOISE * min(math.sqrt(_ROWS_AT_MOST_NOISE / self.row_count), 1)

    def steps(self, batch_size: int, epochs: int, fewest: int) -> int:
        return min(max(epochs * self.row_count // batch_size, fewest), _MOST_STEPS)
