"""What is true of one scene, what is false, and what its names and boxes leave undecided."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

from groundling.data.schema import Box
from groundling.worlds.describe.lexicon import Lexicon
from groundling.worlds.describe.meaning import Claim, NounPhrase, Relation

MARGIN_WIDTHS = 0.5
NEAR_WIDTHS = 2.0


def holds(relation: Relation, first: Box, second: Box) -> bool | None:
    """By box centres, in units of the two boxes' mean width. None within the margin."""
    width = (first[2] - first[0] + second[2] - second[0]) / 2
    rightwards = (first[0] + first[2] - second[0] - second[2]) / 2
    downwards = (first[1] + first[3] - second[1] - second[3]) / 2
    if relation == "near":
        return math.hypot(rightwards, downwards) <= NEAR_WIDTHS * width
    lead = {"left": -rightwards, "right": rightwards, "above": -downwards, "below": downwards}
    return None if abs(lead[relation]) < MARGIN_WIDTHS * width else lead[relation] > 0


class Regions(NamedTuple):
    """The regions that surely qualify, and those that may, which include them."""

    sure: frozenset[int]
    possible: frozenset[int]

    @classmethod
    def where(cls, verdicts: Sequence[bool | None]) -> "Regions":
        return cls(
            frozenset(region for region, verdict in enumerate(verdicts) if verdict),
            frozenset(region for region, verdict in enumerate(verdicts) if verdict is not False),
        )

    @property
    def decided(self) -> bool:
        return self.sure == self.possible


class SceneTruth:
    """Claims evaluated on one scene. A name of None is a box that could be anything."""

    def __init__(
        self, boxes: Sequence[Box], names: Sequence[NounPhrase | None], lexicon: Lexicon
    ) -> None:
        self.names = names
        self.lexicon = lexicon
        self._boxes = boxes
        self._fitting: dict[NounPhrase, Regions] = {}
        self._related: dict[Relation, dict[int, Regions]] = {r: {} for r in get_args(Relation)}

    def fitting(self, phrase: NounPhrase) -> Regions:
        if phrase not in self._fitting:
            self._fitting[phrase] = Regions.where(
                [None if name is None else self.lexicon.fits(phrase, name) for name in self.names]
            )
        return self._fitting[phrase]

    def related(self, region: int, relation: Relation) -> Regions:
        """The other regions to which `region` bears `relation`."""
        known = self._related[relation]
        if region not in known:
            known[region] = Regions.where(
                [
                    other != region and holds(relation, self._boxes[region], box)
                    for other, box in enumerate(self._boxes)
                ]
            )
        return known[region]

    def referents(self, claim: Claim) -> Regions:
        subjects = self.fitting(claim.subject)
        if claim.relation is None or claim.object is None:
            return subjects
        objects = self.fitting(claim.object)
        sure, possible = [], []
        for region in subjects.possible:
            related = self.related(region, claim.relation)
            if not related.possible.isdisjoint(objects.possible):
                possible.append(region)
                if region in subjects.sure and not related.sure.isdisjoint(objects.sure):
                    sure.append(region)
        return Regions(frozenset(sure), frozenset(possible))

    def relation_decides(self, claim: Claim) -> bool:
        """Whether two or more things fit the subject, and the relation rules some of them out."""
        subjects = self.fitting(claim.subject).sure
        return len(subjects) > 1 and self.referents(claim).sure != subjects
