"""Pictures in different splits that are nearly the same.

Photographs from a fixed camera are all much alike, so pictures are compared by how they differ
from the dataset's median picture. Two are near duplicates if they differ from it in the same way.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIDE = 32
_MOST_DIFFERENCE = 0.05
"""Squared distance between two pictures, as a share of their two from the median picture."""
_NOISE = 1.0
"""Mean squared difference, in levels of 255, that saving a picture again can cause."""
_FEWEST_FOR_MEDIAN = 10
_SKETCH_SIZE = 128
_SHORTLIST = 5
_BLOCK = 512


class Picture(NamedTuple):
    label: str
    split: str
    names: Sequence[str]
    thumbnail: NDArray[np.uint8]


def thumbnail(image: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX), dtype=np.uint8).ravel()


def near_duplicates(pictures: Sequence[Picture]) -> Iterator[tuple[Picture, Picture]]:
    """Each validation or test picture that has a near duplicate in an earlier split, with it."""
    if not pictures:
        return
    pixels = np.stack([picture.thumbnail for picture in pictures])  # [picture, value]
    splits = np.array([picture.split for picture in pictures])
    sample = pixels[:: 1 + len(pixels) // 500]
    background = np.median(sample, axis=0 if len(pixels) >= _FEWEST_FOR_MEDIAN else None)
    # A random projection keeps distances well enough to draw up a shortlist cheaply.
    projection = np.random.default_rng(0).standard_normal(
        (pixels.shape[1], _SKETCH_SIZE), dtype=np.float32
    )
    sketches = np.concatenate(
        [
            (pixels[start : start + _BLOCK] - background).astype(np.float32) @ projection
            for start in range(0, len(pixels), _BLOCK)
        ]
    )
    for split, earlier in (("validation", ["train"]), ("test", ["train", "validation"])):
        later, known = np.flatnonzero(splits == split), np.flatnonzero(np.isin(splits, earlier))
        for index, shortlist in zip(
            later.tolist(), _nearest(sketches[later], sketches[known]), strict=True
        ):
            for other in known[shortlist].tolist():
                alike = _look_alike(pixels[index] - background, pixels[other] - background)
                if alike and _share_names(pictures[index].names, pictures[other].names):
                    yield pictures[index], pictures[other]
                    break


def _nearest(
    queries: NDArray[np.float32], known: NDArray[np.float32]
) -> Iterator[NDArray[np.intp]]:
    lengths = (known**2).sum(axis=1)
    for start in range(0, len(queries), _BLOCK):
        for distances in lengths - 2 * queries[start : start + _BLOCK] @ known.T:
            if len(known) > _SHORTLIST:
                yield np.argpartition(distances, _SHORTLIST)[:_SHORTLIST]
            else:
                yield np.argsort(distances)


def _look_alike(first: NDArray[np.float64], second: NDArray[np.float64]) -> bool:
    allowed = _MOST_DIFFERENCE * (first @ first + second @ second) + _NOISE * len(first)
    return bool((first - second) @ (first - second) <= allowed)


def _share_names(first: Sequence[str], second: Sequence[str]) -> bool:
    """A thumbnail cannot tell two small things in one spot apart, but their names can."""
    return 2 * (Counter(first) & Counter(second)).total() >= min(len(first), len(second))
