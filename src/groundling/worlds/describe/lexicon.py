"""The noun phrases that a dataset's names allow."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import combinations

from groundling.logic.evaluation import Evaluator, SymbolicScene, Truth
from groundling.worlds.describe.meaning import NounPhrase, named

ANYTHING = NounPhrase(None)
_MOST_ATTRIBUTES = 3


class Lexicon:
    """Noun phrases over `names`, less those that contain a `banned` combination of words.

    An attribute goes only with nouns that some name gives it to. `may_cover` holds pairs of nouns,
    such as ("dog", "hot dog"), of which the first may or may not apply to the second's boxes.
    """

    def __init__(
        self,
        names: Iterable[NounPhrase],
        *,
        negation: bool,
        banned: Iterable[frozenset[str]] = (),
        may_cover: Container[tuple[str, str | None]] = (),
    ) -> None:
        names, banned = list(dict.fromkeys(names)), list(banned)
        self._may_cover = may_cover
        self._rivals = _rivals(names)
        phrases = dict.fromkeys(phrase for name in names for phrase in _parts_of(name, negation))
        self.phrases = [
            phrase for phrase in phrases if not any(words <= phrase.words for words in banned)
        ]
        self.describing = cache(self._describing)
        self.near_misses = cache(self._near_misses)

    def has(self, property_name: str, name: NounPhrase) -> Truth:
        """Whether a thing called `name` has a property that `named` writes, or None if it may.

        A "black-bishop" is not white, but a plain "bishop" may be.
        """
        role, _, word = property_name.partition(":")
        if role == "noun":
            return word == name.noun or (None if (word, name.noun) in self._may_cover else False)
        if role == "named" or word in name.attributes:
            return True
        return None if self._rivals[word].isdisjoint(name.attributes) else False

    def _describing(self, name: NounPhrase) -> list[NounPhrase]:
        evaluator = Evaluator(_LoneThing(self, name))
        return [phrase for phrase in self.phrases if evaluator.count(named(phrase))]

    def _near_misses(self, phrase: NounPhrase) -> list[NounPhrase]:
        """Phrases of the same form with one word changed, or failing that with more."""
        alike = [other for other in self.phrases if _form(other) == _form(phrase)]
        close = [other for other in alike if len(other.words - phrase.words) == 1]
        return close or [other for other in alike if other != phrase]


class _LoneThing(SymbolicScene):
    def __init__(self, lexicon: Lexicon, name: NounPhrase) -> None:
        self.parents = [None]
        self._lexicon, self._name = lexicon, name

    def has(self, name: str, thing: int) -> Truth:
        return self._lexicon.has(name, self._name)


def _form(phrase: NounPhrase) -> tuple[bool, int, bool]:
    return phrase.noun is None, len(phrase.attributes), phrase.negated


def _parts_of(name: NounPhrase, negation: bool) -> Iterator[NounPhrase]:
    yield name
    for count in range(min(len(name.attributes), _MOST_ATTRIBUTES) + 1):
        for attributes in combinations(name.attributes, count):
            yield NounPhrase(name.noun, attributes)
    for attribute in name.attributes:
        yield NounPhrase(None, (attribute,))
        if negation:
            yield NounPhrase(name.noun, (attribute,), negated=True)
            yield NounPhrase(None, (attribute,), negated=True)


def _rivals(names: list[NounPhrase]) -> dict[str, set[str]]:
    """Attributes exclude each other if they take the same place in names, and never share one.

    Places are counted within names of one length, so that "small-cup" does not make "small" a
    rival of the "red" in "large-red-cup".
    """
    by_place: dict[tuple[int, int], set[str]] = defaultdict(set)
    companions: dict[str, set[str]] = defaultdict(set)
    for name in names:
        for place, attribute in enumerate(name.attributes):
            by_place[place, len(name.attributes)].add(attribute)
            companions[attribute].update(name.attributes)
    rivals: dict[str, set[str]] = defaultdict(set)
    for attributes in by_place.values():
        for attribute in attributes:
            rivals[attribute] |= attributes - companions[attribute]
    return rivals
