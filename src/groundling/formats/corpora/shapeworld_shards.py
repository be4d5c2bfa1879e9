"""Finding and opening the original ShapeWorld's shards. Archives are read, never extracted."""

import math
import os
import re
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundling.data.images import image_size, load_image, open_bytes
from groundling.data.schema import SPLITS
from groundling.errors import GroundlingError
from groundling.files.archives import read_archive
from groundling.files.reading import decode, located, parse_json, read_bytes, read_json
from groundling.formats.arrays import read_npy

_SHARD = re.compile(r"shard(\d+)(\.zip|\.tar|\.tar\.gz|\.tar\.bz2|\.tar\.lzma)?")
_IMAGE_SUFFIXES = (".png", ".bmp")


def find_shards(source: Path) -> list[Path]:
    """The shards of a specification, of any folder of the managed layout, or the source itself."""
    if not source.exists():
        raise GroundlingError(f"{source} does not exist; give a ShapeWorld folder or specification")
    if source.is_file() and source.suffix == ".json":
        return find_shards(_data_folder(source))
    if source.is_file() or (source / "agreement.txt").is_file():
        return [source]
    shards = [shard for folder in (".", *SPLITS) for shard in _numbered_shards(source / folder)]
    if shards:
        return shards
    datasets = sorted(source.glob("agreement-*.json")) or sorted(
        labels.parent for labels in source.glob("*/agreement.txt")
    )
    if len(datasets) == 1:
        return find_shards(datasets[0])
    if datasets:
        names = ", ".join(path.name for path in datasets)
        raise GroundlingError(f"{source} holds several datasets; give one of them: {names}")
    raise GroundlingError(
        f"{source} holds no agreement.txt, shards or agreement-*.json; "
        "give agreement data made by ShapeWorld"
    )


def _data_folder(specification: Path) -> Path:
    fields = read_json(specification)
    if not isinstance(fields, dict) or fields.get("type") != "agreement":
        raise GroundlingError(f"{specification} is not the specification of agreement data")
    name = specification.stem.removeprefix("agreement-")
    folder = specification.parent / str(fields.get("relative_directory", f"agreement/{name}"))
    # Path.is_dir raises on a name that is too long.
    is_there = os.path.isdir(folder)  # noqa: PTH112
    if not (is_there and any(_numbered_shards(folder / split) for split in (".", *SPLITS))):
        raise GroundlingError(f"{specification}: there are no shards in {folder}; put them there")
    return folder


def _numbered_shards(folder: Path) -> list[Path]:
    shards: dict[int, Path] = {}
    # A shard that was unpacked beside its archive counts once.
    for path in sorted(folder.glob("shard*")):
        if match := _SHARD.fullmatch(path.name):
            shards.setdefault(int(match[1]), path)
    return [shards[number] for number in sorted(shards)]


class Shard:
    """The files of one folder or archive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, Path | bytes]
        if path.is_dir():
            self._files = {file.name: file for file in path.iterdir() if file.is_file()}
        else:
            self._files = {PurePosixPath(name).name: data for name, data in read_archive(path)}

    @property
    def split(self) -> str | None:
        folder = self.path.absolute().parent.name
        return folder if folder in SPLITS and _SHARD.fullmatch(self.path.name) else None

    def lines(self, name: str) -> list[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        text = decode(self._bytes(name), self.path / name)
        return [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]

    def models(self, name: str, count: int) -> list[Any]:
        """An entry for each instance, which is None if the shard has no such file."""
        if name not in self._files:
            return [None] * count
        text = decode(self._bytes(name), self.path / name)
        with located(self.path / name):
            models = parse_json(text)
        if not isinstance(models, list) or len(models) != count:
            raise GroundlingError(
                f"{self.path / name} must list the {count} instances of agreement.txt; "
                "restore it, or remove it to import without it"
            )
        return models

    def picture(self, index: int, count: int, alternative: int | None) -> Path | NDArray[np.uint8]:
        """The picture of one of `count` instances, from its own file, a tile or the array."""
        stem = f"world-{index}" if alternative is None else f"world-{index}-{alternative}"
        if name := self._image_name(stem):
            file = self._files[name]
            return file if isinstance(file, Path) else self._decode(name)
        if self._array is not None:
            place = (index,) if alternative is None else (index, alternative)
            shape = self._array.shape
            fits = len(shape) == len(place) + 3 and shape[0] == count and shape[-1] == 3
            if not fits or place[-1] >= shape[len(place) - 1]:
                raise GroundlingError(f"{self._array_path} has shape {shape}, not {count} pictures")
            with located(self._array_path):
                image_size(self._array[place])
            pixels = np.array(self._array[place])
            return pixels if pixels.dtype == np.uint8 else (pixels.clip(0, 1) * 255).astype("u1")
        if self._tiles is not None and alternative is None:
            columns = math.ceil(math.sqrt(count))
            side, spare = divmod(self._tiles.shape[1], columns)
            if spare or self._tiles.shape[0] < side * math.ceil(count / columns):
                raise GroundlingError(f"the picture in {self.path} is not a grid of {count} tiles")
            top, left = (side * step for step in divmod(index, columns))
            return self._tiles[top : top + side, left : left + side].copy()
        raise GroundlingError(f"{self.path} has no {stem}.png or {stem}.bmp; restore it")

    @cached_property
    def _tiles(self) -> NDArray[np.uint8] | None:
        name = self._image_name("world")
        return self._decode(name) if name else None

    @property
    def _array_path(self) -> Path:
        path = self.path.absolute()
        return path.with_name(
            f"{path.name if path.is_dir() else path.name.split('.')[0]}-world.npy"
        )

    @cached_property
    def _array(self) -> NDArray[Any] | None:
        if not self._array_path.is_file():
            return None
        array = read_npy(self._array_path)
        if array.dtype.kind not in "buif":
            raise GroundlingError(f"{self._array_path} holds {array.dtype}, not pixel values")
        return array

    def _image_name(self, stem: str) -> str | None:
        return next((stem + end for end in _IMAGE_SUFFIXES if stem + end in self._files), None)

    def _decode(self, name: str) -> NDArray[np.uint8]:
        content = self._bytes(name)
        with located(self.path / name):
            return np.asarray(load_image(open_bytes(content)))

    def _bytes(self, name: str) -> bytes:
        if name not in self._files:
            raise GroundlingError(f"{self.path} has no {name}; give agreement data with captions")
        file = self._files[name]
        return read_bytes(file) if isinstance(file, Path) else file
