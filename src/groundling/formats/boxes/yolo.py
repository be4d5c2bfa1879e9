"""YOLO: one text file for each picture, with a class and fractions on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from groundling.errors import GroundlingError
from groundling.files.paths import fold
from groundling.files.reading import located, read_lines
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, parse_number
from groundling.formats.boxes.export_folder import Export, entries_of
from groundling.formats.boxes.geometry import bounding_box, centred_box
from groundling.formats.boxes.picture_index import ANY_SUFFIX, stem_of
from groundling.formats.boxes.split_lists import SplitLists, split_of_list
from groundling.formats.boxes.yolo_settings import (
    NAME_LISTS,
    Settings,
    find_settings,
    read_settings,
)

_NOT_LABELS = re.compile(r"(readme|licen[cs]e|source|notes|requirements|trainval)\b.*", re.I)
_LABEL_ROW = re.compile(r"[-+\d.,eE]+(\s+[-+\d.,eE]+){4,}")
# A box may hang over the edge, but a value past this is in pixels or per cent.
_LARGEST_FRACTION = 2.0
_BODY_KEYPOINTS = 17

_Row = tuple[str, list[float]]
"""Where a row is, and its class number and other values."""


def read_yolo(export: Export, tally: Tally) -> Iterator[Listing]:
    named = None
    if export.source.is_file() and not is_label_file(export.source):
        named = read_settings(export.source)
        export = Export.at(export.source.parent)
    files = [path for path in export.files(".txt") if is_label_file(path)]
    # Where there is a labels folder, text files outside it are something else.
    files = [p for p in files if "labels" in map(fold, export.folders_to(p))] or files
    if not files:
        raise export.nothing_found("YOLO label file")
    settings_near = cache(lambda folder: named or find_settings(folder, export, tally))
    lists_near = cache(lambda folder: _lists(folder, export, settings_near(folder)))
    read_lists = cache(SplitLists)
    rows = {path: list(_rows(path)) for path in files}
    unexplained = [r for p in files if not settings_near(p.parent).has_keypoints for r in rows[p]]
    has_keypoints = _look_like_keypoints(unexplained, tally)
    is_tracked = not has_keypoints and _look_tracked(unexplained, tally)
    # A tracker that saves no confidence ends each row in a whole number, its id.
    has_scores = is_tracked or any(len(row) % 2 == 0 and row[-1] % 1 for _, row in unexplained)
    for path in files:
        settings = settings_near(path.parent)
        if settings.names is None:
            tally.add("label files with no data.yaml or classes.txt; classes are numbers", path)
        boxes = []
        for place, (index, *values) in rows[path]:
            score = None
            if settings.has_keypoints or has_keypoints:
                values = values[:4]
            elif extras := len(values) % 2 or 2 * (is_tracked and len(values) > 4):
                values, score = values[:-extras], values[-extras] if has_scores else None
                if len(values) > 4 or extras > 1:
                    tally.add("rows taken to end in a confidence or a track id", place)
            with located(place):
                boxes.append(replace(_box(index, values, settings), score=score))
        split = read_lists(lists_near(path.parent)).split_of(path, tally)
        # Without a labels folder, the pictures' folder may be called anything.
        name = export.mirrored(path) or "/".join(["", *export.folders_to(path), ""])
        names = [name + path.stem + ANY_SUFFIX, name + path.stem]
        split = split or settings.split_of(path) or export.split_of(path)
        yield Listing(path, names, boxes, in_fractions=True, split=split, names_its_picture=False)


def first_line(path: Path) -> str:
    with suppress(GroundlingError):
        return next(filter(None, map(str.strip, read_lines(path))), "")
    return "unreadable"


def is_label_row(line: str) -> bool:
    return _LABEL_ROW.fullmatch(line.partition("#")[0].strip()) is not None


def is_label_file(path: Path) -> bool:
    """Goes by the first line, since a picture may be called `test` or `license-plate`."""
    if path.suffix.lower() != ".txt":
        return False
    if is_label_row(first := first_line(path)):
        return True
    if path.name.lower() in NAME_LISTS or stem_of(first) != first:
        return False
    if not (_NOT_LABELS.fullmatch(path.name) or split_of_list(path)):
        return True
    return not first and (
        "labels" in map(fold, path.parent.parts[-2:])
        or any(fold(stem_of(one.name)) == fold(path.stem) for one in entries_of(path.parent))
    )


def _lists(folder: Path, export: Export, settings: Settings) -> tuple[tuple[Path, str], ...]:
    """The lists that the settings name, or else those in the nearest folder that has any."""
    if settings.lists:
        return settings.lists
    for parent in export.folders_up_from(folder):
        named = [(path, split) for path in entries_of(parent) if (split := split_of_list(path))]
        if lists := tuple(one for one in named if one[0].is_file() and not is_label_file(one[0])):
            return lists
    return ()


def _rows(path: Path) -> Iterator[_Row]:
    for number, line in enumerate(read_lines(path), start=1):
        if written := line.partition("#")[0].split():
            with located(place := f"{path}, row {number}"):
                values = [parse_number(value, "each value") for value in written]
                if len(values) < 5:
                    raise GroundlingError(
                        f"the row has {len(values)} values; give a class and then either centre x, "
                        "centre y, width and height, or a polygon's x and y in pairs"
                    )
            yield place, values


def _look_like_keypoints(rows: Sequence[_Row], tally: Tally) -> bool:
    """Whether rows are boxes with keypoints, which only `kpt_shape` would say for certain."""
    lengths = {len(values) for _, values in rows}
    if len(lengths) != 1 or (after_box := lengths.pop() - 5) < 3:
        return False
    flags = {flag for _, values in rows for flag in values[7::3]}
    has_flags = flags <= {0, 1, 2} and (2 in flags or len(rows) > 2)
    is_body = any(
        0 <= after_box - step * _BODY_KEYPOINTS <= 2 and _points_lie_in_box(rows, step)
        for step in (2, 3)
    )
    if has_flags or is_body:
        tally.add("exports taken to have keypoints after each box, which are dropped", rows[0][0])
    elif len(rows) > 1 and after_box > 6:
        tally.add(
            "exports whose rows are all as long, read as polygons; if they are boxes with "
            "keypoints, add `kpt_shape` to data.yaml",
            rows[0][0],
        )
    return has_flags or is_body


def _points_lie_in_box(rows: Sequence[_Row], step: int) -> bool:
    """Roughly, since a detector's do. A keypoint that is not seen is written as 0, 0."""
    return all(
        (x, y) == (0, 0) or (abs(x - row[1]) <= row[3] and abs(y - row[2]) <= row[4])
        for _, row in rows
        for x, y in list(zip(row[5::step], row[6::step], strict=False))[:_BODY_KEYPOINTS]
    )


def _look_tracked(rows: Sequence[_Row], tally: Tally) -> bool:
    """Whether a row's last two values are a confidence and a track id, rather than a point."""
    paired = [(place, values) for place, values in rows if len(values) > 5 and len(values) % 2]
    if not paired or not all(values[-1].is_integer() for _, values in paired):
        return False
    ids = [values[-1] for _, values in paired]
    if max(ids) > 1 or len(ids) > 2 or all(len(values) == 7 for _, values in paired):
        return True
    tally.add("polygons whose last point could be a confidence and a track id", paired[0][0])
    return False


def _box(index: float, fractions: Sequence[float], settings: Settings) -> NamedBox:
    if not index.is_integer() or index < 0:
        raise GroundlingError(f"a row starts with a class number, not {index:g}")
    if settings.names is not None and int(index) not in settings.names:
        raise GroundlingError(
            f"class {int(index)} has no name: {settings.path} has {len(settings.names)} names, "
            "counted from 0"
        )
    if max(map(abs, fractions)) > _LARGEST_FRACTION:
        raise GroundlingError(
            f"{max(fractions, key=abs):g} is not a fraction; YOLO divides by the picture's size"
        )
    name = str(int(index)) if settings.names is None else settings.names[int(index)]
    if len(fractions) == 4:
        return NamedBox(name, centred_box(*fractions))
    return NamedBox(name, bounding_box(zip(fractions[::2], fractions[1::2], strict=True)))
