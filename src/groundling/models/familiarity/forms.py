"""The constructions of the training sentences, as patterns over classes of words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex
from pydantic import Field

from groundling.records import Record

EDGE, RARE = "<>", "<rare>"
"""Neither can be a token. `RARE` is the class of every word that has no other."""
LONGEST_RUN = 5

# Marks such as & and % stand for words, so they are not among these.
_PUNCTUATION = regex.compile(r"[\p{Term}\p{QMark}\p{Pd}\p{Ps}\p{Pe}¿¡]+")


def without_punctuation(tokens: Sequence[str]) -> list[str]:
    return [token for token in tokens if token.isalnum() or not _PUNCTUATION.fullmatch(token)]


class Forms(Record):
    """Patterns are names of classes with spaces between. A class is named by its first word."""

    classes: tuple[str, ...] = ()
    """Each is some words that stand in the same places."""
    idle: tuple[str, ...] = ()
    """Words that can be left out with no change to the model's answers."""
    longest: int = Field(ge=0)
    """The most words that a familiar sentence has."""
    most: dict[str, int] = Field(default_factory=dict)
    """How often one sentence can use each class."""
    run_length: int = Field(default=0, ge=0, le=LONGEST_RUN)
    runs: tuple[str, ...] = ()
    """Every run of that many classes, idle words aside. Free text has too many to keep."""
    links: tuple[str, ...] = ()
    """Two neighbouring classes, with the idle words between them."""


class Pattern(NamedTuple):
    """Some classes, and the span of the words that they came from."""

    names: tuple[str, ...]
    start: int
    end: int


@dataclass(frozen=True)
class Sketch:
    """A sentence as the classes of its words, and the places of those that are not idle."""

    names: tuple[str, ...]
    busy: tuple[int, ...]

    @property
    def outline(self) -> str:
        return " ".join(self.names[place] for place in self.busy)

    def runs(self, length: int) -> Iterator[Pattern]:
        """An outline shorter than `length` is one run, from edge to edge."""
        names = (EDGE, *(self.names[place] for place in self.busy), EDGE)
        places = (0, *self.busy, len(self.names) - 1)
        for first in range(max(len(names) - length, 0) + 1):
            last = min(first + length, len(names)) - 1
            yield Pattern(names[first : last + 1], places[first], places[last] + 1)

    def links(self) -> Iterator[Pattern]:
        for left, right in zip(self.busy, self.busy[1:], strict=False):
            yield Pattern(self.names[left : right + 1], left, right + 1)


class FormReader:
    """Holds sentences, without their punctuation, against the forms."""

    def __init__(self, forms: Forms) -> None:
        self.forms = forms
        self.members = {words[0]: words for words in map(str.split, forms.classes) if words}
        self._class_of = {word: name for name, words in self.members.items() for word in words}
        self._class_of.update({word: word for word in forms.idle})
        self._idle = frozenset(forms.idle)

    def sketch(self, words: Sequence[str]) -> Sketch:
        names = tuple(self._class_of.get(word, RARE) for word in words)
        return Sketch(names, tuple(i for i, word in enumerate(words) if word not in self._idle))

    def is_too_long(self, sketch: Sketch) -> bool:
        return len(sketch.names) > self.forms.longest

    def overused(self, sketch: Sketch) -> str | None:
        """A class that the sentence uses more often than any familiar one."""
        counts, most = Counter(sketch.names), self.forms.most
        return next((name for name, count in counts.items() if count > most.get(name, count)), None)

    def new_pattern(self, sketch: Sketch) -> Pattern | None:
        """The first stretch of the sentence that is unlike all that were learned."""
        if not self.forms.run_length:
            return None
        for link in sketch.links():
            gaps = self._gaps.get((link.names[0], link.names[-1]), ())
            if not any(_is_within(link.names[1:-1], gap) for gap in gaps):
                return link
        runs = sketch.runs(self.forms.run_length)
        return next((run for run in runs if run.names not in self._runs), None)

    def is_familiar(self, sketch: Sketch) -> bool:
        return not (self.is_too_long(sketch) or self.overused(sketch) or self.new_pattern(sketch))

    def able_to_stand(self, sketch: Sketch, place: int) -> list[str]:
        """The classes that were met beside both neighbours of that word, which is not idle."""
        names, at = (EDGE, *sketch.outline.split(), EDGE), sketch.busy.index(place)
        before, after, pairs = names[at], names[at + 2], self._pairs
        return [name for name in self.members if {(before, name), (name, after)} <= pairs]

    @cached_property
    def _pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pair for run in self._runs for pair in pairwise(run))

    @cached_property
    def _runs(self) -> frozenset[tuple[str, ...]]:
        return frozenset(tuple(run.split()) for run in self.forms.runs)

    @cached_property
    def _gaps(self) -> Mapping[tuple[str, ...], list[list[str]]]:
        gaps: dict[tuple[str, ...], list[list[str]]] = {}
        for names in map(str.split, self.forms.links):
            gaps.setdefault((*names[:1], *names[-1:]), []).append(names[1:-1])
        return gaps


def _is_within(words: Sequence[str], longer: Sequence[str]) -> bool:
    """Whether leaving out some of `longer` gives `words`.

    Never all of it: two words side by side make one phrase, and two apart may not.
    """
    remaining = iter(longer)
    return all(word in remaining for word in words) if words else not longer
