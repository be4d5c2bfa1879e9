"""YOLO: one text file for each picture, with a class and fractions on each line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.paths import fold
from groundling.files.reading import located, read_bytes, read_lines, too_deep
from groundling.formats.boxes.annotations import (
    Listing,
    NamedBox,
    Tally,
    bounding_box,
    parse_number,
)
from groundling.formats.boxes.export_folder import Export, listed_splits, split_in

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_NOT_LABELS = re.compile(r"(readme|licen[cs]e|source|notes|requirements|trainval)\b.*", re.I)
_FOLDERS_SEARCHED_FOR_NAMES = 4
# A box may hang over the edge, but a value past this is in pixels or per cent.
_LARGEST_FRACTION = 2.0


@dataclass(frozen=True)
class _Classes:
    names: dict[int, str]
    has_keypoints: bool = False
    """Whether the values after a box are keypoints, which would otherwise pass for a polygon."""


def read_yolo(export: Export, tally: Tally) -> Iterator[Listing]:
    names_near = cache(_class_names)
    named = None
    if export.source.is_file() and not _is_label_file(export.source):
        named = _read_names(export.source)
        export = Export.at(export.source.parent)
    files = [path for path in export.files(".txt") if _is_label_file(path)]
    # Where there is a labels folder, text files outside it are something else.
    files = [p for p in files if "labels" in p.relative_to(export.root).parts[:-1]] or files
    if not files:
        raise export.nothing_found("YOLO label file")
    splits = listed_splits(export.root)
    for path in files:
        classes = named or names_near(path.parent)
        if classes is None:
            tally.add("label files with no data.yaml or classes.txt; classes are numbers", path)
        boxes = []
        for row, line in enumerate(read_lines(path), start=1):
            if values := line.partition("#")[0].split():
                with located(f"{path}, row {row}"):
                    boxes.append(_box(values, classes))
        split = export.split_of(path) or splits.get(fold(path.stem))
        yield Listing(path, [_image_name(path, export)], boxes, in_fractions=True, split=split)


def _is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not (
        path.name.lower() in _NAME_LISTS
        or _NOT_LABELS.fullmatch(path.name)
        or (path.stem.isalpha() and split_in([path.stem]) and _lists_pictures(path))
    )


def _lists_pictures(path: Path) -> bool:
    """Tells Darknet's `test.txt` from the labels of `test.jpg`."""
    return re.match(r"\d+\s+[-\d.]", next(read_lines(path), "")) is None


def _image_name(path: Path, export: Export) -> str:
    """labels/a/b.txt describes images/a/b, whatever its extension."""
    folders = ["images" if p == "labels" else p for p in path.parent.relative_to(export.root).parts]
    return "/".join([*folders, path.stem])


def _box(values: list[str], classes: _Classes | None) -> NamedBox:
    names = None if classes is None else classes.names
    if classes is not None and classes.has_keypoints:
        values = values[:5]
    index, *fractions = (parse_number(value, "each value") for value in values)
    if not index.is_integer() or index < 0:
        raise GroundlingError(f"a row starts with a class number, not {values[0]!r}")
    if names is not None and int(index) not in names:
        raise GroundlingError(
            f"class {int(index)} has no name: there are {len(names)} names, counted from 0"
        )
    if len(fractions) < 4 or (len(fractions) > 5 and len(fractions) % 2):
        raise GroundlingError(
            f"the row has {len(values)} values; give a class and then either centre x, centre y, "
            "width and height, or a polygon's x and y in pairs"
        )
    if max(map(abs, fractions)) > _LARGEST_FRACTION:
        raise GroundlingError(
            f"{max(fractions, key=abs):g} is not a fraction; YOLO divides by the picture's size"
        )
    name = str(int(index)) if names is None else names[int(index)]
    if len(fractions) > 5:
        return NamedBox(name, bounding_box(zip(fractions[::2], fractions[1::2], strict=True)))
    x, y, width, height = fractions[:4]  # A fifth is a detector's confidence.
    return NamedBox(name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def _class_names(folder: Path) -> _Classes | None:
    """From the nearest file that has them. Its paths are not used, since they are often dead."""
    for parent in [folder, *folder.parents][:_FOLDERS_SEARCHED_FOR_NAMES]:
        lists = [parent / "data.yaml", parent / "dataset.yaml", *(parent / n for n in _NAME_LISTS)]
        for path in filter(Path.is_file, lists):
            return _read_names(path)
        for path in sorted([*parent.glob("*.yaml"), *parent.glob("*.yml")]):
            if any(line.startswith("names:") for line in read_lines(path)):
                return _read_names(path)
    return None


def _read_names(path: Path) -> _Classes:
    if path.suffix.lower() not in (".yaml", ".yml"):
        lines = "".join(read_lines(path)).strip().split("\n")
        if not all(line.strip() for line in lines):
            raise GroundlingError(
                f"{path}: an empty line leaves class numbers in doubt; give one name on each line"
            )
        return _Classes(dict(enumerate(lines)))
    document = _read_yaml(path)
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        re.fullmatch(r"\d{1,9}", key) and isinstance(name, str) for key, name in names.items()
    ):
        raise GroundlingError(f"{path}: `names` must list the classes, or map numbers to them")
    return _Classes({int(key): name for key, name in names.items()}, "kpt_shape" in document)


def _read_yaml(path: Path) -> Any:
    content, depth = read_bytes(path, limits.MAX_SETTINGS_BYTES), 0
    try:
        for event in yaml.parse(content, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.MAX_NESTING:
                raise too_deep()
        # BaseLoader leaves every value as text, so a class called `no` or `1.10` keeps its name.
        # An alias stays a reference, and is never expanded.
        return yaml.load(content, yaml.BaseLoader)
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise GroundlingError(f"{path}: not valid YAML in UTF-8: {cause:.300}") from error
