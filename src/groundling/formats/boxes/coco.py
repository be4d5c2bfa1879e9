"""COCO detection files: boxes are x, y, width and height in pixels."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from groundling.errors import GroundlingError
from groundling.files.reading import read_json
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, bounding_box, stated_size
from groundling.formats.boxes.export_folder import Export, split_in
from groundling.formats.boxes.importer import Imported, import_boxes
from groundling.formats.documents import Number, Record, validated


class _Image(Record):
    id: str
    file_name: str
    width: Number | None = None
    height: Number | None = None


class _Category(Record):
    id: str
    name: str


class _Annotation(Record):
    image_id: str
    category_id: str
    bbox: list[Number] | None = None
    segmentation: object = None
    iscrowd: bool | None = None


class _Document(Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


_DOCUMENT = TypeAdapter(_Document)
_POLYGONS = TypeAdapter(list[list[Number]])


def import_coco(
    source: Path, *, splits: Path | None = None, images: Path | None = None
) -> Imported:
    """The scenes in a COCO file, or in all of those under a folder."""
    return import_boxes(read_coco, source, splits=splits, images=images)


def read_coco(export: Export, tally: Tally) -> Iterator[Listing]:
    files = export.files(".json")
    # The original release puts captions and keypoints for the same pictures beside these.
    instances = [path for path in files if path.name.startswith("instances_")]
    found = False
    for path in instances or files:
        document = read_json(path)
        if export.source.is_dir() and not (isinstance(document, dict) and "images" in document):
            tally.add("JSON files that are not COCO, left out", path)
            continue
        found = True
        yield from _listings(validated(_DOCUMENT, document, path, "COCO"), path, export, tally)
    if not found:
        raise export.nothing_found("COCO .json file")


def _listings(document: _Document, path: Path, export: Export, tally: Tally) -> Iterator[Listing]:
    names: dict[str, str] = {}
    for category in document.categories:
        if names.setdefault(category.id, category.name) != category.name:
            raise GroundlingError(f"{path}: two categories have the id {category.id}; renumber one")
    boxes: dict[str, list[NamedBox]] = {}
    for image in document.images:
        if image.id in boxes:
            raise GroundlingError(f"{path}: two images have the id {image.id}; renumber one")
        boxes[image.id] = []
    for index, annotation in enumerate(document.annotations):
        place = f"{path}, annotations[{index}]"
        if annotation.category_id not in names:
            raise GroundlingError(
                f"{place}: the category {annotation.category_id} is not in `categories`; add it"
            )
        if annotation.image_id not in boxes:
            tally.add("boxes for images that the file does not list, left out", place)
        elif annotation.iscrowd:
            tally.add("crowd regions, left out", place)
        else:
            name = names[annotation.category_id]
            boxes[annotation.image_id].append(_box(annotation, name, place))
    split = export.split_of(path) or split_in(re.split(r"[\W_]", path.stem))
    for image in document.images:
        size = stated_size(image.width, image.height)
        yield Listing(path, [image.file_name], boxes[image.id], size, split=split)


def _box(annotation: _Annotation, name: str, place: str) -> NamedBox:
    if annotation.bbox and len(annotation.bbox) == 4:
        x, y, width, height = annotation.bbox
        return NamedBox(name, (x, y, x + width, y + height))
    if annotation.bbox or not isinstance(annotation.segmentation, list):
        raise GroundlingError(f"{place}: `bbox` must be four numbers: x, y, width, height")
    polygons = validated(_POLYGONS, annotation.segmentation, place, "`segmentation`")
    return NamedBox(
        name, bounding_box(p for xy in polygons for p in zip(xy[::2], xy[1::2], strict=False))
    )
