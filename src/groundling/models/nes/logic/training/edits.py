"""Changes of the form "make this move before this word", and what each has gained so far.

A long sentence has a pattern of its own, and its one answer cannot tell a good change from a lucky
one. The same change can be tried in every sentence that has the word.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.moves import Move
from groundling.runtime.batching import Indices
from groundling.runtime.processes import current_group

Numbers = NDArray[np.float64]

_REPLACES = 0.7
"""How often the move takes the place of those between the same two content words."""
_BEFORE_CONTENT = 0.2
_MEMORY = 0.995
_SPREAD, _TRIES_IMAGINED = 0.35, 4
_KEENNESS, _MOST_DEVIATIONS = 1.5, 4
_DOUBTFUL, _PROVEN = 1.5, 3.5  # in standard deviations
_PAIR_ROWS, _PAIR_HASH = 4093, 131


@dataclass(frozen=True)
class Edits:
    readings: Indices  # [sentence, edit, gap]
    cells: Indices  # [sentence, edit, 2]: where `Gains` counts it, by its word and by its two words
    proof: Numbers  # [sentence, edit]: from 0 to 1, how surely it has been a gain


class Gains:
    """For each move, before each word and between each two: its tries, and their total gain."""

    def __init__(self, table_size: int) -> None:
        self.tallies = np.zeros((2, _PAIR_ROWS + table_size, len(Move)))
        self._results: list[Numbers] = []

    def edit(
        self,
        readings: Indices,
        words: Indices,
        content: Flags,
        lengths: Indices,
        move_shares: Numbers,
        count: int,
        random: np.random.Generator,
    ) -> Edits:
        """`count` changes to each of the readings [sentence, gap], mostly ones that have paid.

        `words` are rows of the embedding table. All content words count as one.
        """
        after, before = (np.pad(words * ~content, ((0, 0), side)) for side in ((0, 1), (1, 0)))
        rows = np.stack([_PAIR_ROWS + after, (before * _PAIR_HASH + after) % _PAIR_ROWS], axis=-1)
        tries, totals = self.tallies[:, rows]
        deviations = (totals / (_SPREAD * np.sqrt(tries + _TRIES_IMAGINED))).max(2)
        weights = np.exp(_KEENNESS * deviations.clip(0, _MOST_DEVIATIONS))  # [sentence, gap, move]
        weights *= np.sqrt(move_shares)[:, None] * (readings[..., None] != np.arange(len(Move)))
        within = np.arange(after.shape[1]) < lengths[:, None]
        weights *= (within * np.where(after > 0, 1, _BEFORE_CONTENT))[..., None]
        draws = random.exponential(size=weights.shape) / (weights + 1e-30)
        chosen = np.argpartition(draws.reshape(len(draws), -1), count, axis=1)[:, :count]
        sentence, (gap, move) = np.arange(len(words))[:, None], np.divmod(chosen, len(Move))

        stretch = np.pad(content.cumsum(1), ((0, 0), (1, 0)))
        beside = stretch[:, None] == stretch[sentence, gap, None]
        edited = readings[:, None] * ~(beside & (random.random((*gap.shape, 1)) < _REPLACES))
        np.put_along_axis(edited, gap[..., None], move[..., None], 2)
        proof = (deviations[sentence, gap, move] - _DOUBTFUL) / (_PROVEN - _DOUBTFUL)
        return Edits(edited, rows[sentence, gap] * len(Move) + move[..., None], proof.clip(0, 1))

    def record(self, edits: Edits, gains: Tensor, tries: Tensor) -> None:
        """Each is [sentence, edit]. They count from the next `update`."""
        measured = (one.cpu().numpy()[..., None] for one in (tries, tries * gains))
        results = np.stack(np.broadcast_arrays(edits.cells, *measured), axis=-1)
        self._results.append(results.reshape(-1, 3))

    def update(self) -> None:
        """Once a step, with the results of all the processes, so that they stay alike."""
        own, self._results = b"".join(one.tobytes() for one in self._results), []
        gathered = b"".join(current_group().all_gather(lambda: own))
        cells, *results = np.frombuffer(gathered).reshape(-1, 3).T
        self.tallies *= _MEMORY
        for tally, values in zip(self.tallies, results, strict=True):
            np.add.at(tally.reshape(-1), cells.astype(np.int64), values)

    def tensors(self) -> dict[str, Tensor]:
        return {"tallies": torch.from_numpy(self.tallies.copy())}

    def load(self, tensors: dict[str, Tensor]) -> None:
        self.tallies = tensors["tallies"].numpy().copy()
