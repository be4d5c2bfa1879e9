"""What a sentence says, apart from its wording."""

from typing import Literal, NamedTuple

Relation = Literal["left", "right", "above", "below", "near"]


class NounPhrase(NamedTuple):
    """A `noun` of None fits everything. A `negated` phrase has exactly one attribute."""

    noun: str | None
    attributes: tuple[str, ...] = ()
    negated: bool = False

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.attributes if self.noun is None else (self.noun, *self.attributes))


class Claim(NamedTuple):
    """Something fits `subject` and, if there is a `relation`, bears it to another `object`."""

    subject: NounPhrase
    relation: Relation | None = None
    object: NounPhrase | None = None

    @property
    def noun_phrases(self) -> tuple[NounPhrase, ...]:
        return (self.subject,) if self.object is None else (self.subject, self.object)
