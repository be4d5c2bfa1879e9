"""What a sentence says, apart from its wording."""

from functools import cache
from typing import Literal, NamedTuple

from groundling.logic.formulas import SOME, Is, Not, Related, Things, all_of

Relation = Literal["left", "right", "above", "below", "near"]
Order = Literal[
    "leftmost", "rightmost", "uppermost", "lowermost", "smallest", "biggest", "closest", "farthest"
]


class NounPhrase(NamedTuple):
    """A `noun` of None fits everything. A `negated` phrase has exactly one attribute."""

    noun: str | None
    attributes: tuple[str, ...] = ()
    negated: bool = False

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.attributes if self.noun is None else (self.noun, *self.attributes))


@cache
def named(phrase: NounPhrase) -> Things:
    """The phrase as a set. One word may be both a noun and an attribute, so each says which."""
    parts: list[Things] = [Is(f"attribute:{word}") for word in phrase.attributes]
    if phrase.negated:
        parts = [Not(*parts)]
    if phrase.noun is not None:
        parts.append(Is(f"noun:{phrase.noun}"))
    return all_of(*parts) if parts else Is("named")


class Claim(NamedTuple):
    """Something fits `subject` and, if there is a `relation`, bears it to another `object`."""

    subject: NounPhrase
    relation: Relation | None = None
    object: NounPhrase | None = None

    @property
    def noun_phrases(self) -> tuple[NounPhrase, ...]:
        return (self.subject,) if self.object is None else (self.subject, self.object)

    def subjects(self) -> Things:
        if self.relation is None or self.object is None:
            return named(self.subject)
        return all_of(named(self.subject), Related(self.relation, SOME, named(self.object)))
