"""What a sentence means, and whether it is true, false or too close to call (None)."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from groundling.worlds.shapeworld.geometry import Entity, overlap
from groundling.worlds.shapeworld.vocabulary import Relation

# The margins of the data that the original ShapeWorld ships.
AXIS_MARGIN = 0.05
OVERLAP_MARGIN = 0.1
AREA_MARGIN = 0.005
SHADE_MARGIN = 0.2
DISTANCE_MARGIN = 0.15


class Phrase(NamedTuple):
    """A noun phrase. `negated` applies to the colour."""

    color: str | None
    shape: str | None
    negated: bool = False


class Meaning(NamedTuple):
    """Noun phrases, subject first, with a relation between neighbours or one over all three."""

    phrases: tuple[Phrase, ...]
    relations: tuple[Relation, ...] = ()


class World:
    """The objects of one scene. What has been worked out about them is remembered."""

    def __init__(self, entities: Sequence[Entity]) -> None:
        self.entities = entities
        self._matches: dict[Phrase, list[Entity]] = {}
        self._overlaps: dict[frozenset[Entity], float] = {}

    def matches(self, phrase: Phrase) -> list[Entity]:
        if phrase not in self._matches:
            color, shape, negated = phrase
            self._matches[phrase] = [
                entity
                for entity in self.entities
                if (shape is None or entity.shape == shape)
                and (color is None or (entity.color == color) != negated)
            ]
        return self._matches[phrase]

    def truth(self, meaning: Meaning) -> bool | None:
        if _is_three_place(meaning) and len(self.matches(meaning.phrases[2])) != 1:
            return None  # "the" presupposes exactly one
        verdict: bool | None = False
        for _, holds in self._bindings(meaning):
            if holds:
                return True
            if holds is None:
                verdict = None
        return verdict

    def referents(self, meaning: Meaning) -> list[Entity] | None:
        """The objects that the subject can be, or None if any object is in doubt."""
        if _is_three_place(meaning) and len(self.matches(meaning.phrases[2])) != 1:
            return None
        bindings = list(self._bindings(meaning))
        found = {subject for subject, holds in bindings if holds}
        if any(holds is None and subject not in found for subject, holds in bindings):
            return None
        return [entity for entity in self.entities if entity in found]

    def holds(self, relations: Sequence[Relation], objects: Sequence[Entity]) -> bool | None:
        """Whether the relations hold of these objects, in the order of the noun phrases."""
        if not relations:
            return True
        if len(objects) == 2:
            return self._related(relations[0], objects[0], objects[1])
        subject, middle, last = objects
        if len(relations) == 1:
            return _compare_distances(relations[0], subject, middle, last)
        first = self._related(relations[0], subject, middle)
        second = first is not False and self._related(relations[1], middle, last)
        if second is False:
            return False
        # Readers differ on whether the two ends of a chain may be one object.
        return True if first and second and subject is not last else None

    def _overlap(self, one: Entity, other: Entity) -> float:
        pair = frozenset((one, other))
        if pair not in self._overlaps:
            self._overlaps[pair] = overlap(one, other)
        return self._overlaps[pair]

    def _bindings(self, meaning: Meaning) -> Iterator[tuple[Entity, bool | None]]:
        for objects in product(*map(self.matches, meaning.phrases)):
            yield objects[0], self.holds(meaning.relations, objects)

    def _related(self, relation: Relation, subject: Entity, reference: Entity) -> bool | None:
        if subject is reference:
            return False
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


def _is_three_place(meaning: Meaning) -> bool:
    return len(meaning.phrases) == 3 and len(meaning.relations) == 1


def _compare_distances(
    relation: Relation, subject: Entity, landmark: Entity, rival: Entity
) -> bool | None:
    if subject is landmark or subject is rival or landmark is rival:
        return False
    ours = math.hypot(subject.x - landmark.x, subject.y - landmark.y)
    theirs = math.hypot(rival.x - landmark.x, rival.y - landmark.y)
    lead = (ours - theirs) * relation.sign
    return _beyond(lead, DISTANCE_MARGIN)


def _beyond(lead: float, margin: float, *, comparable: bool = True) -> bool | None:
    if lead > margin and comparable:
        return True
    return False if lead < -margin else None
