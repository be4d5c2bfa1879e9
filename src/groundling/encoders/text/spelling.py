"""The known word that a new one was probably meant to be."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cache, lru_cache

import regex
from opencc import OpenCC

_LEAST_LIKENESS = 0.75
_SHORTEST = 3
_LONGEST = 40
_HAN = regex.compile(r"\p{Han}")


def nearest_spelling(word: str, known: Iterable[str]) -> str | None:
    """The one known word most like it, among those that start alike. None if there is a tie.

    A word cut short, as "purp", is like the whole word. Numbers are never misspellings. A
    Chinese character is like only its own traditional or simplified form.
    """
    if _HAN.fullmatch(word):
        variants = [other for other in known if plain_form(other) == plain_form(word)]
        return variants[0] if len(variants) == 1 else None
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


@lru_cache(maxsize=100_000)
def plain_form(word: str) -> str:
    """A traditional Chinese character as its simplified one, and any other word as it is."""
    return str(_simplifier().convert(word)) if _HAN.fullmatch(word) else word


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")
