"""Batches of sentences that share a pattern: they differ only in their content words.

One label says little about a reading. Eight rows with one pattern can tell good from bad.
"""

import numpy as np
import torch

from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.search import Search
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.probabilities import UNCALIBRATED
from groundling.training.task import Task

_UNSCORED_ERRORS = 0.2


class Patterns:
    """The training rows by pattern, and how often to draw each, by the network as it stands."""

    @torch.no_grad()
    def __init__(
        self,
        network: Network,
        task: Task,
        rows_scored: int,
        search: Search,
        random: np.random.Generator,
    ) -> None:
        self._group_size = search.group_size
        pattern = _pattern_of_rows(network, task)
        self._rows = task.training_rows[np.argsort(pattern, kind="stable")]
        self._sizes = np.bincount(pattern)
        self._starts = self._sizes.cumsum() - self._sizes
        weights = self._sizes / np.sqrt(np.minimum(self._sizes, self._group_size))

        # Rare patterns get more than their share of the rows that are scored.
        draws = random.exponential(size=len(pattern)) * np.sqrt(self._sizes[pattern])
        scored = task.score(network, task.training_rows[np.argsort(draws)[:rows_scored]])
        own = pattern[np.searchsorted(task.training_rows, scored.rows)]
        wrong = ~scored.metrics(UNCALIBRATED).correct.numpy()
        errors, seen = (np.bincount(own, one, len(weights)) for one in (wrong, None))
        weights *= search.least_priority + (errors + _UNSCORED_ERRORS) / (seen + 1)
        self._bounds = weights.cumsum() / weights.sum()

    def draw(self, batch_size: int, random: np.random.Generator) -> Indices:
        chosen = np.searchsorted(self._bounds[:-1], random.random(batch_size))
        sizes = np.minimum(self._sizes[chosen], self._group_size)
        needed = np.searchsorted(sizes.cumsum(), batch_size) + 1
        groups = [
            self._starts[pattern] + random.choice(self._sizes[pattern], size, replace=False)
            for pattern, size in zip(chosen[:needed], sizes, strict=False)
        ]
        return self._rows.take(np.unique(np.concatenate(groups)))


def _pattern_of_rows(network: Network, task: Task) -> Indices:
    assert isinstance(network.model, LogicNes)
    corpus, rows = task.corpus, task.training_rows
    spellings = torch.from_numpy(corpus.spellings).long().to(network.device)
    content = network.model.is_content(network.embedding(spellings)).cpu().numpy()
    words = np.where(content[corpus.words], -1, corpus.words)
    numbers: dict[bytes, int] = {}
    spans = zip(corpus.first_word[rows].tolist(), corpus.lengths[rows].tolist(), strict=True)
    return np.array(
        [numbers.setdefault(words[at : at + size].tobytes(), len(numbers)) for at, size in spans]
    )
