"""The rows of one training run, and a network's results on them."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.encoders.text.vocabulary import is_peoples_own
from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.holders import NO_PARENT, holders_among
from groundling.runtime.interface import ModelOutput
from groundling.runtime.network import Network
from groundling.runtime.probabilities import RULED_OUT, Calibration
from groundling.training.supervision import RowMetrics, Supervision

_FEW_MESSAGES = 0.1


@dataclass(frozen=True)
class Scored:
    """A network's output on some rows, beside their right answers."""

    output: ModelOutput
    candidate_mask: Tensor  # [row, region]
    supervision: Supervision
    rows: Indices

    def metrics(self, calibration: Calibration) -> RowMetrics:
        return self.supervision.metrics(self.output, self.candidate_mask, calibration)


@dataclass(frozen=True)
class Task:
    corpus: Corpus
    supervision: Supervision
    training_rows: Indices
    validation_rows: Indices
    listeners: Indices | None = None
    """For each training row, how many have the same forced choice, or 0 if an earlier one has."""
    groups: Indices | None = None
    """For each row, a number for its `group`. A row without one has a number of its own."""

    @property
    def distinct_rows(self) -> Indices:
        """The training rows, with each message to several listeners only once."""
        rows = self.training_rows
        return rows if self.listeners is None else rows[self.listeners > 0]

    @property
    def message_count(self) -> int:
        """The training rows for each of the listeners that nearly every message has.

        In a small world many messages recur by chance, and each time is more evidence.
        """
        if self.listeners is None:
            return len(self.training_rows)
        usual = np.quantile(self.listeners[self.listeners > 0], _FEW_MESSAGES, method="lower")
        return len(self.training_rows) // int(usual)

    @cached_property
    def has_peoples_text(self) -> bool:
        corpus, rows = self.corpus, self.training_rows
        spans = zip(corpus.first_word[rows].tolist(), corpus.lengths[rows].tolist(), strict=True)
        return is_peoples_own(corpus.words[at : at + size].tolist() for at, size in spans)

    @cached_property
    def training_scenes(self) -> Indices:
        return np.unique(self.corpus.scene_of_row[self.training_rows])

    def word_uses(self, rows: Indices, table_size: int = 0) -> Indices:
        """How often these rows have each word, by its row in the embedding table."""
        corpus, counted = self.corpus, np.zeros(len(self.corpus), bool)
        counted[rows] = True
        words = corpus.words[np.repeat(counted, corpus.lengths)]
        return np.bincount(corpus.spellings[words, 0], minlength=table_size)

    def training_rows_with(self, table_row: int) -> Indices:
        """Those that have the word with this row in the embedding table."""
        corpus = self.corpus
        places = np.flatnonzero((corpus.spellings[:, 0] == table_row)[corpus.words])
        rows = np.searchsorted(corpus.first_word, places, side="right") - 1
        return np.intersect1d(rows, self.training_rows)

    def word_frequencies(self, table_size: int) -> Tensor:
        """For each row of the embedding table, its uses per training sentence, up to 1."""
        uses = self.with_pieces(self.word_uses(self.training_rows, table_size))
        return (uses / len(self.training_rows)).float().clamp(max=1)

    def with_pieces(self, word_uses: np.ndarray) -> Tensor:
        """Both are by row of the embedding table. A piece is used by all of its words."""
        spellings, uses = self.corpus.spellings, np.zeros(len(word_uses))
        np.add.at(uses, spellings, word_uses[spellings[:, :1]])
        return torch.from_numpy(uses)

    def checksum(self) -> int:
        value = self.corpus.checksum()
        for answers in vars(self.supervision).values():
            value = zlib.crc32(answers.numpy().tobytes(), value)
        return zlib.crc32(self.training_rows.tobytes(), value)

    @torch.no_grad()
    def score(self, network: Network, rows: Indices) -> Scored:
        """Run the network as at test time. The rows come back in another order."""
        network.eval()
        width = self.supervision.referents.shape[1]
        batches = self.corpus.for_scoring(rows, network.cost)
        outputs = [network(self.corpus.batch(batch)) for batch in batches]
        rows = np.concatenate(batches)
        candidates = [
            functional.pad(output.candidate_logits, (0, width - output.candidate_logits.shape[1]))
            for output in outputs
        ]
        penalty = np.average([float(o.penalty) for o in outputs], weights=[*map(len, batches)])
        sentences = torch.cat([output.sentence_logits for output in outputs])
        output = ModelOutput(
            sentences,
            torch.cat(candidates),
            float(penalty),
            answer_logits=_joined([output.answer_logits for output in outputs]),
            kind_logits=_joined([output.kind_logits for output in outputs]),
        )
        return Scored(output, self._candidate_mask(network, rows), self.supervision[rows], rows)

    def _candidate_mask(self, network: Network, rows: Indices) -> Tensor:
        scenes, width = self.corpus.scene_of_row[rows], self.supervision.referents.shape[1]
        regions = torch.from_numpy(np.arange(width) < self.corpus.region_counts[scenes, None])
        if not network.only_holders or (parents := self.corpus.parents_of(scenes)) is None:
            return regions
        parents = functional.pad(parents, (0, width - parents.shape[1]), value=NO_PARENT)
        return holders_among(parents, regions)


def _joined(batches: list[Tensor | None]) -> Tensor | None:
    """Logits of several widths as one table, where a column that a batch lacks is ruled out."""
    given = [logits for logits in batches if logits is not None]
    if len(given) < len(batches):
        return None
    width = max(logits.shape[1] for logits in given)
    return torch.cat(
        [functional.pad(one, (0, width - one.shape[1]), value=RULED_OUT) for one in given]
    )
