"""Whole readings of patterns, with all their choices made, and how likely the model finds them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from groundling.models.nes.logic.forest import Forest
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.choices import CHOICES, MOST_CHOOSERS, OPEN, Choosers
from groundling.models.nes.logic.training.links import are_names, count_names
from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.network import Network


@dataclass(frozen=True)
class Readings:
    moves: Indices  # [pattern, reading, gap]
    choices: Indices  # [pattern, reading, chooser, choice]

    @classmethod
    def undecided(cls, moves: Indices) -> "Readings":
        return cls(moves, np.full((*moves.shape[:2], MOST_CHOOSERS, len(CHOICES)), OPEN, np.int8))

    def take(self, chosen: Indices) -> "Readings":
        """`chosen` is [pattern, reading]."""
        pattern = np.arange(len(chosen))[:, None]
        return Readings(self.moves[pattern, chosen], self.choices[pattern, chosen])

    def __add__(self, more: "Readings") -> "Readings":
        moves = np.hstack([self.moves, more.moves])
        return Readings(moves, np.hstack([self.choices, more.choices]))


class Sentences:
    """The sentences of some rows, one for each pattern, as the model reads them with no scene."""

    def __init__(self, network: Network, corpus: Corpus, rows: Indices) -> None:
        model, device = network.model, network.device
        assert isinstance(model, LogicNes)
        spellings, words, mask = (part.to(device) for part in corpus.sentences(rows))
        self.router, self.lengths = model.router, corpus.lengths[rows]
        vectors = network.embedding(spellings)
        content, self.gaps, self.words = model.read(vectors, words, mask)
        self.content = content.cpu().numpy()
        self.names = count_names(model.lexicon.meanings(vectors.detach()), words, mask)

    def choosers(self, moves: Indices) -> tuple[Choosers, list[Tensor]]:
        """Of all the readings [pattern, reading, gap] in a row, with their `chances`."""
        own = np.arange(len(moves)).repeat(moves.shape[1])
        choosers = Choosers(Forest(flat(moves), self.lengths[own], self.content[own]))
        return choosers, choosers.chances(self.words, own)

    def log_probabilities(self, readings: Readings) -> Tensor:
        """[pattern, reading]"""
        choosers, chances = self.choosers(readings.moves)
        chosen = choosers.log_probabilities(flat(readings.choices), chances)
        routed = self.router.log_probabilities(self.gaps, readings.moves)
        return routed + chosen.view_as(routed)


def function_words(network: Network, corpus: Corpus, rows: Indices) -> NDArray[np.float64]:
    """[row, word]: how often each is said. Properties are left out, and all names count as one."""
    model = network.model
    assert isinstance(model, LogicNes)
    spellings, words, mask = (part.to(network.device) for part in corpus.sentences(rows))
    vectors = network.embedding(spellings).detach()
    meanings = model.lexicon.meanings(vectors)
    said = vectors.new_zeros(len(rows), len(vectors)).scatter_add(1, words, mask.to(vectors))
    said = said[:, ~model.is_content(vectors) & ~are_names(meanings)].cpu().numpy()
    return np.column_stack([said, count_names(meanings, words, mask)])


def flat(table: NDArray[Any]) -> NDArray[Any]:
    """[pattern, reading, ...] -> [pattern * reading, ...]"""
    return table.reshape(-1, *table.shape[2:])
