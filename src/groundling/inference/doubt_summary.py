"""The doubts of many answers, summed up in one warning."""

import logging
from collections import Counter
from collections.abc import Sequence

from groundling.runtime.doubt import Doubt

logger = logging.getLogger(__name__)


class DoubtTally:
    """Counts answers by kind of doubt, and keeps the first message of each kind as an example."""

    def __init__(self) -> None:
        self._answers = self._doubted = 0
        self._kinds: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, doubts: Sequence[Doubt]) -> None:
        """Count one answer, doubted or not."""
        self._answers += 1
        self._doubted += bool(doubts)
        self._kinds.update(list(dict.fromkeys(doubt.kind for doubt in doubts)))
        for doubt in doubts:
            self._examples.setdefault(doubt.kind, doubt.message)

    def warn(self) -> None:
        """Say nothing if no answer was doubted."""
        if not self._doubted:
            return
        reasons = "; ".join(
            f"{count:,} {kind} (the first: {self._examples[kind]})"
            for kind, count in self._kinds.most_common()
        )
        logger.warning(f"can't tell for {self._doubted:,} of {self._answers:,} answers: {reasons}")
