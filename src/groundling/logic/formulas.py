"""Formulas: trees without variables, for sets of things, sentences and questions.

Names of properties, relations, orders and attributes mean whatever the scene says they mean.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, get_args

HOLDS = "holds"
HELD_BY = "held-by"
"""The two relations that come from a scene's `parents`."""
UNNAMED = "?"
"""Labels a learned relation or order that no word stands out for."""
FIT = "fit"
"""Labels the order of how well things fit the phrase that is ranked."""
REVERSED = "⁻¹"
"""Follows the name of an order that is counted from its far end."""


class Sides(NamedTuple):
    """Which outcomes of comparing two numbers are allowed."""

    fewer: bool
    as_many: bool
    more: bool


FEWER = Sides(True, False, False)
AT_MOST = Sides(True, True, False)
AS_MANY = Sides(False, True, False)
NOT_AS_MANY = Sides(True, False, True)
AT_LEAST = Sides(False, True, True)
MORE = Sides(False, False, True)


@dataclass(frozen=True, slots=True)
class Quantifier:
    """Compares a count with `number` or, given `out_of`, with that fraction of the restrictor.

    Any fraction of an empty restrictor is zero, so "every" holds of it and "most" does not.
    """

    sides: Sides
    number: int
    out_of: int | None = None

    def __post_init__(self) -> None:
        if self.number < 0 or (self.out_of is not None and self.out_of < max(self.number, 1)):
            raise ValueError("a quantifier needs a whole number, or a fraction from 0 to 1")


SOME = Quantifier(AT_LEAST, 1)
NO = Quantifier(AS_MANY, 0)
EVERY = Quantifier(AS_MANY, 1, 1)
NOT_EVERY = Quantifier(NOT_AS_MANY, 1, 1)
MOST = Quantifier(MORE, 1, 2)


class TruthTable(NamedTuple):
    """A connective's value, by which of its two sentences are true."""

    neither: bool
    second_only: bool
    first_only: bool
    both: bool


BOTH = TruthTable(False, False, False, True)
EITHER = TruthTable(False, True, True, True)
EQUIVALENT = TruthTable(True, False, False, True)
IMPLIES = TruthTable(True, True, False, True)
IMPLIED_BY = TruthTable(True, False, True, True)


@dataclass(frozen=True, slots=True)
class Anything:
    """Every thing in the scene."""


@dataclass(frozen=True, slots=True)
class Is:
    name: str


@dataclass(frozen=True, slots=True)
class Not:
    things: Things


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Things, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Things, ...]


@dataclass(frozen=True, slots=True)
class Related:
    """Each x that bears the relation to as many of `things`, x aside, as the quantifier allows."""

    relation: str
    quantifier: Quantifier
    things: Things


@dataclass(frozen=True, slots=True)
class Compared:
    """Each x that outdoes some rival with respect to some landmark, all three being distinct."""

    relation: str
    landmarks: Things
    rivals: Things


@dataclass(frozen=True, slots=True)
class Ranked:
    """Each of `things` that exactly `place` - 1 of the others come before.

    With `landmarks`, the order is with respect to some landmark, which is itself left out.
    """

    order: str
    things: Things
    place: int = 1
    landmarks: Things | None = None

    def __post_init__(self) -> None:
        if self.place < 1:
            raise ValueError("places are counted from 1")


@dataclass(frozen=True, slots=True)
class Quantified:
    """As many of the restrictor are in the scope as the quantifier allows."""

    quantifier: Quantifier
    restrictor: Things
    scope: Things


@dataclass(frozen=True, slots=True)
class CountsCompared:
    """The first set's size is on one of these sides of the second's."""

    sides: Sides
    first: Things
    second: Things


@dataclass(frozen=True, slots=True)
class Connected:
    table: TruthTable
    first: Sentence
    second: Sentence


@dataclass(frozen=True, slots=True)
class HowMany:
    things: Things


@dataclass(frozen=True, slots=True)
class Which:
    """The value that the one member of `things` has for the attribute."""

    attribute: str
    things: Things


Things: TypeAlias = Anything | Is | Not | And | Or | Related | Compared | Ranked
Sentence: TypeAlias = Quantified | CountsCompared | Connected
Question: TypeAlias = HowMany | Which
Formula: TypeAlias = Things | Sentence | Question

ANYTHING = Anything()


def all_of(*parts: Things | None) -> Things:
    """The simplest formula for the intersection of the parts that are given."""
    narrowing = [part for part in parts if part is not None and not isinstance(part, Anything)]
    if len(narrowing) > 1:
        return And(tuple(narrowing))
    return narrowing[0] if narrowing else ANYTHING


def subformulas(formula: Formula) -> list[Formula]:
    """The formula and everything inside it, parents first."""
    found = [formula]
    for name in formula.__slots__:
        value = getattr(formula, name)
        for child in value if name == "parts" else (value,):
            if type(child) in _FORMULA_TYPES:
                found += subformulas(child)
    return found


_FORMULA_TYPES = frozenset(get_args(Formula))
