"""The known word that a new one was probably meant to be."""

from collections.abc import Iterable
from difflib import SequenceMatcher

_LEAST_LIKENESS = 0.75
_SHORTEST = 3
_LONGEST = 40


def nearest_spelling(word: str, known: Iterable[str]) -> str | None:
    """The one known word most like it, among those that start alike. None if there is a tie.

    A word cut short, as "purp", is like the whole word. Numbers are never misspellings.
    """
    if not _SHORTEST <= len(word) <= _LONGEST or any(letter.isdigit() for letter in word):
        return None
    likeness = {
        other: max(
            SequenceMatcher(None, other, word).ratio(), _LEAST_LIKENESS * other.startswith(word)
        )
        for other in known
        if other[:1] == word[0] and len(other) <= _LONGEST and " " not in other
    }
    most = max(likeness.values(), default=0)
    best = [other for other, value in likeness.items() if value == most]
    return best[0] if most >= _LEAST_LIKENESS and len(best) == 1 else None
