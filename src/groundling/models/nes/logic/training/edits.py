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
from groundling.models.nes.logic.training.proposals import stretches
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
_HASHED_ROWS, _HASH, _WORDS_AHEAD = 16381, 131, 4
_MOVES, _SIDES = np.array(
    [(move, -1) for move in Move if move != Move.NONE] + [(Move.COMPARE, side) for side in range(3)]
).T
"""The kinds of edit. The last say "fewer", "as many" and "more", whatever the words do."""


@dataclass(frozen=True)
class Edits:
    readings: Indices  # [sentence, edit, gap]
    sides: Indices  # [sentence, edit]: see `Decisions`
    cells: Indices  # [sentence, edit, context]: where `Gains` counts it
    proof: Numbers  # [sentence, edit]: from 0 to 1, how surely it has been a gain


class Gains:
    """For each kind of edit in each context of a gap: its tries, and their total gain."""

    def __init__(self, table_size: int) -> None:
        self.tallies = np.zeros((2, _HASHED_ROWS + table_size, len(_MOVES)))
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
        after = np.pad(words * ~content, ((0, 0), (0, 1)))
        within = np.arange(after.shape[1]) < lengths[:, None]
        rows = _contexts(after * within)
        tries, totals = self.tallies[:, rows]
        deviations = (totals / (_SPREAD * np.sqrt(tries + _TRIES_IMAGINED))).max(2)
        weights = np.exp(_KEENNESS * deviations.clip(0, _MOST_DEVIATIONS))  # [sentence, gap, kind]
        weights *= np.sqrt(move_shares[:, None, _MOVES]) * (readings[..., None] != _MOVES)
        weights *= (within * np.where(after > 0, 1, _BEFORE_CONTENT))[..., None]
        draws = random.exponential(size=weights.shape) / (weights + 1e-30)
        chosen = np.argpartition(draws.reshape(len(draws), -1), count, axis=1)[:, :count]
        sentence, (gap, column) = np.arange(len(words))[:, None], np.divmod(chosen, len(_MOVES))

        stretch = stretches(content)
        beside = stretch[:, None] == stretch[sentence, gap, None]
        edited = readings[:, None] * ~(beside & (random.random((*gap.shape, 1)) < _REPLACES))
        np.put_along_axis(edited, gap[..., None], _MOVES[column, None], 2)
        proof = (deviations[sentence, gap, column] - _DOUBTFUL) / (_PROVEN - _DOUBTFUL)
        cells = rows[sentence, gap] * len(_MOVES) + column[..., None]
        return Edits(edited, _SIDES[column], cells, proof.clip(0, 1))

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


def _contexts(after: Indices) -> Indices:
    """[sentence, gap, context]: rows for the next word, the two beside the gap, and the next few.

    `after` [sentence, gap] is the word after each gap, or 0 for a content word and at the end.
    """
    beside = np.pad(after[:, :-1], ((0, 0), (1, 0))) * _HASH + after
    ahead = np.zeros_like(after)
    for _ in range(_WORDS_AHEAD):
        later = np.pad(ahead[:, 1:], ((0, 0), (0, 1)))
        ahead = np.where(after > 0, (later * _HASH + after) % _HASHED_ROWS, 0)
    return np.stack([_HASHED_ROWS + after, beside % _HASHED_ROWS, -ahead % _HASHED_ROWS], axis=-1)
