"""Datasets, scenes and boxes from disk."""

import gc
import marshal
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from groundling.data.checks import check_examples, check_pictures, iter_checked, picture_fault
from groundling.data.columns import table_rows
from groundling.data.metadata import METADATA_FILE, ROWS_FILE, read_metadata
from groundling.data.rows import SCENE_FIELDS, canonical_row, example_from_row, scene_from_row
from groundling.data.schema import Box, Example, Scene, check_boxes
from groundling.data.tables import TABLE_SUFFIXES
from groundling.errors import GroundlingError
from groundling.files.outputs import recover
from groundling.files.paths import is_file
from groundling.files.reading import located, parse_json, read_json, read_json_lines

__all__ = [
    "check_examples",
    "examples_from_rows",
    "iter_examples",
    "parse_boxes",
    "read_examples",
    "read_metadata",
    "read_scene",
]

PathLike = str | os.PathLike[str]


def read_examples(data: PathLike, *, annotations: Collection[str] | None = None) -> list[Example]:
    """Every row of DATA, checked. Rows about the same scene share one `Scene`.

    If `annotations` names some, the others are dropped as the rows are read, to save memory.
    """
    path = rows_file(Path(data))
    # Nothing here is garbage, yet collecting would rescan the growing list again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return check_examples(examples_from_rows(numbered_rows(path), path, keep=annotations))
    finally:
        if collecting:
            gc.enable()


def iter_examples(
    data: PathLike, *, remember_scenes: bool = False, allow_unreadable: bool = False
) -> Iterator[Example]:
    """`read_examples` one row at a time. By default only neighbouring rows share a `Scene`."""
    path = rows_file(Path(data))
    examples = examples_from_rows(
        numbered_rows(path),
        path,
        remember_scenes=remember_scenes,
        allow_unreadable=allow_unreadable,
    )
    return iter_checked(examples)


def examples_from_rows(
    rows: Iterable[tuple[int, Any]],
    path: Path,
    *,
    remember_scenes: bool = True,
    keep: Collection[str] | None = None,
    allow_unreadable: bool = False,
) -> Iterator[Example]:
    """Examples from the numbered rows of the file at `path`, each checked on its own."""
    scenes = SceneCache(path.parent, remember_scenes, allow_unreadable)
    source = None
    for number, written in rows:
        source = f"{path}, row {number}"
        try:
            row = canonical_row(written)
            if keep is not None and type(extras := row.get("annotations")) is dict:
                row = {**row, "annotations": {k: extras[k] for k in keep if k in extras}}
            yield example_from_row(row, scenes.scene_of(row), source)
        except GroundlingError as error:
            raise GroundlingError(f"{source}: {error}") from error
    if source is None:
        raise GroundlingError(f"{path} has no rows")


def read_scene(path: PathLike) -> Scene:
    """The scene in a `.json` file that holds one row of the data format."""
    path = Path(path)
    row = read_json(path)
    with located(path):
        scene = scene_from_row(row, path.parent)
        check_pictures(scene)
    return scene


def parse_boxes(text_or_path: PathLike) -> tuple[Box, ...]:
    """The boxes in a JSON list, given inline or as the path of a file."""
    text = os.fspath(text_or_path)
    if is_file(Path(text)):
        boxes = read_json(Path(text))
        with located(text):
            return check_boxes(boxes)
    with located("--boxes"):
        if not text.lstrip().startswith("["):
            raise GroundlingError(
                f"{text!r:.80} is neither a file nor a JSON list such as [[10, 20, 60, 90]]"
            )
        return check_boxes(parse_json(text))


def rows_file(data: Path) -> Path:
    recover(data.parent if data.name == ROWS_FILE else data)
    path = data / ROWS_FILE if data.is_dir() else data
    if data.is_dir() and not path.exists():
        raise GroundlingError(
            f"{data} holds no {ROWS_FILE}; name a .jsonl file or a table, "
            "or convert a labelling tool's export with `groundling import`"
        )
    if not path.exists():
        raise GroundlingError(f"{path} does not exist")
    if not path.is_file():
        raise GroundlingError(f"{path} is not a regular file; save the rows to one")
    if path.name == METADATA_FILE:
        raise GroundlingError(f"{path} holds no rows; name its folder instead")
    read_metadata(path)
    return path


def numbered_rows(path: Path) -> Iterator[tuple[int, Any]]:
    return table_rows(path) if path.suffix.lower() in TABLE_SUFFIXES else read_json_lines(path)


class SceneCache:
    """Builds and checks each distinct scene once."""

    def __init__(self, folder: Path, remember: bool, allow_unreadable: bool = False) -> None:
        self.folder = folder
        self.remember = remember
        self.allow_unreadable = allow_unreadable
        self.known: dict[object, Scene] = {}

    def scene_of(self, row: Mapping[str, Any]) -> Scene:
        # A quick key that, unlike ==, tells true from 1. Version 2 ignores object identity.
        as_written = marshal.dumps([*map(row.get, SCENE_FIELDS)], 2)
        if as_written not in self.known:
            if not self.remember:
                self.known.clear()
            scene = scene_from_row(row, self.folder)
            # The same scene may be written in two ways: 4 and 4.0, or keys in another order.
            objects = marshal.dumps([sorted(item.items()) for item in scene.objects or ()], 2)
            labels = (scene.names, scene.scores, scene.parents)
            content = (scene.image, scene.boxes, scene.images, objects, labels)
            if self.known.setdefault(content, scene) is scene:
                try:
                    check_pictures(scene)
                except GroundlingError:
                    if not (self.allow_unreadable and picture_fault(scene)):
                        raise
            self.known[as_written] = self.known[content]
        return self.known[as_written]
