"""Random boxes, placed so that a meaning's geometry often holds and is seldom borderline.

Nothing here decides an answer: that is the evaluator's job, on the finished layout.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import exp, log
from random import Random

from groundling.experiments.english.exact import geometry
from groundling.experiments.english.exact.geometry import Layout, Rect, X, Y, gap
from groundling.experiments.english.exact.meanings import SLOTS, Meaning
from groundling.logic import formulas as f

MOST_BOXES = 14
OTHER = "other"
"""The class of boxes that the question does not name."""

_HELD = {"on": "on", "inside": "inside", "part_of": "has"}
_HOLDING = {"carries": "on", "contains": "inside", "has": "has", "wears": "wears"}
_ABOUT_SIZE = {
    "large",
    "largest",
    "smallest",
    "tallest",
    "widest",
    "narrowest",
    "bigger",
    "smaller",
}
_TRIES = 20


@dataclass(frozen=True)
class Plan:
    """What a meaning needs of a layout."""

    counts: Mapping[str, tuple[int, ...]]
    """For each class in the order of placing, numbers of boxes to choose from."""
    facts: tuple[str, ...]
    """The places, relations and orders that it mentions."""
    holder: str | None
    """The class that others are on, in or part of."""
    holding: str | None
    """How: on, inside, has or wears."""


@cache
def plan_of(meaning: Meaning) -> Plan:
    parts = f.subformulas(meaning.formula)
    facts = [name for part in parts if (name := _name(part)) and name not in SLOTS]
    holder = holding = None
    for part in parts:
        if isinstance(part, f.Related) and part.relation in _HELD | _HOLDING:
            holding, (named, *_) = (_HELD | _HOLDING)[part.relation], _classes(part.things)
            holder = named if part.relation in _HELD else "B" if named == "A" else "A"
    classes = sorted(_classes(meaning.formula), key=lambda one: (one == holder, one), reverse=True)
    counts = {one: _counts(one, meaning, holder, bool(facts)) for one in classes}
    return Plan(counts, tuple(dict.fromkeys(facts)), holder, holding)


def _name(part: f.Formula) -> str | None:
    return getattr(part, "name", getattr(part, "relation", getattr(part, "order", None)))


def _classes(formula: f.Formula) -> list[str]:
    names = map(_name, f.subformulas(formula))
    return list(dict.fromkeys(name for name in names if name and name in SLOTS))


def _counts(name: str, meaning: Meaning, holder: str | None, placed: bool) -> tuple[int, ...]:
    for condition in meaning.conditions:
        match condition:
            case f.Quantified(f.Quantifier(f.AS_MANY, number), f.Is(own)) if own == name:
                return (number,)
    if not placed:
        return (0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, *range(6, 14))
    if name == "A" or holder not in (None, name):
        return (0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6)
    return (0, 1, 1, 2, 2, 2, 3, 3)


def draw_layout(plan: Plan, frame: Rect, random: Random, without: str | None = None) -> Layout:
    """The boxes come in a random order. The class `without` gets none."""
    placer = _Placer(plan, frame, random)
    for name, counts in plan.counts.items():
        for _ in range(0 if name == without else random.choice(counts)):
            placer.add(name)
    others = (0, 1, 2, 2, 3, 3, 4, 5, 7) if plan.counts else range(MOST_BOXES + 1)
    for _ in range(random.choice(others)):
        placer.add(OTHER)
    random.shuffle(placer.placed)
    return Layout(frame, [box for _, box in placer.placed], [name for name, _ in placer.placed])


class _Placer:
    def __init__(self, plan: Plan, frame: Rect, random: Random) -> None:
        self._plan, self._frame, self._random = plan, frame, random
        self._keenness = random.choice((0.2, 0.5, 0.8, 1.0))
        self._turn = 0
        self.placed: list[tuple[str, Rect]] = []

    def add(self, name: str) -> None:
        """Other classes stand in the relation too, so that ignoring a noun gives a wrong answer."""
        if len(self.placed) == MOST_BOXES:
            return
        plan, random = self._plan, self._random
        named = [(own, box) for own, box in self.placed if own != OTHER]
        alone = len(plan.counts) == 1 and plan.holder is None
        anchors = [box for own, box in named if own != name or alone]
        if plan.holder is not None:
            anchors = [box for own, box in named if own == plan.holder != name]
        is_keen = plan.facts and random.random() < (0.4 if name == OTHER else self._keenness)
        fact = random.choice(plan.facts) if is_keen else None
        self._turn += bool(fact)
        anchor = anchors[self._turn % len(anchors)] if anchors else None
        may_overlap = name == OTHER and random.random() < 0.25
        rivals = [box for own, box in named if own == name]
        for attempt in range(2 * _TRIES):
            aim = fact if attempt < _TRIES else None
            box = self._propose(self._sized(name), aim, anchor, anchors)
            obstacles = (other for _, other in self.placed if not (aim and other is anchor))
            if (
                min(box.x0, box.y0, self._frame.x1 - box.x1, self._frame.y1 - box.y1) > -1e-9
                and (may_overlap or all(gap(box, other) > 0.005 for other in obstacles))
                and (name == OTHER or self._is_clear(box, anchors, rivals))
                and self._meets(aim, box, anchor)
            ):
                self.placed.append((name, box))
                return

    def _meets(self, fact: str | None, box: Rect, anchor: Rect | None) -> bool:
        if fact in geometry.PROPERTIES:
            return bool(geometry.PROPERTIES[fact](box, self._frame))
        if fact in geometry.RELATIONS and anchor is not None:
            return bool(self._relation(fact, box, anchor))
        return True

    def _relation(self, fact: str, box: Rect, anchor: Rect) -> bool | None:
        one, other = (anchor, box) if fact in _HOLDING else (box, anchor)
        return geometry.RELATIONS[fact](one, other, self._frame)

    def _is_clear(self, box: Rect, anchors: list[Rect], rivals: list[Rect]) -> bool:
        truths: list[bool | None] = []
        for fact in self._plan.facts:
            if fact in geometry.PROPERTIES:
                truths.append(geometry.PROPERTIES[fact](box, self._frame))
            elif fact in geometry.RELATIONS:
                truths += [self._relation(fact, box, anchor) for anchor in anchors]
            elif fact in geometry.ORDERS:
                truths += [geometry.ORDERS[fact](box, rival, self._frame) for rival in rivals]
            elif fact == "between" and len(anchors) == 2:
                truths.append(geometry.between(box, anchors[0], anchors[1], self._frame))
        return None not in truths

    def _sized(self, name: str) -> tuple[float, float]:
        plan, random = self._plan, self._random
        least, most = (0.04, 0.3) if _ABOUT_SIZE.intersection(plan.facts) else (0.05, 0.18)
        shape = random.uniform(-0.4, 0.4)
        if name == plan.holder:
            least, most = 0.14, 0.3
            shape += {"wears": -0.4, "on": 0.3}.get(plan.holding or "", 0)
        elif plan.holder is not None:
            least, most = 0.03, 0.08
        side = exp(random.uniform(log(least), log(most)))
        return side * exp(shape), side / exp(shape)

    def _propose(
        self, size: tuple[float, float], fact: str | None, anchor: Rect | None, anchors: list[Rect]
    ) -> Rect:
        random, uniform = self._random, self._random.uniform
        room = [self._frame.extent(axis) - size[axis] for axis in (X, Y)]
        low = [uniform(0, length) for length in room]
        if fact == "middle":
            low = [length / 2 + uniform(-0.03, 0.03) for length in room]
        elif fact is not None and (fact.endswith("edge") or fact in ("corner", *geometry.CORNERS)):
            is_edge = fact.endswith("edge")
            for axis in [random.choice((X, Y))] if is_edge else (X, Y):
                inset = 0 if is_edge else uniform(0, 0.02)
                low[axis] = random.choice((inset, room[axis] - inset))
        elif fact == "between" and len(anchors) >= 2:
            (first, second), along = random.sample(anchors, 2), uniform(0.3, 0.7)
            low = [
                first.centre(k) * along + second.centre(k) * (1 - along) - size[k] / 2
                for k in (X, Y)
            ]
        elif fact is not None and anchor is not None:
            low = self._by_anchor(size, fact, anchor) or low
        return Rect(low[X], low[Y], low[X] + size[X], low[Y] + size[Y])

    def _by_anchor(self, size: tuple[float, float], fact: str, anchor: Rect) -> list[float] | None:
        random, uniform = self._random, self._random.uniform
        low = [uniform(anchor[axis], anchor[axis + 2] - size[axis]) for axis in (X, Y)]
        if fact in ("on", "carries"):
            low[Y] = anchor.y0 - size[Y] * uniform(0.4, 0.97)
        elif fact == "wears" and random.random() < 0.6:
            low[Y] = anchor.y0 + size[Y] * uniform(-0.08, 0.2)
        elif fact not in _HELD | _HOLDING:
            axis = (
                X if fact == "beside" else Y if fact in ("over", "under") else random.randrange(2)
            )
            gaps = {
                "touches": uniform(-0.008, -0.003),
                "overlaps": -size[axis] * uniform(0.3, 0.7),
                **dict.fromkeys(("near", "beside"), uniform(0.008, 0.03)),
                **dict.fromkeys(("over", "under"), uniform(0.015, 0.15)),
            }
            if fact not in gaps:
                return None
            ends = anchor[axis] - size[axis] - gaps[fact], anchor[axis + 2] + gaps[fact]
            low[axis] = random.choice(ends)
        return low
