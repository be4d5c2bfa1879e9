"""What the words for places, relations and orders mean, as logits and keys on random boxes.

Boxes are [..., 4]: x0, y0, x1, y1 as fractions of a picture whose width is `aspect` heights.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

THREE_PLACE = ("between", "nearer-to-than-to", "nearer-to-than")


@dataclass(frozen=True)
class Boxes:
    corners: Values
    aspect: Values
    score: Values

    @cached_property
    def even(self) -> Values:
        """The corners in one unit across and down: the root of the picture's area."""
        stretch = np.sqrt(self.aspect)[..., None] ** np.array([1, -1, 1, -1])
        return np.asarray(self.corners * stretch)

    @property
    def centre(self) -> Values:
        return (self.even[..., :2] + self.even[..., 2:]) / 2

    @property
    def sides(self) -> Values:
        return self.even[..., 2:] - self.even[..., :2]

    @property
    def area(self) -> Values:
        return np.asarray(self.sides.prod(-1))


def random_boxes(random: np.random.Generator, count: int, each: int) -> Boxes:
    """[count, each]. Many lie close to the first of their row, where the meanings turn."""
    size = np.exp(random.uniform(np.log(0.015), np.log(0.8), (count, each, 1)))
    sides = (size * np.exp(random.normal(0, 0.35, (count, each, 2)))).clip(0.005, 1)
    start = random.uniform(-0.04, 1.04 - sides)
    reach = (sides + sides[:, :1]) / 2 * random.choice([0.3, 1.0, 1.5], (count, each, 1))
    beside = start[:, :1] + (sides[:, :1] - sides) / 2 + reach * random.uniform(-1, 1, sides.shape)
    start = np.where(random.random((count, each, 1)) < 0.6, beside, start)
    # A fifth stand on or hang from the first box.
    perched = start[:, :1, 1] - sides[..., 1] + random.normal(0, 0.02, (count, each))
    start[:, 1:, 1] = np.where(random.random((count, each)) < 0.2, perched, start[..., 1])[:, 1:]
    start = start.clip(0, 1 - sides)
    aspect = np.exp(random.uniform(-0.8, 0.9, (count, 1))).repeat(each, 1)
    return Boxes(np.concatenate([start, start + sides], -1), aspect, random.random((count, each)))


def places(boxes: Boxes) -> dict[str, Values]:
    x0, y0, x1, y1 = np.moveaxis(boxes.corners, -1, 0)
    x, y, shape = (x0 + x1) / 2, (y0 + y1) / 2, np.log(boxes.sides[..., 1] / boxes.sides[..., 0])
    margins = {"left": x0, "right": 1 - x1, "top": y0, "bottom": 1 - y1}
    depths = {"left": x, "right": 1 - x, "top": y, "bottom": 1 - y}
    logits = {side: 150 * (0.5 - depth) for side, depth in depths.items()}
    edges = {f"{side}-edge": 200 * (0.05 - margin) for side, margin in margins.items()}
    cornered = {
        side: _both(60 * (0.2 - margins[side]), 60 * (0.33 - depths[side])) for side in margins
    }
    pairs = [(up, across) for up in ("top", "bottom") for across in ("left", "right")]
    corners = {f"{up}-{side}-corner": _both(cornered[up], cornered[side]) for up, side in pairs}
    size = np.log(boxes.area)
    return {
        **logits,
        **{f"{up}-{side}": _both(logits[up], logits[side]) for up, side in pairs},
        **edges,
        **corners,
        "edge": _either(*edges.values()),
        "corner": _either(*corners.values()),
        "middle": 70 * (0.2 - np.maximum(abs(x - 0.5), abs(y - 0.5))),
        "front": 12 * (y1 - 0.7) + size + 3,
        "back": -12 * (y1 - 0.7) - size - 3,
        "large": 2 * (size - np.log(0.05)),
        "small": 2 * (np.log(0.05) - size),
        "tall": 8 * (shape - 0.2),
        "wide": 8 * (-shape - 0.2),
        "sure": 40 * (boxes.score - 0.7),
        "unsure": 40 * (0.7 - boxes.score),
    }


def relations(one: Boxes, other: Boxes) -> dict[str, Values]:
    """The logit that `one` stands in each relation to `other`."""
    across, down = np.moveaxis(other.centre - one.centre, -1, 0)
    shared = _shared(one, other)
    gap = np.linalg.norm(shared.clip(max=0), axis=-1)
    in_line = 15 * (shared[..., 0] / np.minimum(one.sides, other.sides)[..., 0] - 0.2)
    mine, theirs = _covered(one, other), _covered(other, one)
    lower = one.even[..., 3] - other.even[..., 3]
    wider, taller = np.moveaxis(np.log(one.sides / other.sides), -1, 0)
    within_reach = np.minimum(0.07 + 0.15 * (one.area**0.5 + other.area**0.5), 0.16)
    return {
        "left-of": 300 * across,
        "right-of": -300 * across,
        "above": 300 * down,
        "below": -300 * down,
        "straight-above": _both(300 * down, in_line),
        "straight-below": _both(-300 * down, in_line),
        "on": _either(_both(20 * (mine - 0.6), -8 * (wider + taller)), _resting(one, other)),
        "inside": 30 * (mine - 0.75),
        "contains": 30 * (theirs - 0.75),
        "has": _either(25 * (theirs - 0.35), _resting(other, one)),
        "belongs-to": _either(25 * (mine - 0.35), _resting(one, other)),
        "holds": _either(40 * (theirs - 0.1), 25 * (mine - 0.3), _resting(other, one)),
        "touching": 600 * (shared.min(-1) + 0.007),
        "overlapping": 1200 * (shared.min(-1) - 0.002),
        "near": 80 * (within_reach - gap),
        "far-from": 60 * (gap - within_reach),
        "in-front-of": 60 * lower,
        "behind": -60 * lower,
        "larger-than": 40 * (wider + taller),
        "smaller-than": -40 * (wider + taller),
        "taller-than": 60 * taller,
        "shorter-than": -60 * taller,
        "wider-than": 60 * wider,
        "narrower-than": -60 * wider,
    }


def three_place_relations(one: Boxes, other: Boxes, third: Boxes) -> dict[str, Values]:
    to_other, to_third = other.centre - one.centre, third.centre - one.centre
    near, far = (np.linalg.norm(way, axis=-1) + 1e-6 for way in (to_other, to_third))
    return {
        "between": -15 * ((to_other * to_third).sum(-1) / (near * far) + 0.3),
        "nearer-to-than-to": 200 * (far - near),
        "nearer-to-than": 200 * (np.linalg.norm(to_other - to_third, axis=-1) - near),
    }


def orders(boxes: Boxes, landmark: Boxes) -> dict[str, Values]:
    """Keys [row, box]: the highest comes first. The boxes of a row are ranked together."""
    x0, y0, x1, y1 = np.moveaxis(boxes.corners, -1, 0)
    x, y, size = (x0 + x1) / 2, (y0 + y1) / 2, np.log(boxes.area)
    width, height = np.moveaxis(np.log(boxes.sides), -1, 0)
    off_centre = np.hypot(x - 0.5, y - 0.5)
    off_the_rest = np.linalg.norm(boxes.centre - boxes.centre.mean(-2, keepdims=True), axis=-1)
    away = np.linalg.norm(boxes.centre - landmark.centre, axis=-1)
    # People who say "the left man" overlook a speck in the background.
    speck = np.minimum(size.max(-1, keepdims=True) - np.log(4), np.log(0.03)) - size
    speck = speck.clip(min=0) * (size.max(-1, keepdims=True) > np.log(0.04))
    middle = -off_the_rest - 0.5 * abs(x - 0.5)
    loose = {
        "left": -x,
        "right": x,
        "top": -y,
        "bottom": y,
        "middle": middle,
        "top-left": -x - y,
        "top-right": x - y,
        "bottom-left": y - x,
        "bottom-right": x + y,
        "top-middle": -y - abs(x - 0.5),
        "bottom-middle": y - abs(x - 0.5),
        "cornermost": off_centre,
        "front": y1 + 0.1 * size,
        "back": -y1 - 0.1 * size,
    }
    exact = {
        ("rightmost", "leftmost"): 400 * x,
        ("bottommost", "topmost"): 400 * y,
        ("largest", "smallest"): 60 * size,
        ("tallest", "shortest"): 100 * height,
        ("widest", "narrowest"): 100 * width,
        ("least-central", "most-central"): 300 * off_centre,
        ("surest", "least-sure"): 400 * boxes.score,
        ("farthest", "nearest"): 300 * away,
    }
    return {
        **{name: 30 * key - 15 * speck for name, key in loose.items()},
        **{most: key for (most, _), key in exact.items()},
        **{least: -key for (_, least), key in exact.items()},
    }


def _shared(one: Boxes, other: Boxes) -> Values:
    """[..., 2]: how far the two overlap across and down. A gap is negative."""
    ends = np.minimum(one.even[..., 2:], other.even[..., 2:])
    return np.asarray(ends - np.maximum(one.even[..., :2], other.even[..., :2]))


def _covered(one: Boxes, other: Boxes) -> Values:
    return np.asarray(_shared(one, other).clip(min=0).prod(-1) / one.area)


def _resting(one: Boxes, other: Boxes) -> Values:
    """`one` is over `other`, and its foot is on the other's top or sunk into it."""
    narrower = np.minimum(one.sides, other.sides)[..., 0]
    return _both(
        15 * (_shared(one, other)[..., 0] / narrower - 0.45),
        300 * (one.even[..., 3] - other.even[..., 1] + 0.02),
        100 * (other.even[..., 3] - one.even[..., 3]),
        100 * (other.even[..., 1] - one.even[..., 1]),
    )


def _both(*logits: Values) -> Values:
    return reduce(np.minimum, logits)


def _either(*logits: Values) -> Values:
    return reduce(np.maximum, logits)
