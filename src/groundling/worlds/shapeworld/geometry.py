"""Shapes in the unit square, with y downwards: their outlines, boxes, areas and overlaps."""

import cmath
import math
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.complex128]
"""x + iy, so that a rotation is one product."""

_GOLDEN = (math.sqrt(5) - 1) / 2
_SHOULDER = 2 * _GOLDEN - 1
_ARM = 1 / 3
_CIRCLE = [cmath.rect(1, math.tau * step / 16) for step in range(16)]
_CORNERS = [1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]
# Convex hulls in units of half the width and half the height. A point faces +y.
_HULLS: dict[str, list[complex]] = {
    "square": _CORNERS,
    "rectangle": _CORNERS,
    "triangle": [1j, -1 - 1j, 1 - 1j],
    "pentagon": [1j, -1 + _SHOULDER * 1j, -_GOLDEN - 1j, _GOLDEN - 1j, 1 + _SHOULDER * 1j],
    "cross": [complex(1, side) * 1j**turn for turn in range(4) for side in (-_ARM, _ARM)],
    "circle": _CIRCLE,
    "semicircle": [complex(point.real, 2 * point.imag - 1) for point in _CIRCLE[:9]],
    "ellipse": _CIRCLE,
}
# The share of its unrotated box that each shape fills.
_FILL = {
    "square": 1.0,
    "rectangle": 1.0,
    "triangle": 0.5,
    "pentagon": (5 - math.sqrt(5)) / 4,
    "cross": 5 / 9,
    "circle": math.pi / 4,
    "semicircle": math.pi / 4,
    "ellipse": math.pi / 4,
}
HEIGHT_OVER_WIDTH = {
    "square": 1.0,
    "triangle": math.sqrt(3) / 2,
    "pentagon": math.cos(math.pi / 10),
    "cross": 1.0,
    "circle": 1.0,
    "semicircle": 0.5,
}
"""Shapes that are not listed are elongated by a random amount."""


@dataclass(slots=True, eq=False)
class Entity:
    """One object. `width` and `height` are taken before the `rotation`, which is in turns."""

    shape: str
    color: str
    shade: float
    rgb: tuple[float, ...]
    width: float
    height: float
    rotation: float
    x: float = 0.0
    y: float = 0.0
    layer: int = 0
    """Higher is on top."""
    area: float = field(init=False)
    _turn: complex = field(init=False)
    _reach: tuple[float, float, float, float] = field(init=False)

    def __post_init__(self) -> None:
        self.area = _FILL[self.shape] * self.width * self.height
        self._turn = turn = cmath.rect(1, math.tau * self.rotation)
        across, down = turn * self.width / 2, turn * 1j * self.height / 2
        hull = [point.real * across + point.imag * down for point in _HULLS[self.shape]]
        xs, ys = [point.real for point in hull], [point.imag for point in hull]
        self._reach = min(xs), min(ys), max(xs), max(ys)

    @property
    def box(self) -> tuple[float, float, float, float]:
        left, top, right, bottom = self._reach
        return self.x + left, self.y + top, self.x + right, self.y + bottom

    def distance(self, points: Points) -> NDArray[np.float64]:
        """How far each point lies outside the shape: at most 0 inside, and exact near an edge."""
        local = (points - complex(self.x, self.y)) * self._turn.conjugate()
        return _distance(self.shape, local, self.width / 2, self.height / 2)

    def interior(self) -> Points:
        """Points spread evenly over the shape."""
        unit = _unit_interior(self.shape)
        across, down = self._turn * self.width / 2, self._turn * 1j * self.height / 2
        return unit.real * across + unit.imag * down + complex(self.x, self.y)


class Frame(NamedTuple):
    """An upright square outline, which holds the objects inside it."""

    x: float
    y: float
    side: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        half = self.side / 2
        return self.x - half, self.y - half, self.x + half, self.y + half

    def surrounds(self, entity: Entity) -> bool:
        return max(abs(entity.x - self.x), abs(entity.y - self.y)) < self.side / 2


def overlap(one: Entity, other: Entity) -> float:
    """The area that two objects share, as a fraction of the larger. It is a close estimate."""
    left, top, right, bottom = one.box
    other_left, other_top, other_right, other_bottom = other.box
    if left >= other_right or other_left >= right or top >= other_bottom or other_top >= bottom:
        return 0.0
    small, large = (one, other) if one.area <= other.area else (other, one)
    points = small.interior()
    inside = int(np.count_nonzero(large.distance(points) <= 0))
    return inside / len(points) * small.area / large.area


def share_off_canvas(entity: Entity) -> float:
    left, top, right, bottom = entity.box
    if left >= 0 and top >= 0 and right <= 1 and bottom <= 1:
        return 0.0
    points = entity.interior() - (0.5 + 0.5j)
    outside = np.maximum(np.abs(points.real), np.abs(points.imag)) > 0.5
    return int(np.count_nonzero(outside)) / len(points)


def _distance(
    shape: str, local: Points, half_width: float, half_height: float
) -> NDArray[np.float64]:
    x, y = np.abs(local.real), local.imag
    distance: NDArray[np.float64]
    if shape in ("square", "rectangle"):
        distance = np.maximum(x - half_width, np.abs(y) - half_height)
    elif shape == "cross":
        y = np.abs(y)
        distance = np.maximum(np.maximum(x, y) - half_width, np.minimum(x, y) - half_width * _ARM)
    elif shape in ("circle", "ellipse"):
        radii = np.hypot(x / half_width, y / half_height)
        distance = np.abs(local) * (1 - 1 / (radii + 1e-12)) - 1e-12
    elif shape == "semicircle":
        distance = np.maximum(np.abs(local + half_height * 1j) - half_width, -half_height - y)
    else:
        distance = -half_height - y
        hull = [complex(p.real * half_width, p.imag * half_height) for p in _HULLS[shape]]
        # The polygon is symmetric, so the sloping edges of one side serve for both.
        for upper, lower in pairwise(hull[: len(hull) // 2 + 1]):
            edge = (lower - upper) / abs(lower - upper)
            beyond = -edge.imag * (x + upper.real) - edge.real * (y - upper.imag)
            distance = np.maximum(distance, beyond)
    return distance


@cache
def _unit_interior(shape: str) -> Points:
    # A Fibonacci lattice has no rows, which would cross a straight edge all at once.
    steps = np.arange(233) + 0.5
    points: Points = (2 * steps / len(steps) - 1) + 1j * (2 * (steps * _GOLDEN % 1) - 1)
    half_height = HEIGHT_OVER_WIDTH.get(shape, 1.0)
    local = points.real + 1j * half_height * points.imag
    inside: Points = points[_distance(shape, local, 1.0, half_height) <= 0]
    return inside
