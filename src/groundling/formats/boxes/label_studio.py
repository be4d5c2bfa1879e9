"""Label Studio's JSON export: shapes in per cent, with a rotation about the first corner."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import Field, TypeAdapter

from groundling.data.images import Corners
from groundling.errors import GroundlingError
from groundling.files.reading import read_json
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, stated_score, stated_size
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.geometry import bounding_box, ellipse_box, rotated_box
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES
from groundling.formats.documents import Number, Record, validated


class _Value(Record):
    x: Number | None = None
    y: Number | None = None
    width: Number | None = None
    height: Number | None = None
    rotation: Number | None = None
    radius_x: Number | None = Field(default=None, alias="radiusX")
    radius_y: Number | None = Field(default=None, alias="radiusY")
    points: list[tuple[Number, Number]] | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    ellipselabels: list[str] | None = None
    labels: list[str] | None = None


class _Result(Record):
    type: str
    id: str | None = None
    to_name: str = ""
    item_index: int | None = None
    """Which of a list of pictures the shape is on."""
    value: _Value = _Value()
    original_width: Number | None = None
    original_height: Number | None = None
    score: object = None


class _Annotation(Record):
    result: list[_Result]
    was_cancelled: bool | None = None
    ground_truth: bool | None = None


class _Task(Record):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = None
    completions: list[_Annotation] | None = None
    """The name for annotations before version 1."""
    predictions: object = None
    """A detector's results, or only their ids."""


_TASKS = TypeAdapter(list[_Task])
_ANNOTATIONS = TypeAdapter(list[_Annotation])
_RECTANGLES = ("rectanglelabels", "rectangle")
_POLYGONS = ("polygonlabels", "polygon")
_ELLIPSES = ("ellipselabels", "ellipse")


def read_label_studio(export: Export, tally: Tally) -> Iterator[Listing]:
    """Rectangles and ellipses become boxes. Polygons do only in a file that has no rectangles."""
    found = False
    for path in export.files(".json"):
        content = read_json(path)
        content = content if isinstance(content, list) else [content]
        if not any(isinstance(task, dict) and "data" in task for task in content):
            tally.add("JSON files that are not Label Studio's, left out", path)
            continue
        found = True
        tasks = validated(_TASKS, content, path, "Label Studio JSON")
        if not any(task.annotations or task.completions for task in tasks):
            tasks = _as_predicted(tasks, path, tally)
        chosen = [_choose(task, f"{path}, task {n}", tally) for n, task in enumerate(tasks, 1)]
        types = {result.type for results in chosen for result in results or ()}
        shapes = _ELLIPSES + (_RECTANGLES if types.intersection(_RECTANGLES) else _POLYGONS)
        for number, (task, results) in enumerate(zip(tasks, chosen, strict=True), start=1):
            if results is not None:
                place = f"{path}, task {number}"
                for address, own in _by_picture(task, results, shapes, place, tally).items():
                    yield _listing(address, own, shapes, path, place, tally)
    if not found:
        raise export.nothing_found("Label Studio tasks (export as JSON, not JSON-MIN)")


def _as_predicted(tasks: list[_Task], path: Path, tally: Tally) -> list[_Task]:
    """The tasks with a detector's predictions in the place of annotations."""
    predicted = []
    for number, task in enumerate(tasks, start=1):
        listed = task.predictions if isinstance(task.predictions, list) else []
        place, whole = f"{path}, task {number}", [one for one in listed if isinstance(one, dict)]
        if whole:
            tally.add("tasks whose predictions are used, as the file has no annotations", place)
        annotations = validated(_ANNOTATIONS, whole, place, "`predictions`")
        predicted.append(task.model_copy(update={"annotations": annotations}))
    return predicted


def _choose(task: _Task, place: str, tally: Tally) -> list[_Result] | None:
    done = [a for a in task.annotations or task.completions or () if not a.was_cancelled]
    if not done:
        tally.add("tasks that nobody annotated, left out", place)
        return None
    if len(done) > 1:
        tally.add("tasks with several annotations; the ground truth or the first is used", place)
    return max(done, key=lambda annotation: bool(annotation.ground_truth)).result


def _by_picture(
    task: _Task, results: list[_Result], shapes: tuple[str, ...], place: str, tally: Tally
) -> dict[str, list[_Result]]:
    """The results on each of a task's pictures, by its address."""
    pictures: dict[str, list[str]] = {}
    for key, value in task.data.items():
        addresses = value if isinstance(value, list) else [value]
        if addresses and all(isinstance(one, str) for one in addresses):
            is_picture = Path(_path_in(addresses[0])).suffix.lower() in IMAGE_SUFFIXES
            if is_picture or key == "image":
                pictures[key] = addresses
    # `to_name` names a tag in the project's settings, which need not be its key in `data`.
    usual = next(iter(pictures)) if len(pictures) == 1 else "image"
    drawn = [result for result in results if result.type in shapes]
    tags = {result.to_name for result in drawn}
    if unknown := tags - pictures.keys() if drawn else {usual} - pictures.keys():
        if not drawn and pictures:
            return {address: results for addresses in pictures.values() for address in addresses}
        if usual not in pictures or (len(tags) > 1 and len(pictures) > 1):
            raise GroundlingError(
                f"{place}: `data` has no picture under the key {min(unknown)!r:.60}; give each "
                "picture the key that its boxes have as `to_name`"
            )
        if len(pictures) > 1:
            tally.add("tasks with several pictures, whose boxes were put on `image`", place)
    by_address: dict[str, list[_Result]] = {} if drawn else {pictures[usual][0]: []}
    for result in results:
        addresses = pictures.get(result.to_name) or pictures.get(usual, [])
        if 0 <= (index := result.item_index or 0) < len(addresses):
            by_address.setdefault(addresses[index], []).append(result)
        elif result.type in shapes:
            raise GroundlingError(f"{place}: `item_index` is {index}, past the task's pictures")
    return by_address


def _listing(
    address: str,
    results: list[_Result],
    shapes: tuple[str, ...],
    path: Path,
    place: str,
    tally: Tally,
) -> Listing:
    sizes = (stated_size(result.original_width, result.original_height) for result in results)
    size = next(filter(None, sizes), None)
    # Results with one id are one region, and a plain shape gets its class from a second result.
    separate: dict[str | None, list[str]] = {}
    for result in results:
        if result.type == "labels":
            separate.setdefault(result.id, []).extend(result.value.labels or ())
    regions: dict[tuple[str | int, Corners], list[str]] = {}
    for index, result in enumerate(results):
        value = result.value
        if result.type in shapes:
            names = regions.setdefault((result.id or index, _corners(value, size, place)), [])
            names += value.rectanglelabels or value.polygonlabels or value.ellipselabels or []
            names += separate.get(result.id, [])
        elif result.type != "labels":
            tally.add(f"results of the type {result.type:.40}, left out", place)
    scores = {one.id or index: one.score for index, one in enumerate(results) if one.type in shapes}
    boxes = [
        NamedBox(" ".join(dict.fromkeys(names)), box, stated_score(scores[key]))
        for (key, box), names in regions.items()
    ]
    return Listing(path, _image_names(address), boxes, size, in_fractions=size is None)


def _corners(value: _Value, size: tuple[float, float] | None, place: str) -> Corners:
    across, down = (side / 100 for side in size or (1, 1))
    if value.points is not None:
        return bounding_box((x * across, y * down) for x, y in value.points)
    if value.rotation and size is None:
        raise GroundlingError(
            f"{place}: a rotated box needs `original_width` and `original_height`"
        )
    is_ellipse = value.radius_x is not None
    width, height = (value.radius_x, value.radius_y) if is_ellipse else (value.width, value.height)
    if value.x is None or value.y is None or width is None or height is None:
        raise GroundlingError(f"{place}: a rectangle needs `x`, `y`, `width` and `height`")
    x, y, width, height = value.x * across, value.y * down, width * across, height * down
    if is_ellipse:
        return ellipse_box((x, y), (width, height), value.rotation or 0)
    box = bounding_box([(x, y), (x + width, y + height)])
    return rotated_box(box, value.rotation or 0, pivot=(x, y))


def _image_names(address: str) -> list[str]:
    """Addresses are never fetched. Their folders are the server's, so they count as absolute."""
    path = _path_in(address)
    if upload := re.search(r"(?:^|/)upload/(?:\d+/)?((?:[0-9a-f]{8}-)?([^/]*))$", path):
        return [upload[1], upload[2]]
    return ["/" + path if "?d=" in address or "://" in path else path]


def _path_in(address: str) -> str:
    local_file = re.search(r"[?&]d=([^&]*)", address)
    return unquote(local_file[1] if local_file else address.partition("?")[0])
