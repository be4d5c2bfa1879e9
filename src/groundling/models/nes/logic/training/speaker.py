"""A reading should account for the words that were said, as it does in other sentences.

Few scenes tell "exactly two" from "more than one". But elsewhere "exactly" goes with an equal count
and "two" with 2, so a speaker who meant "more than one" would hardly have said them.
"""

from dataclasses import dataclass

import numpy as np

from groundling.models.nes.logic.counting import FRACTIONS
from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.training.choices import CHOICES, OUTCOMES
from groundling.models.nes.logic.training.edits import Numbers
from groundling.models.nes.logic.training.readings import Readings
from groundling.runtime.batching import Indices

_WIDTHS = {"moves": len(Move), **OUTCOMES, "place": PLACES}  # a place counts alike from either end
_STARTS = dict(zip(_WIDTHS, np.cumsum([0, *_WIDTHS.values()]).tolist(), strict=False))
_PARTS = sum(_WIDTHS.values())
_ROUNDS = 30
_WEIGHT = 2.0
"""Above 1, or a true reading would seldom overcome the router's habit."""
_SLIPS = 0.02
"""How often a word is said that nothing accounts for."""
_USES_IMAGINED, _AMPLE_ROWS, _LUCKY_ROWS = 4, 8, 30
_OF_FRACTION, _OF_PLACE = 1.0, 1.5  # in nats


def _columns(name: str) -> slice:
    return slice(_STARTS[name], _STARTS[name] + _WIDTHS[name])


_PART_COSTS = np.zeros(_PARTS)
_PART_COSTS[_columns("fraction")] = [_OF_FRACTION * (part < whole) for part, whole in FRACTIONS]
_PART_COSTS[_columns("place")] = _OF_PLACE * (np.arange(PLACES) > 0)


def parts_of(readings: Readings) -> Numbers:
    """[pattern, reading, part]: how often each move and each outcome of a choice is used.

    Every reading has the first part once, for the words that any sentence may have.
    """
    shape, choices = readings.moves.shape[:2], readings.choices.astype(np.int64)
    starts, widths = (np.array([one[name] for name in CHOICES]) for one in (_STARTS, _WIDTHS))
    chosen = np.where(choices >= 0, starts + choices % widths, 0).reshape(*shape, -1)
    cells = np.arange(np.prod(shape)).reshape(*shape, 1) * _PARTS
    cells = cells + np.concatenate([readings.moves, chosen], axis=-1)
    parts = np.bincount(cells.ravel(), minlength=np.prod(shape) * _PARTS).reshape(*shape, -1)
    parts[..., _STARTS["counted"]] = 0
    parts[..., 0] = 1
    return parts.astype(np.float64)


@dataclass(frozen=True)
class Speaker:
    """Each part of a reading gives rise to each word at a rate of its own, as a Poisson count.

    Patterns that are read alike count as one use, and a part's rates stay low until it has
    several. Otherwise a stand-in would be vouched for by its own rewordings.
    """

    said: Numbers  # [pattern, word]
    rates: Numbers  # [part, word]

    @classmethod
    def fitted(cls, said: Numbers, parts: Numbers, right_rows: Indices) -> "Speaker":
        """`parts` [pattern, part] are of the best readings, for which `right_rows` [pattern] vouch.

        A few rows vouch for little, since many readings would get them right.
        """
        rows = right_rows**2 / (right_rows + _LUCKY_ROWS)
        parts, kind = np.unique(parts, axis=0, return_inverse=True)
        words = np.zeros((len(parts), said.shape[1]))
        np.add.at(words, kind, said * rows[:, None])
        totals = np.bincount(kind, rows)[:, None]
        words, uses = words / totals.clip(min=1e-9), parts * totals / (totals + _AMPLE_ROWS)
        shares, rates = uses / (uses.sum(0) + _USES_IMAGINED), np.ones((_PARTS, said.shape[1]))
        for _ in range(_ROUNDS):
            rates *= shares.T @ (words / (parts @ rates + 1e-9))
        return cls(said, rates)

    def of(self, patterns: Indices) -> "Speaker":
        return Speaker(self.said[patterns], self.rates)

    def costs(self, readings: Readings) -> Numbers:
        """[pattern, reading], in nats: the surprise at the words, and at the finer parts."""
        parts = parts_of(readings)
        expected = parts @ self.rates
        surprise = (expected - self.said[:, None] * np.log(expected + _SLIPS)).sum(-1)
        return np.asarray(_WEIGHT * (surprise + parts @ _PART_COSTS))

    def regrets(self, parts: Numbers) -> Numbers:
        """[pattern], in nats: the most that one more part, or another outcome, would gain."""
        regrets = [self._wants(parts).max(1)]
        for columns in map(_columns, CHOICES):
            without, used = parts.copy(), parts[:, columns] > 0
            without[:, columns] = 0
            wants = self._wants(without, columns)[:, columns]
            own = np.where(used | ~used.any(1, keepdims=True), wants, -np.inf)
            regrets.append(wants.max(1) - own.max(1))
        return np.asarray(np.max(regrets, axis=0))

    def _wants(self, parts: Numbers, among: slice = slice(None)) -> Numbers:
        """[pattern, part], in nats: what each would gain if added to these [pattern, part]."""
        now, wants = parts @ self.rates, np.zeros(parts.shape)
        for part in np.intersect1d(np.flatnonzero(self.rates.any(1)), range(_PARTS)[among]):
            more = self.rates[part]
            wants[:, part] = (self.said * np.log1p(more / (now + _SLIPS)) - more).sum(1)
        return wants

    def suggestions(self) -> dict[str, Numbers]:
        """For each choice, [pattern, outcome]: how well it suits the words."""
        wants = self._wants(np.eye(1, _PARTS).repeat(len(self.said), 0))
        suggested = {name: wants[:, _columns(name)] for name in CHOICES}
        return suggested | {"place": np.tile(suggested["place"], 2)}
