"""Word vectors that know nothing of a word's context."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

_TYPICAL_LENGTH = 4.0


class WordEmbedding(nn.Module):
    """A word's own vector plus those of its pieces. A wholly unknown word is the zero vector.

    `meaning_size` more columns follow the first `size`. They start at zero, and are the model's
    own: pretrained vectors and the measure of drift leave them alone. With `own_meanings`, a
    word's pieces add nothing to those columns.
    """

    given: Tensor

    def __init__(
        self,
        row_count: int,
        size: int,
        *,
        has_pieces: bool,
        meaning_size: int = 0,
        own_meanings: bool = False,
    ) -> None:
        super().__init__()
        self.table = nn.Embedding(row_count, size, padding_idx=0)
        self.register_buffer("given", torch.zeros(row_count, size), persistent=False)
        # In an open vocabulary most words are rare, and would keep their random start.
        nn.init.normal_(
            self.table.weight[1:], std=(0.2 if has_pieces else 1) * _TYPICAL_LENGTH / size**0.5
        )
        self._size, self._own_meanings = size, own_meanings
        if meaning_size:
            wider = functional.pad(self.table.weight.detach(), (0, meaning_size))
            self.table = nn.Embedding.from_pretrained(wider, freeze=False, padding_idx=0)

    @torch.no_grad()
    def start_from(self, vectors: Mapping[int, NDArray[np.float32]]) -> None:
        """Set some rows to pretrained vectors, scaled to the length that the model expects."""
        if vectors:
            given = torch.from_numpy(np.stack(list(vectors.values())))
            length = given.norm(dim=1).mean().clamp(min=1e-6)
            self.given[list(vectors)] = given * (_TYPICAL_LENGTH / length)
            self.table.weight[list(vectors), : self._size] = self.given[list(vectors)]

    def squared_drift(self) -> Tensor:
        """Of all the vectors from their pretrained ones, or else from zero."""
        return (self.table.weight[:, : self._size] - self.given).square().sum()

    def forward(self, rows: Tensor) -> Tensor:
        """[spelling, 1 + piece] rows of the table -> [spelling, word_feature]."""
        own: Tensor = self.table(rows[:, 0])
        if rows.shape[1] == 1:
            return own
        pieces = rows[:, 1:]
        total = functional.embedding_bag(pieces, self.table.weight, mode="sum", padding_idx=0)
        if self._own_meanings:
            total = functional.pad(total[:, : self._size], (0, total.shape[1] - self._size))
        return own + total * (pieces > 0).sum(1, keepdim=True).clamp(min=1).rsqrt()
