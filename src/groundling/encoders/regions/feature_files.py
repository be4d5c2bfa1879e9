"""Features that a user has computed, found by the names of their pictures."""

import filecmp
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundling.data.schema import Box
from groundling.errors import GroundlingError
from groundling.files.paths import fold, path_parts
from groundling.files.reading import read_lines
from groundling.formats.arrays import read_npy, read_npz

MAX_FEATURE_SIZE = 65536
_SKETCHED_PICTURES = 8
_SKETCH_TOLERANCE = 0.02
_BOX_TOLERANCE_PIXELS = 1.0
_LAYOUTS = (
    "save one vector under each picture's name, or the arrays `names` and `features` "
    "(and `boxes`), with a row each for a picture or box"
)

Sketch = tuple[float, float, float, float]
"""A vector's length, and its products with three fixed waves. Rounding barely changes them."""


class FeatureFile:
    """An .npz file, or an .npy file with its rows' names in a .txt file beside it.

    A name is the end of a picture's path, with or without its extension. The longest wins.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        names, features, self._boxes = _read(path)
        self._features = _as_rows(features, len(names), path)
        self.size = int(self._features.shape[1])
        self._rows: dict[str, list[int]] = {}
        self._owners: dict[str, Path] = {}
        for row, name in enumerate(names):
            rows = self._rows.setdefault("/".join(_parts(name)), [])
            if rows and self._boxes is None:
                raise GroundlingError(
                    f"{path}: rows {rows[0] + 1} and {row + 1} are both named {name!r:.80}; add "
                    "folders to tell the pictures apart or, if the rows are boxes, a `boxes` array"
                )
            rows.append(row)

    def of(self, picture: Path, boxes: Sequence[Box], size: tuple[int, int]) -> NDArray[np.float32]:
        """[region, size] for boxes that are clipped to a picture of `size` (width, height)."""
        rows = self._rows[self._name_of(picture)] if len(boxes) else []
        corners = np.tile(size, 2)
        stored = np.array([[0, 0, *size]]) if self._boxes is None else self._boxes[rows]
        chosen = []
        for box in boxes:
            distances = np.abs(stored.clip(0, corners) - box).max(1)
            if distances.min() > _BOX_TOLERANCE_PIXELS:
                raise GroundlingError(
                    f"{self.path} has no features for the box {list(box)} of {picture}; add a row "
                    "for it, with its x0, y0, x1, y1 in the `boxes` array of an .npz file"
                )
            chosen.append(rows[distances.argmin()])
        return self._vectors(chosen, picture)

    def sketches(self) -> dict[str, Sketch]:
        names = list(self._rows)[:: 1 + len(self._rows) // _SKETCHED_PICTURES]
        return {name: self._sketch(self._rows[name][0], name) for name in names}

    def check(self, size: int, sketches: Mapping[str, Sketch]) -> None:
        """Refuse features other than those that a model was trained on, as far as can be told."""
        remedy = "compute them with the same network and preprocessing, or train again"
        if size != self.size:
            raise GroundlingError(
                f"{self.path} has {self.size} features for each picture, but the model was "
                f"trained on {size}; {remedy}"
            )
        for name, sketch in sketches.items():
            found = [self._sketch(row, name) for row in self._rows.get(name, ())]
            gaps = [np.abs(np.subtract(one, sketch)).max() for one in found]
            if min(gaps, default=0) > _SKETCH_TOLERANCE * sketch[0]:
                raise GroundlingError(
                    f"{self.path}: the features of {name} are not those that the model was "
                    f"trained on; {remedy}"
                )

    def _sketch(self, row: int, name: str) -> Sketch:
        vector = self._vectors([row], name)[0].astype(np.float64)
        waves = np.sin(np.outer([1, 2, 3], np.arange(1, self.size + 1) ** 2))
        first, second, third = (waves @ vector).tolist()
        return float(np.linalg.norm(vector)), first, second, third

    def _vectors(self, rows: list[int], picture: object) -> NDArray[np.float32]:
        with np.errstate(over="ignore"):
            vectors = np.array(self._features[rows], np.float32)
        if not np.isfinite(vectors).all():
            raise GroundlingError(
                f"{self.path}: the features of {picture} are not all finite; compute them again"
            )
        return vectors

    def _name_of(self, picture: Path) -> str:
        # As written, and then with links followed.
        paths = (os.path.abspath(picture), os.path.realpath(picture))  # noqa: PTH100
        tails = [parts[start:] for parts in map(_parts, paths) for start in range(len(parts))]
        tails.sort(key=len, reverse=True)
        spellings = (
            "/".join([*tail[:-1], last])
            for tail in tails
            for last in (tail[-1], Path(tail[-1]).stem)
        )
        name = next((name for name in spellings if name in self._rows), None)
        if name is None:
            raise GroundlingError(
                f"{self.path} has no features for {picture}; add them under the end of its path "
                f"(one of its names is {next(iter(self._rows))!r:.80}), or set "
                "GROUNDLING_FEATURES to a file that has them"
            )
        owner = self._owners.setdefault(name, picture)
        if owner != picture and owner.is_file() and not filecmp.cmp(owner, picture, shallow=False):
            raise GroundlingError(
                f"{self.path}: the name {name!r:.80} fits both {owner} and {picture}; put their "
                "folders in the names"
            )
        return name


def _parts(name: str) -> list[str]:
    return [fold(part) for part in path_parts(name) if part != ".."]


def _read(path: Path) -> tuple[list[str], NDArray[Any], NDArray[Any] | None]:
    """Names, features and any boxes, row for row."""
    if path.suffix.lower() == ".npy":
        features, listing = read_npy(path), path.with_suffix(".txt")
        if not listing.is_file():
            raise GroundlingError(
                f"{path} does not say which picture each row is of; list their names in "
                f"{listing}, one a line"
            )
        return [line.strip() for line in read_lines(listing) if line.strip()], features, None
    if path.suffix.lower() != ".npz":
        raise GroundlingError(
            f"{path}: features are read only from .npy and .npz files, since a pickle can run "
            "code; save them with numpy.savez"
        )
    arrays = read_npz(path)
    texts = [key for key, array in arrays.items() if array.dtype.kind in "US"]
    if not texts:
        return list(arrays), _stacked(arrays, path), None
    boxes = arrays.pop("boxes", None)
    names = arrays.pop("names" if "names" in texts else texts[0])
    if names.ndim != 1 or not ("features" in arrays or len(arrays) == 1):
        raise GroundlingError(f"{path}: cannot tell which array is which; {_LAYOUTS}")
    if boxes is not None and not (
        boxes.shape == (len(names), 4) and boxes.dtype.kind in "uif" and np.isfinite(boxes).all()
    ):
        raise GroundlingError(
            f"{path}: `boxes` must hold a finite x0, y0, x1, y1 for each of the {len(names)} "
            f"names, but has the shape {boxes.shape}"
        )
    features = arrays.get("features", next(iter(arrays.values())))
    _check_count(features, len(names), path)
    return [os.fsdecode(name) for name in names.tolist()], features, boxes


def _stacked(vectors: Mapping[str, NDArray[Any]], path: Path) -> NDArray[Any]:
    if not vectors:
        raise GroundlingError(f"{path} is empty; {_LAYOUTS}")
    first = next(iter(vectors))
    for name, vector in vectors.items():
        if vector.squeeze().ndim > 1 or vector.dtype.kind not in "buif":
            raise GroundlingError(
                f"{path}: {name!r:.80} has the shape {vector.shape} and is not a vector of "
                f"numbers; {_LAYOUTS}"
            )
        if vector.size != vectors[first].size:
            raise GroundlingError(
                f"{path}: {name!r:.80} has {vector.size} features, but {first!r:.80} has "
                f"{vectors[first].size}; give every picture as many"
            )
    return np.stack([vector.ravel() for vector in vectors.values()])


def _check_count(features: NDArray[Any], name_count: int, path: Path) -> None:
    if not name_count or features.shape[:1] != (name_count,):
        raise GroundlingError(
            f"{path}: there are {name_count} names for features of the shape {features.shape}; "
            "give one row for each name"
        )


def _as_rows(features: NDArray[Any], name_count: int, path: Path) -> NDArray[Any]:
    """[row, feature]. Networks often leave axes of length 1, as in [row, 2048, 1, 1]."""
    if features.dtype.kind not in "buif":
        raise GroundlingError(f"{path}: the features must be numbers, not {features.dtype}")
    _check_count(features, name_count, path)
    if features[0].squeeze().ndim > 1 or not 1 <= features[0].size <= MAX_FEATURE_SIZE:
        raise GroundlingError(
            f"{path}: the features have the shape {features.shape}; give a vector of 1 to "
            f"{MAX_FEATURE_SIZE:,} numbers for each name, averaging a map over its places"
        )
    return features.reshape(name_count, -1)
