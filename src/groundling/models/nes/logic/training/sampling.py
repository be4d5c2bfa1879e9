"""Batches of sentences that share a pattern: they differ only in their content words.

One label says little about a reading. Eight rows with one pattern can tell good from bad.
"""

from itertools import groupby

import numpy as np
import torch

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.search import Search
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.probabilities import UNCALIBRATED
from groundling.training.task import Task

_CONTENT = 0
_USUAL_ERRORS, _ROWS_IMAGINED = 0.2, 5
_FEW_PHRASES, _LEAST_SHARE = 2, 0.03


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
        assert isinstance(network.model, LogicNes)
        classes = network.model.classes(_word_vectors(network, task)).cpu().numpy() * search.exact
        pattern, words = _patterns(task, content_words(network, task), classes)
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
        self._wrong_rows = scored.rows[wrong]
        expected = _errors_of_hardest_word(words, errors, seen) if search.varied else _USUAL_ERRORS
        self._weights = weights * (search.least_priority + (errors + expected) / (seen + 1))
        phrases = np.array([sum(run for run, _ in groupby(one == _CONTENT)) for one in words])
        self._difficulty = (phrases - _FEW_PHRASES).clip(min=0) * search.varied

    def rows(self, fewest: int, random: np.random.Generator) -> list[Indices]:
        """Those of each pattern that has this many: its known errors, and then the others."""
        pattern = np.repeat(np.arange(len(self._sizes)), self._sizes)
        right = ~np.isin(self._rows, self._wrong_rows)
        rows = self._rows[np.lexsort((random.random(len(pattern)), right, pattern))]
        return [own for own in np.split(rows, self._starts[1:]) if len(own) >= fewest]

    def draw(self, batch_size: int, reach: float, random: np.random.Generator) -> Indices:
        """In varied text, sentences of many phrases come in as `reach` goes from 0 to 1."""
        share = _LEAST_SHARE + (1 - _LEAST_SHARE) * reach**2
        running = (self._weights * share**self._difficulty).cumsum()
        chosen = np.searchsorted(running, running[-1] * (1 - random.random(batch_size)))
        sizes = np.minimum(self._sizes[chosen], self._group_size)
        needed = np.searchsorted(sizes.cumsum(), batch_size) + 1
        groups = [
            self._starts[pattern] + random.choice(self._sizes[pattern], size, replace=False)
            for pattern, size in zip(chosen[:needed], sizes, strict=False)
        ]
        return self._rows.take(np.unique(np.concatenate(groups)))


def content_words(network: Network, task: Task) -> Flags:
    """[spelling], of the whole corpus."""
    assert isinstance(network.model, LogicNes)
    return network.model.is_content(_word_vectors(network, task)).cpu().numpy()


def pattern_sizes(task: Task, content: Flags) -> Indices:
    return np.bincount(_patterns(task, content)[0])


def _word_vectors(network: Network, task: Task) -> torch.Tensor:
    spellings = torch.from_numpy(task.corpus.spellings).long().to(network.device)
    vectors: torch.Tensor = network.embedding(spellings)
    return vectors


def _patterns(
    task: Task, content: Flags, classes: Indices | int = 0
) -> tuple[Indices, list[Indices]]:
    """Each training row's pattern, and each pattern's words. Classes tell content words apart."""
    corpus, rows = task.corpus, task.training_rows
    words = np.where(content, _CONTENT - classes, np.arange(len(content)) + 1)[corpus.words]
    numbers: dict[bytes, int] = {}
    spans = zip(corpus.first_word[rows].tolist(), corpus.lengths[rows].tolist(), strict=True)
    own = [numbers.setdefault(words[at : at + size].tobytes(), len(numbers)) for at, size in spans]
    return np.array(own), [np.frombuffer(one, words.dtype) for one in numbers]


def _errors_of_hardest_word(
    words: list[Indices], errors: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """[pattern]: a guess at the share of its rows that go wrong, since few patterns are scored."""
    lengths, word = np.array([*map(len, words)]), np.concatenate(words)
    wrong, tried = (np.bincount(word, one.repeat(lengths)) for one in (errors, seen))
    rates = (wrong + _USUAL_ERRORS * _ROWS_IMAGINED) / (tried + _ROWS_IMAGINED)
    return np.maximum.reduceat(rates[word], lengths.cumsum() - lengths)
