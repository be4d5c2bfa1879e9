"""Single draws from the wording and the stock: a noun, a number, a place, a verb."""

import re
from collections.abc import Callable, Mapping
from random import Random
from typing import Any, NamedTuple, TypeVar

from groundling.worlds.english import stock
from groundling.worlds.english.markup import chosen, marked

T = TypeVar("T")

_COMMON = ("person", "person", "person", "man", "woman", "car", "dog", "worker", "cup", "box")
# Classes are also named with words that have another job.
_AMBIGUOUS = "top, can, left turn, right hand, stop, front door, back, one way, go, face, number, corner, edge, cover, lower arm, big cat, small car, two wheeler, object, picture, frame, image, photo, count, up, other, near miss"
_SYLLABLE = "(b|d|f|g|k|l|m|n|p|r|s|t|v|z|bl|gr|sn|w|)(a|e|i|o|u|oo)(x|g|p|ck|rb|n|t||)"
_FAVOURED = {"left-of": 5, "right-of": 5, "above": 4, "below": 4, "on": 6, "inside": 5, "near": 5}


class Verb(NamedTuple):
    relation: str
    base: str
    third_person: str
    participle: str


class Words:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.wording: dict[str, dict[str, Any]] = stock.read("wording")
        self._shorthand = re.compile(rf"\b({'|'.join(self.wording['shorthand'])})\b")
        pairs = map(str.split, stock.listed(self.wording["numbers"]["words"]))
        self._number_words = {int(value): word for word, value in pairs}

    def finished(self, markup: str) -> str:
        """With the shorthand written out and every choice made."""
        count = 1
        while count:
            markup = chosen(markup, self.random)
            markup, count = self._shorthand.subn(lambda m: self.wording["shorthand"][m[1]], markup)
        return markup

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def weighted(self, options: Mapping[T, float]) -> T:
        return self.random.choices(list(options), list(options.values()))[0]

    def one_of(self, *options: tuple[float, Callable[[], T]]) -> T:
        """The result of one of these, drawn by its weight."""
        return self.weighted({make: weight for weight, make in options})()

    def entry(self, section: str) -> tuple[str, Any]:
        """A sense and its wording. The first entries of a section are the commonest."""
        entries = self.wording[section]
        weights = {name: _FAVOURED.get(name, 1 + 3 * 0.8**i) for i, name in enumerate(entries)}
        name = self.weighted(weights)
        return name, entries[name]

    def look(self, sort: str) -> str:
        return self.random.choice(stock.looks(sort))

    def noun(self, plural: bool, *, named: bool | None = None) -> str:
        pick = self.random.choice
        noun, is_named = self.one_of(
            (50, lambda: (pick(stock.nouns()), self.chance(0.6))),
            (20, lambda: (pick(_COMMON), self.chance(0.6))),
            (12, lambda: (self.invented(), self.chance(0.6))),
            (5, lambda: (f"{pick(stock.nouns())} {pick(stock.nouns())}", self.chance(0.7))),
            (5, lambda: (self._coded_name(), self.chance(0.6))),
            (3, lambda: (f"{self.look('adjectives')} {pick(stock.nouns())}", True)),
            (2, lambda: (f"{self.look('colours')} {pick(stock.nouns())}", True)),
            (2, lambda: (self.look(pick(["clothes", "features", "settings"])), True)),
            (1.5, lambda: (pick(stock.listed(_AMBIGUOUS)), True)),
        )
        if named is False and is_named:
            noun, is_named = pick(stock.nouns()), False
        if plural and not noun[-1].isdigit() and self.chance(0.95):
            noun = stock.plural(noun)
        return marked("noun+" if is_named or named else "noun", noun)

    def owner(self) -> str:
        return stock.possessive(self.noun(False))

    def invented(self) -> str:
        return chosen(_SYLLABLE * self.random.randint(2, 3), self.random)

    def number(self, least: int = 1) -> tuple[int, str]:
        value = self.random.randint(least, self.weighted({3: 5, 6: 4, 12: 2, 20: 1, 99: 0.5}))
        if self.chance(0.45):
            return value, f"number=digits:{value}"
        parts = [value] if value in self._number_words else [value - value % 10, value % 10]
        words = (f"number={part}:{self._number_words[part]}" for part in parts)
        return value, " (-|) ".join(words)

    def ordinal(self) -> str:
        place = self.weighted({1: 1, 2: 6, 3: 3, 4: 1, 5: 1})
        return (
            f"!nth={place} ordinal:{stock.listed(self.wording['numbers']['ordinals'])[place - 1]}"
        )

    def place(self, section: str = "places") -> str:
        sense, wording = self.entry(section)
        if section == "places" and self.chance(0.35):
            sense = self.random.choice(["edge", "corner", "middle"])
            wording = self.wording[section][sense]
        return str(wording).replace("~", f"place={sense}:")

    def verb(self, section: str = "verbs") -> Verb:
        relation, wording = self.entry(section)
        forms, _, particle = self.random.choice(stock.listed(wording)).partition("+")
        return Verb(relation, *(f"*{form} {particle}" for form in forms.split()))

    def _coded_name(self) -> str:
        one, other = (self.random.choice(stock.nouns()).split()[-1] for _ in range(2))
        number = self.random.randint(0, 12)
        styles = (
            f"((no|non|no|without|with) (-|_) {one}|{one} (_|-) ({other}|{number})|{one}{number})"
        )
        return chosen(styles, self.random)
