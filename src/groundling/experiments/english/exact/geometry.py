"""Geometry as people mean it: true or false where reasonable readings agree, and else undecided.

Each function gives its margins. Lengths are in units of the square root of the picture's area,
and places are fractions of its width and height.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import hypot, sqrt
from typing import NamedTuple

from groundling.logic.evaluation import SymbolicScene, Truth

X, Y = 0, 1


class Rect(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    def centre(self, axis: int) -> float:
        return (self[axis] + self[axis + 2]) / 2

    def extent(self, axis: int) -> float:
        return self[axis + 2] - self[axis]

    @property
    def area(self) -> float:
        return (self.x1 - self.x0) * (self.y1 - self.y0)


def frame_of(size: tuple[int, int]) -> Rect:
    unit = sqrt(size[0] * size[1])
    return Rect(0, 0, size[0] / unit, size[1] / unit)


def gap(one: Rect, other: Rect) -> float:
    across = max(one.x0 - other.x1, other.x0 - one.x1, 0)
    return hypot(across, max(one.y0 - other.y1, other.y0 - one.y1, 0))


def _common(one: Rect, other: Rect, axis: int) -> float:
    return max(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]), 0)


def _share(one: Rect, other: Rect) -> float:
    """How much of the smaller box lies in the other."""
    return _common(one, other, X) * _common(one, other, Y) / min(one.area, other.area)


def _offset(one: Rect, other: Rect, axis: int) -> float:
    return other.centre(axis) - one.centre(axis)


def _decide(surely: bool, surely_not: bool) -> Truth:
    return True if surely else False if surely_not else None


def _before(axis: int, one: Rect, other: Rect, frame: Rect) -> Truth:
    """Wholly before, and within 45 degrees however the picture is stretched. Or else 0.03 past."""
    along, across = _offset(one, other, axis), abs(_offset(one, other, 1 - axis))
    stretch = max(frame.extent(axis) / frame.extent(1 - axis), 1)
    clear = other[axis] - one[axis + 2] >= 0.01 and along >= across * stretch
    return _decide(clear, along <= -0.03 and gap(one, other) > 0)


def _over(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Above, with half of the narrower box in line, and at most 0.2 away."""
    in_line = _common(one, other, X) >= min(one.extent(X), other.extent(X)) / 2
    above = _before(Y, one, other, frame)
    return _decide(bool(above) and in_line and gap(one, other) <= 0.2, above is False)


def _on(one: Rect, other: Rect, frame: Rect) -> Truth:
    """The smaller, standing in the top 40% of the other and rising over it. Or else 0.04 apart."""
    stands = other.y0 < one.y1 <= other.y0 + 0.4 * other.extent(Y) and one.y0 < other.y0
    fits = other.x0 <= one.x0 and one.x1 <= other.x1 and one.area < other.area
    return _decide(stands and fits, gap(one, other) >= 0.04)


def _inside(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Wholly within, and at most 40% of the area. Or else 0.03 apart."""
    return _decide(
        _share(one, other) > 0.999 and one.area <= 0.4 * other.area, gap(one, other) >= 0.03
    )


def _part_of(one: Rect, other: Rect, frame: Rect) -> Truth:
    """90% within, and at most 30% of the area. Or else 0.03 apart."""
    return _decide(
        _share(one, other) >= 0.9 and one.area <= 0.3 * other.area, gap(one, other) >= 0.03
    )


def _touches(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Sharing something, but at most 15% of the smaller. Or else 0.04 apart."""
    return _decide(0 < _share(one, other) <= 0.15, gap(one, other) >= 0.04)


def _overlaps(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Sharing 20% to 80% of the smaller. Or else 0.02 apart."""
    return _decide(0.2 <= _share(one, other) <= 0.8, gap(one, other) >= 0.02)


def _near(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Apart by at most 0.04 and half the shortest side. Or else by 0.35, and twice the longest."""
    sides = [box.extent(axis) for box in (one, other) for axis in (X, Y)]
    apart = gap(one, other)
    return _decide(0 < apart <= min(0.04, min(sides) / 2), apart >= max(0.35, 2 * max(sides)))


def _beside(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Near, with half of the shorter box level with the other."""
    near = _near(one, other, frame)
    level = _common(one, other, Y) >= min(one.extent(Y), other.extent(Y)) / 2
    return _decide(bool(near) and level, near is False)


def _far(one: Rect, other: Rect, frame: Rect) -> Truth:
    """Apart by 0.55. Or else near."""
    return _decide(gap(one, other) >= 0.55, bool(_near(one, other, frame)))


Relation = Callable[[Rect, Rect, Rect], Truth]


def _converse(relation: Relation) -> Relation:
    return lambda one, other, frame: relation(other, one, frame)


def _order(ahead: Callable[[Rect, Rect, Rect], bool]) -> Relation:
    return lambda one, other, frame: _decide(ahead(one, other, frame), ahead(other, one, frame))


def _earlier(axis: int, one: Rect, other: Rect, frame: Rect) -> bool:
    """Both edges are ahead by 0.03."""
    return min(other[axis] - one[axis], other[axis + 2] - one[axis + 2]) >= 0.03


def _larger(one: Rect, other: Rect, frame: Rect) -> bool:
    """1.4 times the area, and both sides longer."""
    return one.area >= 1.4 * other.area and all(one.extent(k) > other.extent(k) for k in (X, Y))


def _longer(axis: int, one: Rect, other: Rect, frame: Rect) -> bool:
    return one.extent(axis) >= 1.25 * other.extent(axis)


def _closer(one: Rect, landmark: Rect, rival: Rect, frame: Rect) -> bool:
    """By a fifth and 0.02: between edges, between centres, and in a picture made square."""

    def distances(box: Rect) -> tuple[float, float, float]:
        across, down = _offset(box, landmark, X), _offset(box, landmark, Y)
        return gap(box, landmark), hypot(across, down), hypot(across / frame.x1, down / frame.y1)

    pairs = zip(distances(one), distances(rival), strict=True)
    return all(1.2 * own + 0.02 <= others for own, others in pairs)


def _more_central(one: Rect, other: Rect, frame: Rect) -> bool:
    x, y = frame.centre(X), frame.centre(Y)
    return _closer(one, Rect(x, y, x, y), other, frame)


def _nearest(one: Rect, landmark: Rect, rival: Rect, frame: Rect) -> Truth:
    return _decide(_closer(one, landmark, rival, frame), _closer(rival, landmark, one, frame))


def between(one: Rect, first: Rect, second: Rect, frame: Rect) -> Truth:
    """The middle half of the line between their centres passes through the box, and it touches
    neither. Or else it lies 10% beyond an end, along that line and along the line's main axis.
    """
    line = [_offset(first, second, axis) for axis in (X, Y)]
    own = [_offset(first, one, axis) for axis in (X, Y)]
    if gap(first, second) == 0:
        return None
    along = (own[X] * line[X] + own[Y] * line[Y]) / (line[X] ** 2 + line[Y] ** 2)
    on_line = all(abs(own[k] - along * line[k]) <= one.extent(k) / 2 for k in (X, Y))
    clear = gap(one, first) > 0 and gap(one, second) > 0
    main = X if abs(line[X]) >= abs(line[Y]) else Y
    beyond = min(abs(along - 0.5), abs(own[main] / line[main] - 0.5)) >= 0.6
    return _decide(0.25 <= along <= 0.75 and on_line and clear, beyond)


ORDERS: dict[str, Relation] = {
    "leftmost": _order(partial(_earlier, X)),
    "rightmost": _converse(_order(partial(_earlier, X))),
    "highest": _order(partial(_earlier, Y)),
    "lowest": _converse(_order(partial(_earlier, Y))),
    "largest": _order(_larger),
    "smallest": _converse(_order(_larger)),
    "tallest": _order(partial(_longer, Y)),
    "widest": _order(partial(_longer, X)),
    "narrowest": _converse(_order(partial(_longer, X))),
    "central": _order(_more_central),
}
LANDMARK_ORDERS: dict[str, Callable[[Rect, Rect, Rect, Rect], Truth]] = {
    "nearest": _nearest,
    "farthest": lambda one, landmark, rival, frame: _nearest(rival, landmark, one, frame),
}
RELATIONS: dict[str, Relation] = {
    "left": partial(_before, X),
    "right": _converse(partial(_before, X)),
    "above": partial(_before, Y),
    "below": _converse(partial(_before, Y)),
    "over": _over,
    "under": _converse(_over),
    "on": _on,
    "carries": _converse(_on),
    "inside": _inside,
    "contains": _converse(_inside),
    "part_of": _part_of,
    "has": _converse(_part_of),
    "wears": _converse(_part_of),
    "touches": _touches,
    "overlaps": _overlaps,
    "near": _near,
    "beside": _beside,
    "far": _far,
    "bigger": ORDERS["largest"],
    "smaller": ORDERS["smallest"],
}

Border = tuple[int, bool]
"""An axis, and whether the border is at its far end."""
LEFT, RIGHT, TOP, BOTTOM = (X, False), (X, True), (Y, False), (Y, True)


def _span(border: Border, box: Rect, frame: Rect) -> tuple[float, float]:
    """How far the box's two edges are from a border."""
    axis, is_far = border
    low, high = box[axis] / frame.extent(axis), box[axis + 2] / frame.extent(axis)
    return (1 - high, 1 - low) if is_far else (low, high)


def _side(border: Border, box: Rect, frame: Rect) -> Truth:
    """Wholly in that half, with its centre in the outer 30%. Or else wholly in the other half."""
    near, far = _span(border, box, frame)
    return _decide(far <= 0.5 and near + far <= 0.6, near >= 0.5)


def _edge(borders: Sequence[Border], box: Rect, frame: Rect) -> Truth:
    """On the border, to 0.2%. Or else 15% away."""
    least = min(_span(border, box, frame)[0] for border in borders)
    return _decide(least <= 0.002, least >= 0.15)


def _corner(borders: Sequence[Border], box: Rect, frame: Rect) -> Truth:
    """Within 3% of both borders and reaching at most 30%. Or else 35% from one of them."""
    spans = [_span(border, box, frame) for border in borders]
    tucked = all(near <= 0.03 and far <= 0.3 for near, far in spans)
    return _decide(tucked, any(near >= 0.35 for near, _ in spans))


def _quadrant_corner(borders: Sequence[Border], box: Rect, frame: Rect) -> Truth:
    """As a corner, but "the lower left" is denied only of a box outside that quarter."""
    outside = any(_side(border, box, frame) is False for border in borders)
    return _decide(bool(_corner(borders, box, frame)), outside)


def _any_corner(box: Rect, frame: Rect) -> Truth:
    truths = [_corner(borders, box, frame) for borders in CORNERS.values()]
    return _decide(True in truths, None not in truths)


def _middle(box: Rect, frame: Rect) -> Truth:
    """Its centre within 4% of the picture's. Or else 25% to one side, and wholly 10% off."""
    across, down = (abs(_offset(box, frame, axis)) / frame.extent(axis) for axis in (X, Y))
    aside = across >= 0.25 and across - box.extent(X) / frame.x1 / 2 >= 0.1
    return _decide(max(across, down) <= 0.04, aside)


def _large(box: Rect, frame: Rect) -> Truth:
    """4% of the picture. Or else at most 1%."""
    return _decide(box.area >= 0.04, box.area <= 0.01)


CORNERS = {
    "top_left": (TOP, LEFT),
    "top_right": (TOP, RIGHT),
    "bottom_left": (BOTTOM, LEFT),
    "bottom_right": (BOTTOM, RIGHT),
}
PROPERTIES: dict[str, Callable[[Rect, Rect], Truth]] = {
    "left_side": partial(_side, LEFT),
    "right_side": partial(_side, RIGHT),
    "top": partial(_side, TOP),
    "bottom": partial(_side, BOTTOM),
    "edge": partial(_edge, (LEFT, RIGHT, TOP, BOTTOM)),
    "left_edge": partial(_edge, (LEFT,)),
    "bottom_edge": partial(_edge, (BOTTOM,)),
    "corner": _any_corner,
    "middle": _middle,
    "large": _large,
    **{name: partial(_quadrant_corner, borders) for name, borders in CORNERS.items()},
}


class Layout(SymbolicScene):
    """Boxes and their classes, for the logic's evaluator."""

    def __init__(self, frame: Rect, boxes: Sequence[Rect], classes: Sequence[str]) -> None:
        self.frame, self.boxes, self.classes = frame, boxes, classes
        self.parents = [None] * len(boxes)

    def has(self, name: str, thing: int) -> Truth:
        if name in PROPERTIES:
            return PROPERTIES[name](self.boxes[thing], self.frame)
        return self.classes[thing] == name

    def related(self, relation: str, thing: int, other: int) -> Truth:
        test = RELATIONS.get(relation) or ORDERS[relation]
        return test(self.boxes[thing], self.boxes[other], self.frame)

    def compared(self, relation: str, thing: int, landmark: int, rival: int) -> Truth:
        test = between if relation == "between" else LANDMARK_ORDERS[relation]
        return test(self.boxes[thing], self.boxes[landmark], self.boxes[rival], self.frame)
