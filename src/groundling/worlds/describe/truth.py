"""Named boxes as facts for `logic`. What the names and boxes leave open is undecided (None)."""

import math
from collections.abc import Sequence

from groundling.data.schema import Box, Scene
from groundling.logic.evaluation import Evaluator, SymbolicScene, Truth
from groundling.worlds.describe.lexicon import Lexicon
from groundling.worlds.describe.meaning import Claim, NounPhrase, named

MARGIN_WIDTHS = 0.5
NEAR_WIDTHS = 2.0
AREA_RATIO = 1.2
_AXES = {"left": (0, -1), "right": (0, 1), "above": (1, -1), "below": (1, 1)}
_AXES |= dict(zip(("leftmost", "rightmost", "uppermost", "lowermost"), _AXES.values(), strict=True))


class SceneTruth(SymbolicScene):
    """One scene. A name of None is a box that could be anything."""

    def __init__(self, scene: Scene, names: Sequence[NounPhrase | None], lexicon: Lexicon) -> None:
        self.names = names
        self.lexicon = lexicon
        self.parents = scene.parents or [None] * len(names)
        self.knows_parents = scene.parents is not None
        self.evaluator = Evaluator(self)
        self._boxes = scene.boxes or ()
        self._referents: dict[Claim, list[int] | None] = {}
        self._neighbours: dict[tuple[str, int], list[int]] = {}

    def has(self, name: str, thing: int) -> Truth:
        own = self.names[thing]
        return None if own is None else self.lexicon.has(name, own)

    def related(self, relation: str, thing: int, other: int) -> Truth:
        """By box centres, in units of the two boxes' mean width; sizes by area."""
        first, second = self._boxes[thing], self._boxes[other]
        if relation in ("smallest", "biggest"):
            lead = math.log(_area(first) / _area(second), AREA_RATIO)
            return None if abs(lead) < 1 else (lead > 0) == (relation == "biggest")
        offset, width = _offset(first, second), _mean_width(first, second)
        if relation == "near":
            return math.hypot(*offset) <= NEAR_WIDTHS * width
        axis, sign = _AXES[relation]
        return None if abs(offset[axis]) < MARGIN_WIDTHS * width else offset[axis] * sign > 0

    def compared(self, relation: str, thing: int, landmark: int, rival: int) -> Truth:
        first, origin, second = self._boxes[thing], self._boxes[landmark], self._boxes[rival]
        lead = math.hypot(*_offset(first, origin)) - math.hypot(*_offset(second, origin))
        if abs(lead) < MARGIN_WIDTHS * _mean_width(first, second):
            return None
        return (lead > 0) == (relation == "farthest")

    def value(self, attribute: str, thing: int) -> str | None:
        """The thing's "noun", or its "attribute" if it has just one."""
        own = self.names[thing]
        if own is None or attribute == "noun":
            return own and own.noun
        return own.attributes[0] if len(own.attributes) == 1 else None

    def fitting(self, phrase: NounPhrase) -> list[int]:
        """The regions that the phrase surely fits."""
        return self.evaluator.sure_members(named(phrase))

    def neighbours(self, region: int, relation: str) -> list[int]:
        """The other regions to which `region` surely bears `relation`."""
        if (relation, region) not in self._neighbours:
            others = (other for other in range(len(self.names)) if other != region)
            found = [other for other in others if self.related(relation, region, other)]
            self._neighbours[relation, region] = found
        return self._neighbours[relation, region]

    def referents(self, claim: Claim) -> list[int] | None:
        """None if any region is in doubt."""
        if claim not in self._referents:
            self._referents[claim] = self.evaluator.members(claim.subjects())
        return self._referents[claim]

    def relation_decides(self, claim: Claim) -> bool:
        """Whether two or more things fit the subject, and the relation rules some of them out."""
        subjects = self.fitting(claim.subject)
        return len(subjects) > 1 and self.referents(claim) != subjects


def _offset(first: Box, second: Box) -> tuple[float, float]:
    rightwards = (first[0] + first[2] - second[0] - second[2]) / 2
    return rightwards, (first[1] + first[3] - second[1] - second[3]) / 2


def _mean_width(first: Box, second: Box) -> float:
    return (first[2] - first[0] + second[2] - second[0]) / 2


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
