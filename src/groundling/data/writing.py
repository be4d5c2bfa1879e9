"""Datasets to disk."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from groundling.data.checks import iter_checked
from groundling.data.images import load_image
from groundling.data.metadata import METADATA_FILE, ROWS_FILE, SAVED_PICTURES, UNPACKED
from groundling.data.rows import EXAMPLE_FIELDS
from groundling.data.schema import Example, ImageSource, Scene
from groundling.errors import GroundlingError
from groundling.files.disk import duplicate
from groundling.files.outputs import staged_folder
from groundling.files.reading import read_json


def write_dataset(
    examples: Iterable[Example] | Callable[[Path], Iterable[Example]],
    out: Path,
    *,
    metadata: Mapping[str, Any] | None = None,
    force: bool = False,
) -> int:
    """Write a dataset folder, whole or not at all, and return the number of rows.

    Pictures held in memory are saved as PNG files; those on disk are referred to where they are.
    Examples that share a `Scene` share its pictures. `force` replaces only what an earlier call
    wrote, and keeps even the pictures that it saved if any new row points to one of them.
    `examples` may be a function, which gets a path in the dataset to unpack an archive to.
    """
    out = Path(out).resolve()
    count, version = 0, 1
    with staged_folder(out, marker=METADATA_FILE, force=force, keep_others=False) as stage:
        pictures = _Pictures(stage, out, _earlier_metadata(out))
        if callable(examples):
            examples = examples(stage / UNPACKED)
        fields_by_scene: WeakKeyDictionary[Scene, dict[str, Any]] = WeakKeyDictionary()
        with (stage / ROWS_FILE).open("wb") as lines:
            for count, example in enumerate(iter_checked(examples), start=1):
                try:
                    if example.scene not in fields_by_scene:
                        fields_by_scene[example.scene] = _scene_fields(example.scene, pictures)
                    row = fields_by_scene[example.scene] | _example_fields(example)
                    # Rows that version 1 can hold stay readable by releases that know only it.
                    if row.keys() & {"parents", "answer", "scores"}:
                        version = 2
                    lines.write(_encode(row, separators=(",", ":")))
                except GroundlingError as error:
                    place = example.source or f"row {count}"
                    raise GroundlingError(f"{place}: {error}") from error
        header = {"format_version": version, **(metadata or {})}
        header["format_version"] = version
        header.pop(SAVED_PICTURES, None)
        if saved := max(pictures.saved, pictures.saved_earlier * pictures.reuses_earlier):
            header[SAVED_PICTURES] = saved
        if (stage / UNPACKED).exists() or (pictures.unpacked_earlier and pictures.reuses_earlier):
            header[UNPACKED] = True
        (stage / METADATA_FILE).write_bytes(_encode(header, indent=2))
        if out.is_dir():
            _carry_over(out, pictures)
    return count


class _Pictures:
    """Gives each picture its path in the rows, and knows which ones an earlier call saved."""

    def __init__(self, stage: Path, out: Path, earlier: Mapping[str, Any]) -> None:
        self.stage = stage
        self.out = out
        self.saved = 0
        count = earlier.get(SAVED_PICTURES)
        self.saved_earlier = count if isinstance(count, int) else 0
        self.unpacked_earlier = earlier.get(UNPACKED) is True
        self.reuses_earlier = False

    def relative_path(self, image: ImageSource) -> str:
        if isinstance(image, str | os.PathLike):
            path = Path(image).resolve()
            if path.is_relative_to(self.stage):
                return path.relative_to(self.stage).as_posix()
            self.reuses_earlier = self.reuses_earlier or self.was_saved_earlier(path)
            if path.drive != self.out.drive:
                return path.as_posix()
            return Path(os.path.relpath(path, self.out)).as_posix()
        name = self._name(self.saved)
        (self.stage / name).parent.mkdir(exist_ok=True)
        load_image(image).save(self.stage / name, compress_level=1)
        self.saved += 1
        return name

    def was_saved_earlier(self, path: Path) -> bool:
        if self.unpacked_earlier and path.is_relative_to(self.out / UNPACKED):
            return True
        number = int(path.stem) if path.stem.isdecimal() else self.saved_earlier
        return number < self.saved_earlier and path == self.out / self._name(number)

    @staticmethod
    def _name(number: int) -> str:
        return f"images/{number:06d}.png"


def _earlier_metadata(out: Path) -> Any:
    return read_json(out / METADATA_FILE) if (out / METADATA_FILE).exists() else {}


def _carry_over(folder: Path, pictures: _Pictures) -> None:
    """Link into the new dataset everything under `folder` that is not ours to replace."""
    for path in folder.iterdir():
        name = path.relative_to(pictures.out)
        kept = pictures.stage / name
        if str(name) in (ROWS_FILE, METADATA_FILE):
            continue
        if pictures.was_saved_earlier(path) and not pictures.reuses_earlier:
            continue
        if path.is_dir() and not path.is_symlink():
            kept.mkdir(exist_ok=True)
            shutil.copymode(path, kept)
            _carry_over(path, pictures)
        elif kept.exists():
            raise GroundlingError(
                f"a new picture would overwrite {path}, which is in use or is not from an "
                "earlier output; choose another folder"
            )
        else:
            duplicate(path, kept)


def _encode(value: object, **layout: Any) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain, **layout)
        return (text + "\n").encode()
    except (TypeError, ValueError) as error:
        raise GroundlingError(f"a value cannot be saved as JSON: {error}") from error


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"it is a {type(value).__name__}")


def _scene_fields(scene: Scene, pictures: _Pictures) -> dict[str, Any]:
    fields = {
        "image": None if scene.image is None else pictures.relative_path(scene.image),
        "images": None if scene.images is None else [*map(pictures.relative_path, scene.images)],
        "boxes": scene.boxes,
        "objects": scene.objects,
        "names": scene.names,
        "scores": scene.scores,
        "parents": scene.parents,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _example_fields(example: Example) -> dict[str, Any]:
    fields = {name: getattr(example, name) for name in EXAMPLE_FIELDS}
    fields.update(tags=example.tags or None, annotations=example.annotations or None)
    return {name: value for name, value in fields.items() if value is not None}
