"""A scene as facts for `logic`. A fact that is too close to call is undecided (None)."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from groundling.logic.evaluation import Evaluator, SymbolicScene, Truth
from groundling.logic.formulas import (
    ANYTHING,
    SOME,
    Compared,
    Is,
    Not,
    Quantified,
    Related,
    Things,
    all_of,
)
from groundling.worlds.shapeworld.geometry import Entity, Frame, overlap
from groundling.worlds.shapeworld.vocabulary import HOLDER, ORDER_NAMED, RELATION_NAMED, Relation

# The margins of the data that the original ShapeWorld ships.
AXIS_MARGIN = 0.05
OVERLAP_MARGIN = 0.1
AREA_MARGIN = 0.005
SHADE_MARGIN = 0.2
DISTANCE_MARGIN = 0.15
_ORDER_MARGINS = {"directions": AXIS_MARGIN, "size": AREA_MARGIN, "shade": SHADE_MARGIN}
# Areas of different shapes, and shades of different colours, are harder to compare.
_UNLIKE_FACTOR = 1.5


class Phrase(NamedTuple):
    """A noun phrase. `negated` applies to the colour."""

    color: str | None
    shape: str | None
    negated: bool = False


class Meaning(NamedTuple):
    """Noun phrases, subject first, with a relation between neighbours or one over all three."""

    phrases: tuple[Phrase, ...]
    relations: tuple[Relation, ...] = ()

    @property
    def is_three_place(self) -> bool:
        return len(self.phrases) == 3 and len(self.relations) == 1

    def predicate(self) -> Things:
        """What is said of the subject."""
        others = [named(phrase) for phrase in self.phrases[1:]]
        if self.is_three_place:
            return Compared(self.relations[0].name, *others)
        predicate: Things = ANYTHING
        for relation, other in zip(self.relations[::-1], others[::-1], strict=True):
            predicate = Related(relation.name, SOME, all_of(other, predicate))
        return predicate

    def sentence(self) -> Quantified:
        return Quantified(SOME, named(self.phrases[0]), self.predicate())

    def subjects(self) -> Things:
        return all_of(named(self.phrases[0]), self.predicate())


@cache
def named(phrase: Phrase) -> Things:
    color, shape, negated = phrase
    adjective = None if color is None else Not(Is(color)) if negated else Is(color)
    return all_of(adjective, None if shape is None else Is(shape))


class World(SymbolicScene):
    """The objects of one scene and then its frames, numbered in that order."""

    def __init__(self, entities: Sequence[Entity], frames: Sequence[Frame] = ()) -> None:
        self.entities = entities
        self.frames = frames
        parents: list[int | None] = [None] * (len(entities) + len(frames))
        for (held, entity), (place, frame) in product(enumerate(entities), enumerate(frames)):
            if frame.surrounds(entity):
                parents[held] = len(entities) + place
        self.parents = parents
        self.words = {word for entity in entities for word in (entity.color, entity.shape)}
        self.evaluator = Evaluator(self)
        self._matches: dict[Phrase, list[Entity]] = {}
        self._overlaps: dict[frozenset[Entity], float] = {}

    def has(self, name: str, thing: int) -> Truth:
        if thing >= len(self.entities):
            return name == HOLDER
        entity = self.entities[thing]
        return name in (entity.color, entity.shape)

    def related(self, relation: str, thing: int, other: int) -> Truth:
        subject, reference = self.entities[thing], self.entities[other]
        if relation in ORDER_NAMED:
            return _precedes(ORDER_NAMED[relation].relation, subject, reference)
        return self._related(RELATION_NAMED[relation], subject, reference)

    def compared(self, relation: str, thing: int, landmark: int, rival: int) -> Truth:
        by = ORDER_NAMED[relation].relation if relation in ORDER_NAMED else RELATION_NAMED[relation]
        entities = self.entities
        return _compare_distances(by, entities[thing], entities[landmark], entities[rival])

    def value(self, attribute: str, thing: int) -> str:
        return str(getattr(self.entities[thing], attribute))

    def matches(self, phrase: Phrase) -> list[Entity]:
        if phrase not in self._matches:
            members = self.evaluator.members(named(phrase)) or ()
            self._matches[phrase] = [self.entities[member] for member in members]
        return self._matches[phrase]

    def truth(self, meaning: Meaning) -> Truth:
        """The meaning's truth, or None where readers could differ."""
        if self._lacks_its_rival(meaning):
            return None
        truth = self.evaluator.truth(meaning.sentence())
        # Readers differ on whether the two ends of a chain may be one object.
        if truth and len(meaning.relations) == 2:
            chains = product(*map(self.matches, meaning.phrases))
            return any(self.holds(meaning.relations, chain) for chain in chains) or None
        return truth

    def referents(self, meaning: Meaning) -> list[int] | None:
        """The objects that the subject can be, or None if any object is in doubt."""
        return (
            None if self._lacks_its_rival(meaning) else self.evaluator.members(meaning.subjects())
        )

    def holds(self, relations: Sequence[Relation], objects: Sequence[Entity]) -> bool:
        """Whether the relations clearly hold of these objects, in the order of the noun phrases."""
        if len(objects) == 2:
            return objects[0] is not objects[1] and bool(self._related(relations[0], *objects))
        if len(set(objects)) < len(objects):
            return False
        if len(objects) > len(relations) + 1:
            return bool(_compare_distances(relations[0], *objects))
        return all(map(self._related, relations, objects, objects[1:]))

    def _lacks_its_rival(self, meaning: Meaning) -> bool:
        """The definite article presupposes exactly one."""
        return meaning.is_three_place and len(self.matches(meaning.phrases[2])) != 1

    def _overlap(self, one: Entity, other: Entity) -> float:
        pair = frozenset((one, other))
        if pair not in self._overlaps:
            self._overlaps[pair] = overlap(one, other)
        return self._overlaps[pair]

    def _related(self, relation: Relation, subject: Entity, reference: Entity) -> Truth:
        family, quantity = relation.family, relation.quantity
        ours, theirs = getattr(subject, quantity), getattr(reference, quantity)
        if family == "same":
            return bool(ours == theirs) == (relation.sign > 0)
        lead = (ours - theirs) * relation.sign
        if family == "directions":
            aside = subject.y - reference.y if quantity == "x" else subject.x - reference.x
            return _beyond(lead, AXIS_MARGIN, comparable=lead > abs(aside))
        if family == "size":
            return _beyond(lead, AREA_MARGIN, comparable=subject.shape == reference.shape)
        if family == "shade":
            return _beyond(lead, SHADE_MARGIN, comparable=subject.color == reference.color)
        share = self._overlap(subject, reference)
        if share == 0:
            return False
        return bool(lead > 0) if share > OVERLAP_MARGIN else None


def _precedes(relation: Relation, subject: Entity, other: Entity) -> Truth:
    family, quantity = relation.family, relation.quantity
    lead = (getattr(subject, quantity) - getattr(other, quantity)) * relation.sign
    unlike = (family == "size" and subject.shape != other.shape) or (
        family == "shade" and subject.color != other.color
    )
    return _beyond(lead, _ORDER_MARGINS[family] * (_UNLIKE_FACTOR if unlike else 1))


def _compare_distances(
    relation: Relation, subject: Entity, landmark: Entity, rival: Entity
) -> Truth:
    ours = math.hypot(subject.x - landmark.x, subject.y - landmark.y)
    theirs = math.hypot(rival.x - landmark.x, rival.y - landmark.y)
    lead = (ours - theirs) * relation.sign
    return _beyond(lead, DISTANCE_MARGIN)


def _beyond(lead: float, margin: float, *, comparable: bool = True) -> Truth:
    if lead > margin and comparable:
        return True
    return False if lead < -margin else None
