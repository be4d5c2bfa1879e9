"""The scenes in a dataset, a folder of pictures or a labelling tool's export."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from groundling.data.metadata import ROWS_FILE
from groundling.data.reading import iter_examples
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.files.archives import is_archive, unpack
from groundling.files.outputs import recover
from groundling.formats.boxes.export_folder import Export, entries_of, files_under
from groundling.formats.boxes.importer import ABSENT, UNREADABLE, import_boxes
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES
from groundling.formats.boxes.readers import READERS
from groundling.formats.boxes.yolo import first_line, is_label_row
from groundling.formats.recognising import DATASET, FORMATS, PICTURES, format_of

logger = logging.getLogger(__name__)

_NO_LABEL_FILE = "pictures without a label file, which YOLO takes to have no boxes"
_NOT_LISTED = "pictures that the export does not list, left out"


@dataclass(frozen=True)
class Listed:
    """An example, with its picture's path as the user knows it, such as `export.zip/a.jpg`."""

    example: Example
    image: str | None
    error: str | None = None
    """Why the picture cannot be read, if that is known before it is opened."""

    @classmethod
    def of(cls, example: Example) -> "Listed":
        image = example.scene.image
        return cls(example, os.fspath(image) if isinstance(image, str | os.PathLike) else None)


def scenes_in(
    path: Path,
    format: str | None = None,
    *,
    images: Path | None = None,
    unpack_to: Path | None = None,
) -> Iterator[Listed]:
    """Each distinct scene, without a sentence. A picture that cannot be read is listed too.

    The `id` is that of a dataset's first row about the scene, or else the picture's path within
    the source. An archive is unpacked under `unpack_to`, which must outlast the scenes' use.
    """
    if format is not None and format not in FORMATS:
        raise GroundlingError(f"unknown format {format!r:.40}; use one of {', '.join(FORMATS)}")
    if not is_archive(path):
        yield from _scenes(path, path, format, images)
        return
    if unpack_to is None:
        raise GroundlingError(f"{path} is an archive; unpack it first")
    unpack(path, folder := unpack_to / path.stem)
    inner = [one for one in entries_of(folder) if one.name != "__MACOSX"]
    is_wrapped_dataset = len(inner) == 1 and (inner[0] / ROWS_FILE).is_file()
    try:
        source, shown = (inner[0], path / inner[0].name) if is_wrapped_dataset else (folder, path)
        yield from _scenes(source, shown, format, images)
    except GroundlingError as error:
        raise GroundlingError(str(error).replace(str(folder), str(path))) from error


def _scenes(source: Path, shown: Path, format: str | None, images: Path | None) -> Iterator[Listed]:
    """`shown` is what the user calls `source`."""

    def as_shown(text: str) -> str:
        return text if shown == source else text.replace(str(source), str(shown))

    recover(source)
    format = format or format_of(source)
    if format not in READERS and images is not None:
        raise GroundlingError(f"--images is for a labelling tool's export, and {shown} is not one")
    if format == DATASET:
        found = _in_dataset(source)
    elif format == PICTURES:
        found = _in_folder(source, shown)
    else:
        found, warnings = _in_export(source, format, images)
        for line in warnings:
            logger.warning("%s", as_shown(line))
    for one in found:
        image, error = (text and as_shown(text) for text in (one.image, one.error))
        yield replace(one, image=image, error=error)


def _in_dataset(data: Path) -> Iterator[Listed]:
    seen: set[Scene] = set()
    for row in iter_examples(data, remember_scenes=True, allow_unreadable=True):
        if row.scene not in seen:
            seen.add(row.scene)
            yield Listed.of(
                Example(row.scene, id=row.id, split=row.split, group=row.group, source=row.source)
            )


def _in_folder(source: Path, shown: Path) -> Iterator[Listed]:
    if not source.exists():
        raise GroundlingError(f"{source} does not exist")
    path = None
    for path in files_under(source, IMAGE_SUFFIXES) if source.is_dir() else [source]:
        name = path.relative_to(source).as_posix() if source.is_dir() else path.name
        yield Listed.of(Example(Scene(image=path), id=name, source=str(path)))
    if path is None:
        raise GroundlingError(
            f"{shown} holds no pictures, no examples.jsonl and no labelling tool's files; "
            "check its path"
        )


def _in_export(
    source: Path, format: str, images: Path | None
) -> tuple[Iterator[Listed], list[str]]:
    """The scenes, and warnings. Annotations are read whole, since they compete for pictures."""
    imported = import_boxes(READERS[format], source, images=images)
    pictures, tally = dict(imported.pictures), imported.tally
    del tally.counts[ABSENT], tally.counts[UNREADABLE]  # Each is listed, with its reason.
    is_whole = source.is_dir() or (format == "yolo" and not is_label_row(first_line(source)))
    folders = [path.parent for path, one in pictures.items() if isinstance(one, Example)]
    for folder in dict.fromkeys(folders if is_whole else ()):
        for path in entries_of(folder):
            if path.suffix.lower() in IMAGE_SUFFIXES and path not in pictures:
                tally.add(_NO_LABEL_FILE if format == "yolo" else _NOT_LISTED, path)
                if format == "yolo":
                    pictures[path] = Example(Scene(image=path, boxes=[], names=[]))
    root = images.absolute() if images else Export.at(source).root

    def listed(path: Path, outcome: Example | str) -> Listed:
        name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        image = str(path) if (images or source).is_absolute() else os.path.relpath(path)
        if isinstance(outcome, str):
            return Listed(Example(Scene(image=path), id=name), image, outcome)
        return Listed(replace(outcome, id=name, source=image), image)

    return (listed(*item) for item in pictures.items()), tally.lines()
