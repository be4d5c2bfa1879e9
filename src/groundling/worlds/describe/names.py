"""Class names as nouns and attributes. A name is split only where its parts surely stand alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, product

from groundling.worlds.describe.meaning import NounPhrase
from groundling.worlds.describe.templates import Templates

_PART = re.compile(r"[^\s_\-‐‑–]+")


class NameParser:
    """Reads names in the light of all of a dataset's `names`."""

    def __init__(self, names: Iterable[str], templates: Templates) -> None:
        self._templates = templates
        self._step = 1 if templates.noun_position == "last" else -1
        self._negations = frozenset(templates.negations)
        self._compounds: dict[tuple[str, ...], str] = {}
        names = list(dict.fromkeys(names))
        unlisted = [words(name) for name in names if name not in templates.names]
        self._attributes = set(templates.attributes) | _combining_words(
            [parts[:: self._step] for parts in unlisted if not self._is_label(parts)]
        )
        self.parsed = {name: self.parse(name) for name in names}

    def parse(self, name: str) -> NounPhrase | None:
        """The noun and attributes in a class name, or None if it has no word."""
        step = self._step
        if listed := self._templates.names.get(name):
            *attributes, noun = listed[::step]
            return NounPhrase(noun, tuple(dict.fromkeys(attributes[::step])))
        parts = list(_PART.finditer(name.lower()))[::step]
        if not parts:
            return None
        attributes = []
        while len(parts) > 1 and parts[0][0] in self._attributes:
            attributes.append(parts.pop(0)[0])
        parts = parts[::step]
        written = name.lower()[parts[0].start() : parts[-1].end()]
        return NounPhrase(self._noun(written), tuple(dict.fromkeys(attributes[::step])))

    def compounds(self) -> list[str]:
        """The nouns of several words that were kept whole."""
        return sorted(self._compounds.values())

    def may_cover(self) -> set[tuple[str, str | None]]:
        """Pairs of a noun and a compound that has its words.

        A "fire truck" is a "truck" and a "hot dog" is no "dog", and the names do not say which.
        """
        nouns = {name.noun for name in self.parsed.values() if name and name.noun}
        return {
            (noun, compound)
            for noun, (parts, compound) in product(nouns, self._compounds.items())
            if set(words(noun)) < set(parts) and self._negations.isdisjoint(parts)
        }

    def _noun(self, written: str) -> str:
        parts = words(written)
        if len(parts) == 1:
            return written
        # With spaces, "a no helmet" and "a cup 1" would read as a negation and a count.
        joined = "-".join(parts) if self._is_label(parts) else re.sub(r"[\s_]+", " ", written)
        return self._compounds.setdefault(parts, joined)

    def _is_label(self, parts: Sequence[str]) -> bool:
        return any(part in self._negations or part.isdecimal() for part in parts)


def words(name: str) -> tuple[str, ...]:
    return tuple(_PART.findall(name.lower()))


def _combining_words(names: Iterable[Sequence[str]]) -> set[str]:
    """Words that take each other's place in a name, where two of them do so for several nouns.

    Each name has its noun last. One noun is not enough: "fire truck" and "tow truck" are no
    evidence of a "fire thing".
    """
    alternatives: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for parts in names:
        for place, word in enumerate(parts[:-1]):
            alternatives[(*parts[:place], "", *parts[place + 1 :])].add(word)
    nouns: dict[tuple[str, str], set[str]] = defaultdict(set)
    for frame, rivals in alternatives.items():
        for pair in combinations(sorted(rivals), 2):
            nouns[pair].add(frame[-1])
    proven = {word for pair, shared in nouns.items() if len(shared) > 1 for word in pair}
    return {word for rivals in alternatives.values() if rivals & proven for word in rivals}
