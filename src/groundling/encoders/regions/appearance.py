"""Takes a region's look apart into its colours and a form that has no colour.

A word for a form then cannot lean on colour, nor the reverse, which is what lets both apply to a
combination that training never showed.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

CROP_SIDE = 24
FORM_CHANNELS = 3
CROP_MARGIN = 1.2
_LONGEST_PATCH = 4096
_SAME_COLOUR_DISTANCE = 0.12
_OFFSETS = ((np.arange(CROP_SIDE) + 0.5) / CROP_SIDE - 0.5).astype(np.float32)
_VOTERS = (np.arange(5, 20, 2)[:, None] * CROP_SIDE + np.arange(5, 20, 2)).ravel()

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Appearance:
    # Likeness to the main colour, contrast with the background, and the inside of the box.
    form: NDArray[np.uint8]  # [region, channel, row, column]
    main_colour: Floats  # [region, rgb]
    other_colour: Floats  # [region, rgb]: of whatever else is in the box, scaled by its amount
    fill: Floats  # [region]: the share of the box that has the main colour
    shading: Floats  # [region]: how far the flattest quarter of the thing is from the main colour
    intricacy: Floats  # [region]: the length of the thing's outline, over the root of its area
    unevenness: float  # of the whole picture


def appearance(picture: Image.Image, xyxy: Floats) -> Appearance:
    small = _thumbnail(picture)
    background = _border_colour(small)
    pixels = _square_crops(picture, xyxy, background)  # [region, pixel, rgb]
    extents = xyxy[:, 2:] - xyxy[:, :2]
    half_box = extents / extents.max(1, keepdims=True, initial=1e-6) / CROP_MARGIN / 2
    across = np.abs(_OFFSETS) / half_box[:, :, None]  # [region, xy, offset]: 1 at the box's edge
    x, y = across[:, 0, None, :], across[:, 1, :, None]
    inside = ((x <= 1.05) & (y <= 1.05)).reshape(-1, CROP_SIDE**2)
    centrality = np.exp(-1.5 * (x**2 + y**2)).reshape(-1, CROP_SIDE**2)

    contrast = _length(pixels - background)
    main = _commonest(pixels[:, _VOTERS], (centrality * _step(contrast, 0.15) + 1e-6)[:, _VOTERS])
    main_contrast = np.maximum(_length(main - background), 0.1)[:, None]
    strays = _length(pixels - main[:, None])
    likeness = 1 - _step(strays, np.minimum(main_contrast, 0.9))
    foreground = _step(contrast, main_contrast)

    box_area = np.maximum(inside.sum(1, dtype=np.float32), 1)
    others = np.maximum(foreground - likeness, 0) * inside
    form = np.stack([likeness, foreground, inside], axis=1) * 255 + 0.5
    return Appearance(
        form=form.astype(np.uint8).reshape(-1, FORM_CHANNELS, CROP_SIDE, CROP_SIDE),
        main_colour=main,
        other_colour=(others[:, None] @ (pixels - background))[:, 0] / box_area[:, None],
        fill=(likeness * inside).sum(1) / box_area,
        shading=_lower_quartile(strays, inside & (foreground > 0.5)),
        intricacy=_intricacy(likeness.reshape(-1, CROP_SIDE, CROP_SIDE) > 0.5),
        unevenness=_unevenness(small, background),
    )


def unevenness(picture: Image.Image) -> float:
    """How far most of a picture is from one colour. It is 0 for things on a plain background."""
    small = _thumbnail(picture)
    return _unevenness(small, _border_colour(small))


def on_log_scale(distances: Floats | NDArray[np.uint8]) -> Floats:
    """For comparing pictures, in which a difference under a few grey levels is only noise."""
    logarithms: Floats = np.log(distances + np.float32(0.02))
    return logarithms


def _thumbnail(picture: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(picture.resize((32, 32), Image.Resampling.NEAREST))


def _unevenness(small: NDArray[np.uint8], background: Floats) -> float:
    colours = (small / np.float32(255)).astype(np.float32, copy=False)
    distances = np.sort(_length(colours - background), axis=None)
    return float(distances[len(distances) // 2])


def _intricacy(masks: NDArray[np.bool_]) -> Floats:
    """Of [region, row, column]."""
    across = (masks[:, 1:, 1:] != masks[:, 1:, :-1]) | (masks[:, 1:, 1:] != masks[:, :-1, 1:])
    ratios: Floats = across.sum((1, 2), np.float32) / np.sqrt(masks.sum((1, 2), np.float32) + 1)
    return ratios


def _border_colour(small: NDArray[np.uint8]) -> Floats:
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    median: Floats = np.sort(border, axis=0)[len(border) // 2].astype(np.float32) / 255
    return median


def _square_crops(picture: Image.Image, xyxy: Floats, background: Floats) -> Floats:
    crops = np.empty((len(xyxy), CROP_SIDE, CROP_SIDE, 3), np.uint8)
    fill = tuple(round(255 * channel) for channel in background.tolist())
    for region, (x0, y0, x1, y1) in enumerate(xyxy.tolist()):
        source, factor = picture, math.ceil(max(x1 - x0, y1 - y0) / _LONGEST_PATCH)
        if factor > 1:
            source = picture.reduce(factor)
            x0, y0, x1, y1 = (corner / factor for corner in (x0, y0, x1, y1))
        side = max(x1 - x0, y1 - y0) * CROP_MARGIN
        left, top = (x0 + x1 - side) / 2, (y0 + y1 - side) / 2
        # The square may leave the picture, so it is cut from a patch of background.
        patch_left, patch_top = int(left // 1) - 1, int(top // 1) - 1
        patch = Image.new("RGB", (int(side) + 4,) * 2, fill)
        patch.paste(source, (-patch_left, -patch_top))
        left, top = left - patch_left, top - patch_top
        square = (left, top, left + side, top + side)
        crop = patch.resize((CROP_SIDE,) * 2, Image.Resampling.BILINEAR, square)
        crops[region] = np.asarray(crop)
    return crops.reshape(-1, CROP_SIDE**2, 3).astype(np.float32) / np.float32(255)


def _commonest(colours: Floats, weights: Floats) -> Floats:
    """The weighted mode of [region, voter, rgb], so that an overlapping thing does not tint it."""
    squares = (colours**2).sum(-1)
    distances = squares[:, :, None] + squares[:, None] - 2 * colours @ colours.transpose(0, 2, 1)
    votes = np.exp(-np.minimum(distances / _SAME_COLOUR_DISTANCE**2, 30)) * weights[:, None]
    winning = votes[np.arange(len(votes)), votes.sum(-1).argmax(-1)]
    mode: Floats = (winning[:, None] @ colours)[:, 0] / winning.sum(-1, keepdims=True)
    return mode


def _lower_quartile(values: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """Of the chosen values in each row, or 0 if there are none."""
    ordered = np.sort(np.where(chosen, values, np.inf), axis=1)
    quartile: Floats = ordered[np.arange(len(values)), chosen.sum(1) // 4]
    return np.nan_to_num(quartile, posinf=0)


def _length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...c,...c->...", vectors, vectors))
    return lengths


def _step(values: Floats, full: Floats | float) -> Floats:
    share: Floats = np.minimum(values / full, 1)
    return share
