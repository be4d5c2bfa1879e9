"""Keeps any word or claim from being true much more often than it is false."""

from collections import defaultdict
from collections.abc import Hashable

from groundling.worlds.describe.meaning import Claim


class Balance:
    """Running totals of true less false uses, for whole claims and for their parts."""

    def __init__(self) -> None:
        self._totals: dict[Hashable, float] = defaultdict(float)

    def lean(self, claim: Claim) -> float:
        """How strongly the rows so far suggest, from the text alone, that `claim` is true."""
        return sum(weight * self._totals.get(cue, 0.0) for cue, weight in _cues(claim))

    def record(self, claim: Claim, amount: float) -> None:
        for cue, _ in _cues(claim):
            self._totals[cue] += amount


def _cues(claim: Claim) -> list[tuple[Hashable, float]]:
    """Rarer cues weigh more, since their totals stay small however lopsided they are."""
    subject, relation, landmark = claim
    if landmark is None:
        return [(claim, 1.0)]
    return [
        (claim, 8.0),
        ((subject, None, landmark), 2.0),
        ((subject, relation, None), 1.0),
        ((None, relation, landmark), 1.0),
        (relation, 0.2),
    ]
