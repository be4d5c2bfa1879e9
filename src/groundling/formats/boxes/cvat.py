"""CVAT's own XML, for images or for video: shapes in pixels, rotated about their centres."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from groundling.data.images import Corners
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.formats.boxes.annotations import (
    Listing,
    NamedBox,
    Tally,
    parse_number,
    stated_score,
    stated_size,
)
from groundling.formats.boxes.export_folder import Export, split_in
from groundling.formats.boxes.geometry import bounding_box, ellipse_box, rotated_box
from groundling.formats.boxes.picture_index import ANY_SUFFIX
from groundling.formats.documents import read_xml

CVAT_ROOT = "annotations"


def read_cvat(export: Export, tally: Tally) -> Iterator[Listing]:
    found = False
    for path in export.files(".xml"):
        root = read_xml(path)
        if root.tag == CVAT_ROOT:
            found = True
            yield from cvat_listings(root, path, tally)
        else:
            tally.add("XML files that are not CVAT's, left out", path)
    if not found:
        raise export.nothing_found("CVAT annotations.xml (for Pascal VOC, use `import voc`)")


def cvat_listings(root: Element, path: Path, tally: Tally) -> Iterator[Listing]:
    task_subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset")
    for image in root.findall("image"):
        name = image.get("name", "")
        with located(place := f"{path}, <image> {name!r:.80}"):
            boxes = _boxes(((shape.get("label", ""), shape) for shape in image), place, tally)
            size = stated_size(*(_number(image, side, "0") for side in ("width", "height")))
        yield _listing(path, name, image.get("subset", task_subset), boxes, size)
    frames: dict[tuple[str | None, int], list[tuple[str, Element]]] = {}
    for track in root.findall("track"):
        with located(f"{path}, <track> {track.get('id')}"):
            for shape in track:
                key = track.get("subset", task_subset), int(_number(shape, "frame"))
                frames.setdefault(key, []).append((track.get("label", ""), shape))
    for (subset, frame), shapes in sorted(frames.items(), key=lambda item: item[0][1]):
        with located(place := f"{path}, frame {frame}"):
            boxes = _boxes(shapes, place, tally)
        yield _listing(path, f"frame_{frame:06d}{ANY_SUFFIX}", subset, boxes, None)


def _listing(
    path: Path,
    name: str,
    subset: str | None,
    boxes: list[NamedBox],
    size: tuple[float, float] | None,
) -> Listing:
    # A project's export has a folder for each subset, and a task's has none.
    names = [f"{subset}/{name}", name] if subset else [name]
    return Listing(path, names, boxes, size, split=split_in([subset or ""]))


def _boxes(shapes: Iterable[tuple[str, Element]], place: str, tally: Tally) -> list[NamedBox]:
    boxes = []
    for label, shape in shapes:
        if shape.get("outside") == "1":
            continue
        if (corners := _corners(shape)) is None:
            tally.add(f"shapes of the type {shape.tag:.40}, left out", place)
        else:
            boxes.append(NamedBox(label, corners, _score(shape)))
    return boxes


def _score(shape: Element) -> float | None:
    attributes = {one.get("name", "").lower(): one.text for one in shape.findall("attribute")}
    return stated_score(shape.get("score"), attributes.get("score"), attributes.get("confidence"))


def _corners(shape: Element) -> Corners | None:
    def numbers(*names: str) -> list[float]:
        return [_number(shape, name) for name in names]

    degrees = _number(shape, "rotation", "0")
    match shape.tag:
        case "box":
            x0, y0, x1, y1 = numbers("xtl", "ytl", "xbr", "ybr")
            return rotated_box(bounding_box([(x0, y0), (x1, y1)]), degrees)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return ellipse_box((x, y), (across, down), degrees)
        case "mask":
            x, y, width, height = numbers("left", "top", "width", "height")
            return x, y, x + width, y + height
        case "polygon":
            written = re.split("[,;]", shape.get("points", "").strip("; "))
            values = [parse_number(value, "each of `points`") for value in written]
            if len(values) % 2:
                raise GroundlingError("`points` must be pairs, as in 1.5,2;3,4;5,6")
            return bounding_box(zip(values[::2], values[1::2], strict=True))
    return None


def _number(element: Element, name: str, default: str = "") -> float:
    return parse_number(element.get(name, default), f"`{name}` of <{element.tag}>")
