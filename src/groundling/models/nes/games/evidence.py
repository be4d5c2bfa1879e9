"""How much a game's messages show of what each word means to other people."""

import numpy as np
from torch import Tensor

from groundling.training.task import Task

_REPEATS = 0.3
"""A group's uses of a word count as their number to this power."""
_FEWEST_GROUPS = 10


def independent_uses(task: Task, table_size: int) -> Tensor:
    """For each row of the embedding table. A pair's pet word may mean something else to others.

    Among only a few groups, every word would count as rare, so there each use counts in full.
    """
    corpus, rows = task.corpus, task.distinct_rows
    groups = np.full(len(corpus), -1)
    groups[rows] = rows
    if task.groups is not None and len(np.unique(task.groups[rows])) >= _FEWEST_GROUPS:
        groups[rows] = task.groups[rows]
    said = np.stack([np.repeat(groups, corpus.lengths), corpus.spellings[corpus.words, 0]])
    (_, words), counts = np.unique(said[:, said[0] >= 0], axis=1, return_counts=True)
    return task.with_pieces(np.bincount(words, counts**_REPEATS, table_size)).float()
