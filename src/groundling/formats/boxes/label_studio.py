"""Label Studio's JSON export: shapes in per cent, with a rotation about the first corner."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import TypeAdapter

from groundling.data.images import Corners
from groundling.errors import GroundlingError
from groundling.files.reading import read_json
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, bounding_box, stated_size
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES
from groundling.formats.documents import Number, Record, validated


class _Value(Record):
    x: Number | None = None
    y: Number | None = None
    width: Number | None = None
    height: Number | None = None
    rotation: Number | None = None
    points: list[tuple[Number, Number]] | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    labels: list[str] | None = None


class _Result(Record):
    type: str
    id: str | None = None
    value: _Value = _Value()
    original_width: Number | None = None
    original_height: Number | None = None


class _Annotation(Record):
    result: list[_Result]
    was_cancelled: bool | None = None
    ground_truth: bool | None = None


class _Task(Record):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = None
    completions: list[_Annotation] | None = None
    """The name for annotations before version 1."""


_TASKS = TypeAdapter(list[_Task])
_RECTANGLES = ("rectanglelabels", "rectangle")
_POLYGONS = ("polygonlabels", "polygon")


def read_label_studio(export: Export, tally: Tally) -> Iterator[Listing]:
    """Rectangles become boxes. Polygons do only in a file that has no rectangles."""
    found = False
    for path in export.files(".json"):
        content = read_json(path)
        content = content if isinstance(content, list) else [content]
        if not any(isinstance(task, dict) and "data" in task for task in content):
            tally.add("JSON files that are not Label Studio's, left out", path)
            continue
        found = True
        tasks = validated(_TASKS, content, path, "Label Studio JSON")
        chosen = [_choose(task, f"{path}, task {n}", tally) for n, task in enumerate(tasks, 1)]
        types = {result.type for results in chosen for result in results or ()}
        shapes = _RECTANGLES if types.intersection(_RECTANGLES) else _POLYGONS
        for number, (task, results) in enumerate(zip(tasks, chosen, strict=True), start=1):
            if results is not None:
                yield _listing(task, results, shapes, path, f"{path}, task {number}", tally)
    if not found:
        raise export.nothing_found("Label Studio tasks (export as JSON, not JSON-MIN)")


def _choose(task: _Task, place: str, tally: Tally) -> list[_Result] | None:
    done = [a for a in task.annotations or task.completions or () if not a.was_cancelled]
    if not done:
        tally.add("tasks that nobody annotated, left out", place)
        return None
    if len(done) > 1:
        tally.add("tasks with several annotations; the ground truth or the first is used", place)
    return max(done, key=lambda annotation: bool(annotation.ground_truth)).result


def _listing(
    task: _Task,
    results: list[_Result],
    shapes: tuple[str, ...],
    path: Path,
    place: str,
    tally: Tally,
) -> Listing:
    # A plain shape gets its class from a second result with the same id.
    separate = {result.id: result.value.labels for result in results if result.type == "labels"}
    sizes = (stated_size(result.original_width, result.original_height) for result in results)
    size = next(filter(None, sizes), None)
    boxes = []
    for result in results:
        value = result.value
        names = value.rectanglelabels or value.polygonlabels or separate.get(result.id)
        if result.type in shapes:
            boxes.append(NamedBox(" ".join(names or ()), _corners(value, size, place)))
        elif result.type != "labels":
            tally.add(f"results of the type {result.type:.40}, left out", place)
    return Listing(path, _image_names(task, place), boxes, size, in_fractions=size is None)


def _corners(value: _Value, size: tuple[float, float] | None, place: str) -> Corners:
    across, down = (side / 100 for side in size or (1, 1))
    if value.points is not None:
        return bounding_box((x * across, y * down) for x, y in value.points)
    if value.x is None or value.y is None or value.width is None or value.height is None:
        raise GroundlingError(f"{place}: a rectangle needs `x`, `y`, `width` and `height`")
    if value.rotation and size is None:
        raise GroundlingError(
            f"{place}: a rotated box needs `original_width` and `original_height`"
        )
    angle = math.radians(value.rotation or 0)
    cos, sin = math.cos(angle), math.sin(angle)
    return bounding_box(
        (value.x * across + dx * cos - dy * sin, value.y * down + dx * sin + dy * cos)
        for dx in (0, value.width * across)
        for dy in (0, value.height * down)
    )


def _image_names(task: _Task, place: str) -> list[str]:
    """Addresses are never fetched: only their file names are used."""
    texts = {key: value for key, value in task.data.items() if isinstance(value, str)}
    paths = {key: _path_in(address) for key, address in texts.items()}
    pictures = [path for path in paths.values() if Path(path).suffix.lower() in IMAGE_SUFFIXES]
    if "image" not in paths and len(pictures) != 1:
        raise GroundlingError(f"{place}: `data` must name one picture, under the key `image`")
    path = paths["image"] if "image" in paths else pictures[0]
    without_upload_prefix = re.sub(r"(^|/)[0-9a-f]{8}-(?=[^/]*$)", r"\1", path)
    return [path, without_upload_prefix]


def _path_in(address: str) -> str:
    local_file = re.search(r"[?&]d=([^&]*)", address)
    return unquote(local_file[1] if local_file else address.partition("?")[0])
