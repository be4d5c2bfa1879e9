"""Objects to pixels, as the original ShapeWorld draws them."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from groundling.worlds.shapeworld.geometry import Entity, Frame, Points

_INSET_PIXELS = 2
_FRAME_LINE = 0.01


def draw(entities: Iterable[Entity], size: int, frames: Iterable[Frame] = ()) -> NDArray[np.uint8]:
    """A picture with axes (row, column, channel). Edges fade over one pixel outside a shape."""
    canvas = np.zeros((3, size, size), dtype=np.float32)
    for frame in frames:
        x0, y0, x1, y1 = map(round, pixel_box(frame, size))
        line = max(round(size * _FRAME_LINE), 1)
        canvas[:, y0:y1, x0:x1] = 1
        canvas[:, y0 + line : y1 - line, x0 + line : x1 - line] = 0
    for entity in sorted(entities, key=lambda entity: entity.layer):
        left, top, right, bottom = pixel_box(entity, size)
        window = np.s_[
            max(int(top) - 2, 0) : math.ceil(bottom) + 2,
            max(int(left) - 2, 0) : math.ceil(right) + 2,
        ]
        cover = 1 - size * entity.distance(_pixel_centres(size)[window])
        cover = np.minimum(np.maximum(cover, 0), 1).astype(np.float32)
        patch = canvas[:, *window]
        patch += cover * (np.array(entity.rgb, dtype=np.float32)[:, None, None] - patch)
    return np.ascontiguousarray((canvas * 255).astype(np.uint8).transpose(1, 2, 0))


def pixel_box(entity: Entity | Frame, size: int) -> tuple[float, ...]:
    """The object's box in pixels, clipped to the picture."""
    scale = (size - 1) / (size + 2 * _INSET_PIXELS)
    corners = ((corner * size + _INSET_PIXELS) * scale + 0.5 for corner in entity.box)
    return tuple(round(min(max(corner, 0.0), float(size)), 2) for corner in corners)


@cache
def _pixel_centres(size: int) -> Points:
    axis = np.linspace(-_INSET_PIXELS / size, 1 + _INSET_PIXELS / size, size)
    return (axis[None, :] + 1j * axis[:, None]).astype(np.complex128)
