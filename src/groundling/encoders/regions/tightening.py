"""Boxes drawn in to the things that they hold, so that it matters little who drew them."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from groundling.encoders.regions.appearance import CROP_MARGIN, CROP_SIDE, Floats

_LEAST_SPAN = 0.55
_SPARE_LINES = 2
_WITHIN_A_CROP = np.stack([np.zeros((3, 3)), np.ones((3, 3)), np.zeros((3, 3))])
_OFFSETS = (np.arange(CROP_SIDE) + 0.5) / CROP_SIDE - 0.5
_CENTRALITY = np.exp(-12 * (_OFFSETS[:, None] ** 2 + _OFFSETS**2))


def tightened(form: NDArray[np.uint8], xyxy: Floats) -> Floats:
    """The boxes, drawn in if any is loose. `form` is their appearance on a plain background."""
    likeness, foreground, inside = form.swapaxes(0, 1) > 127
    held = foreground & inside
    coloured = likeness & held
    spare = [(inside.any(axis) & ~coloured.any(axis)).sum(1) for axis in (1, 2)]
    return _drawn_in(coloured, held, xyxy) if np.max(spare, initial=0) > _SPARE_LINES else xyxy


def _drawn_in(coloured: NDArray[np.bool_], held: NDArray[np.bool_], xyxy: Floats) -> Floats:
    """Each box round its central patch of one colour.

    Where that patch is only a part, as in a frame, the box goes round all that it holds.
    """
    patches, _ = ndimage.label(coloured, _WITHIN_A_CROP)
    weights = np.bincount(patches.ravel(), np.broadcast_to(_CENTRALITY, patches.shape).ravel())
    weights[0] = -1
    strengths = weights[patches]
    central = (strengths == strengths.max((1, 2), keepdims=True)) & (patches > 0)
    patch, whole = _around(central, xyxy), _around(held, xyxy)
    spans = (patch[:, 2:] - patch[:, :2]) >= _LEAST_SPAN * (whole[:, 2:] - whole[:, :2])
    return np.where(spans.all(1, keepdims=True), patch, whole)


def _around(masks: NDArray[np.bool_], xyxy: Floats) -> Floats:
    """The box of each crop's [row, column] mask, within its own. An empty mask changes nothing."""
    lines = np.stack([masks.any(1), masks.any(2)], axis=1)  # [region, xy, offset]
    ends = np.hstack([lines.argmax(2), CROP_SIDE - lines[..., ::-1].argmax(2)]) / CROP_SIDE - 0.5
    low, high = np.tile(xyxy[:, :2], 2), np.tile(xyxy[:, 2:], 2)
    sides = (high - low).max(1, keepdims=True) * CROP_MARGIN
    boxes = np.clip((low + high) / 2 + ends * sides, low, high).astype(np.float32)
    return np.where((boxes[:, 2:] > boxes[:, :2]).all(1, keepdims=True), boxes, xyxy)
