"""Boxes for the objects in a picture with a plain background."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from groundling.errors import GroundlingError

_Pixels: TypeAlias = NDArray[np.float32]
"""Axes (row, column, channel), from 0 to 255."""
_Labels: TypeAlias = NDArray[np.int32]
_Mask: TypeAlias = NDArray[np.bool_]

_NOT_PLAIN = (
    "this picture is not a few objects on a plain background, so it needs boxes or a detector"
)
_WORKING_SIDE = 400
_MAX_REGIONS = 64
_MIN_AREA_PIXELS = 6
# Colour distances, as the largest difference in any channel.
_MIN_CONTRAST = 24.0
_MIN_STEP = 6.0
_MAX_BACKGROUND_NOISE = 20.0
# A plain background fills at least this much of the border, and of the whole picture.
_MIN_BORDER_SHARE = 0.55
_MIN_PICTURE_SHARE = 0.3
_FAINT_DETAIL = 2.5
_MAX_DETAILED_SHARE = 0.15
_LARGE_BLOB_SHARE = 0.5
_MAX_PARTS_OF_LARGE_BLOB = 4
_EIGHT_NEIGHBOURS = np.ones((3, 3), dtype=bool)


class NeedsBoxesError(GroundlingError):
    """The picture's things cannot be told from its background."""


def propose_boxes(image: Image.Image) -> list[tuple[float, float, float, float]]:
    """A box (x0, y0, x1, y1 in pixels) for each patch of one colour that is not the background.

    Objects that touch are told apart by colour, so one of several colours gives several boxes.
    """
    small = image.convert("RGB")
    small.thumbnail((_WORKING_SIDE, _WORKING_SIDE), Image.Resampling.BOX, reducing_gap=None)
    pixels = np.asarray(small, dtype=np.float32)
    background, noise = _background(pixels)
    contrast = _distance(pixels, background)
    foreground = contrast > max(_MIN_CONTRAST, 2.5 * noise)
    if noise > _MAX_BACKGROUND_NOISE or _is_cluttered(foreground):
        raise NeedsBoxesError(_NOT_PLAIN)
    if _has_faint_detail(pixels, foreground):
        raise NeedsBoxesError(_NOT_PLAIN)
    artefacts = _artefacts(contrast, foreground)
    step, faintest = _MIN_STEP + artefacts, _MIN_CONTRAST + 2 * artefacts
    blobs, _ = ndimage.label(foreground, _EIGHT_NEIGHBOURS)
    flat_side = max(2, round(max(small.size) / 50))
    x_scale, y_scale = image.width / small.width, image.height / small.height
    boxes = []
    for blob, (rows, columns) in enumerate(ndimage.find_objects(blobs), start=1):
        inside = blobs[rows, columns] == blob
        if inside.sum() < _MIN_AREA_PIXELS or contrast[rows, columns][inside].max() < faintest:
            continue
        parts = _split(pixels[rows, columns], inside, background, step, flat_side)
        # A board or a poster on a plain table fills the picture with many patches of its own.
        if inside.sum() > _LARGE_BLOB_SHARE * blobs.size and len(parts) > _MAX_PARTS_OF_LARGE_BLOB:
            raise NeedsBoxesError(_NOT_PLAIN)
        for part in parts:
            ys, xs = np.nonzero(part)
            left, right = columns.start + int(xs.min()), columns.start + int(xs.max()) + 1
            top, bottom = rows.start + int(ys.min()), rows.start + int(ys.max()) + 1
            boxes.append((left * x_scale, top * y_scale, right * x_scale, bottom * y_scale))
        if len(boxes) > _MAX_REGIONS:
            raise NeedsBoxesError(_NOT_PLAIN)
    return sorted(boxes)


def _distance(colors: _Pixels, other: _Pixels) -> _Pixels:
    gaps = np.abs(colors - other)
    largest: _Pixels = np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])
    return largest


def _border(values: NDArray[np.generic]) -> NDArray[np.generic]:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _background(pixels: _Pixels) -> tuple[_Pixels, float]:
    """The colour of the border, and how far a typical pixel of it strays."""
    border = _border(pixels).astype(np.float32)
    color = np.median(border, axis=0)
    return color, float(np.median(_distance(border, color)))


def _is_cluttered(foreground: _Mask) -> bool:
    plain = ~foreground
    border_share = np.count_nonzero(_border(plain)) / len(_border(plain))
    return bool(border_share < _MIN_BORDER_SHARE or plain.mean() < _MIN_PICTURE_SHARE)


def _has_faint_detail(pixels: _Pixels, foreground: _Mask) -> bool:
    """As a pale photograph has, away from any object. Noise is finer, and uneven light coarser."""
    side = max(foreground.shape) // 24 * 2 + 7
    clear = ~ndimage.maximum_filter(foreground, side + 2)
    grey = pixels @ np.full(3, 1 / 3, np.float32)
    detail = np.abs(ndimage.uniform_filter(grey, 3) - ndimage.uniform_filter(grey, side))[clear]
    return bool(np.count_nonzero(detail > _FAINT_DETAIL) > _MAX_DETAILED_SHARE * detail.size)


def _artefacts(contrast: _Pixels, foreground: _Mask) -> float:
    """How much colours stray near objects, where compression does more harm than at the border."""
    near = ndimage.maximum_filter(foreground, 7) & ~ndimage.maximum_filter(foreground, 3)
    return float(np.quantile(contrast[near], 0.9)) if near.any() else 0.0


def _split(
    pixels: _Pixels, inside: _Mask, background: _Pixels, step: float, flat_side: int
) -> list[_Mask]:
    """One blob as its objects. Each grows from a flat patch, which no blended edge can be."""
    seeds, colors = _seeds(pixels, inside, background, step, flat_side)
    if not colors:
        return [inside]
    # A pixel joins the seed that is near both in place and in colour, allowing for a faded edge.
    offsets = pixels - background
    costs, covers = [], []
    for seed, color in zip(seeds, colors, strict=True):
        direction = color - background
        cover = np.clip(offsets @ direction / (direction @ direction), 0, 1)
        mismatch = _distance(offsets, cover[..., None] * direction) + 30 * (1 - cover)
        costs.append(mismatch + 8 * ndimage.distance_transform_edt(~seed) / flat_side)
        covers.append(cover)
    owner = np.argmin(costs, axis=0)
    parts = []
    for index, seed in enumerate(seeds):
        solid = inside & (owner == index) & (covers[index] > 0.6)
        parts.append(ndimage.binary_propagation(seed, _EIGHT_NEIGHBOURS, solid | seed))
    return parts


def _seeds(
    pixels: _Pixels, inside: _Mask, background: _Pixels, step: float, flat_side: int
) -> tuple[list[_Mask], list[_Pixels]]:
    window = (flat_side, flat_side, 1)
    spread = _distance(
        ndimage.maximum_filter(pixels, window), ndimage.minimum_filter(pixels, window)
    )
    flat = (spread <= step) & ndimage.minimum_filter(inside, flat_side, mode="constant")
    patches, _ = ndimage.label(flat)
    areas = np.bincount(patches.ravel())[1:]
    alike = 2 * step - _MIN_STEP  # two patches can stray in opposite ways
    seeds: list[_Mask] = []
    colors: list[_Pixels] = []
    for index in np.argsort(-areas, kind="stable"):
        if areas[index] < flat_side**2 - 1:
            break
        patch = patches == index + 1
        color = np.median(pixels[patch], axis=0)
        around = ndimage.maximum_filter(patch, 4 * flat_side + 1)
        # Noise, or an object lying across it, can cut one object's flat patch in pieces.
        for number, (seed, seed_color) in enumerate(zip(seeds, colors, strict=True)):
            if _distance(color, seed_color) <= alike and (around & seed).any():
                seeds[number] = seed | patch
                break
        else:
            seeds.append(patch)
            colors.append(color)
        if len(seeds) > _MAX_REGIONS:
            raise NeedsBoxesError(_NOT_PLAIN)
    return seeds, colors
