"""Upright boxes around other shapes, and boxes moved between frames."""

import math
from collections.abc import Iterable, Sequence

from groundling.data.images import Corners

Point = tuple[float, float]


def bounding_box(points: Iterable[Sequence[float]]) -> Corners:
    """The upright box around some points. Without points, an empty box."""
    points = list(points) or [(0.0, 0.0)]
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    return min(xs), min(ys), max(xs), max(ys)


def centred_box(x: float, y: float, width: float, height: float) -> Corners:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def rotated_box(box: Corners, degrees: float, pivot: Point | None = None) -> Corners:
    """The upright box around one turned clockwise about `pivot`, by default its centre."""
    if not degrees:
        return box
    x, y = pivot or ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return bounding_box(
        (x + dx * cos - dy * sin, y + dx * sin + dy * cos)
        for dx in (box[0] - x, box[2] - x)
        for dy in (box[1] - y, box[3] - y)
    )


def ellipse_box(centre: Point, radii: Point, degrees: float) -> Corners:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    width = 2 * math.hypot(radii[0] * cos, radii[1] * sin)
    height = 2 * math.hypot(radii[0] * sin, radii[1] * cos)
    return centred_box(*centre, width, height)


def scaled_box(box: Corners, across: float, down: float) -> Corners:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def oriented_box(box: Corners, orientation: int, upright: tuple[int, int]) -> Corners:
    """A box after EXIF orientation 5 to 8, which swap the axes and mirror neither, one or both."""
    return bounding_box(
        (
            upright[0] - y if orientation in (6, 7) else y,
            upright[1] - x if orientation in (7, 8) else x,
        )
        for x, y in (box[:2], box[2:])
    )


def overflow(boxes: Iterable[Corners], size: Sequence[float]) -> float:
    """How far, in all, boxes reach past the right and the bottom of a picture."""
    return sum(max(0, box[2] - size[0]) + max(0, box[3] - size[1]) for box in boxes)
