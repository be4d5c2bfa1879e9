"""COCO detection files and detectors' results: boxes are x, y, width and height in pixels."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from groundling.data.images import Corners
from groundling.errors import GroundlingError
from groundling.files.reading import read_json
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, stated_score, stated_size
from groundling.formats.boxes.export_folder import Export, entries_of, split_in
from groundling.formats.boxes.geometry import bounding_box, overflow, rotated_box
from groundling.formats.boxes.importer import IGNORED, Imported, import_boxes
from groundling.formats.boxes.picture_index import ANY_SUFFIX
from groundling.formats.documents import Identifier, Number, Record, validated

MASKS = "crowd regions that are CVAT's masks or all that a file has, kept as objects"
CORNERS = "files whose `bbox` holds corners and not sizes, as its `area` shows; read as corners"
NUMBERED_CLASSES = "results with no COCO file beside them to name the classes; classes are numbers"
PERHAPS_CORNERS = (
    "files whose boxes overrun their pictures, as if `bbox` held corners; it is read as x, y, "
    "width, height, so check them with `groundling inspect --sheet`"
)


class _Image(Record):
    id: Identifier
    file_name: str
    width: Number | None = None
    height: Number | None = None


class _Category(Record):
    id: Identifier
    name: str


class _Attributes(Record):
    """What CVAT adds to an annotation."""

    occluded: object = None
    rotation: Annotated[Number | object, Field(union_mode="left_to_right")] = None
    """In degrees. Text is some attribute of the user's own."""


class _Annotation(Record):
    image_id: Identifier
    category_id: Identifier
    bbox: list[Number] | None = None
    segmentation: object = None
    iscrowd: bool | None = None
    ignore: object = None
    score: object = None
    area: Annotated[Number | object, Field(union_mode="left_to_right")] = None
    attributes: Annotated[_Attributes | object, Field(union_mode="left_to_right")] = None


class _Result(_Annotation):
    """Some detectors add names, which COCO's own format for results lacks."""

    file_name: str | None = None
    category_name: str | None = None


class _Catalogue(Record):
    images: list[_Image]
    categories: list[_Category]


class _Document(_Catalogue):
    annotations: list[_Annotation]
    info: object = None


_DOCUMENT = TypeAdapter(_Document)
_CATALOGUE = TypeAdapter(_Catalogue)
_RESULTS = TypeAdapter(list[_Result])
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
    found, results = False, []
    for path in instances or files:
        document = read_json(path)
        if is_results(document):
            results.append(path)
            continue
        if export.source.is_dir() and not (isinstance(document, dict) and "images" in document):
            tally.add("JSON files that are not COCO, left out", path)
            continue
        found = True
        yield from _listings(validated(_DOCUMENT, document, path, "COCO"), path, export, tally)
    if not found and not results:
        raise export.nothing_found("COCO .json file")
    for path in results:
        if found:
            tally.add("detectors' results beside a COCO file, left out; name one to use it", path)
        else:
            yield from _result_listings(path, export, tally)


def is_results(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and {"image_id", "category_id"} <= first.keys()


def _result_listings(path: Path, export: Export, tally: Tally) -> Iterator[Listing]:
    """Results give only ids. The COCO file that they answer has the pictures and the names."""
    results = validated(_RESULTS, read_json(path), path, "COCO results")
    catalogue = _catalogue_for(results, path, tally)
    names = {one.category_id: one.category_name for one in results}
    files = {one.image_id: one.file_name for one in results}
    if catalogue is None and not all(names.values()):
        tally.add(NUMBERED_CLASSES, path)
    images = [_Image(id=key, file_name=name or key) for key, name in files.items()]
    categories = [_Category(id=key, name=name or key) for key, name in names.items()]
    document = _Document(
        images=catalogue.images if catalogue else images,
        categories=catalogue.categories if catalogue else categories,
        annotations=[*results],
    )
    for listing in _listings(document, path, export, tally):
        if catalogue is None and (number := listing.image_names[0]).isdecimal():
            guesses = [number + ANY_SUFFIX, number.zfill(12) + ANY_SUFFIX]  # as COCO's are named
            listing = replace(listing, image_names=guesses, names_its_picture=False)
        yield listing


def _catalogue_for(results: list[_Result], path: Path, tally: Tally) -> _Catalogue | None:
    """The one COCO file, beside the results or in `annotations/`, that has all of their ids."""
    if all(one.file_name and one.category_name for one in results):
        return None
    images, classes = {one.image_id for one in results}, {one.category_id for one in results}
    fitting: dict[Path, _Catalogue] = {}
    for other in (*entries_of(path.parent), *entries_of(path.parent / "annotations")):
        if other.suffix.lower() == ".json" and other != path:
            with suppress(GroundlingError):
                known = validated(_CATALOGUE, read_json(other), other, "COCO")
                has_images = images <= {image.id for image in known.images}
                if has_images and classes <= {category.id for category in known.categories}:
                    fitting[other] = known
    if not fitting:
        return None
    (source, catalogue), *others = fitting.items()
    for other, known in others:
        if known != catalogue:
            raise GroundlingError(
                f"{path}: its ids could be those of {source} or of {other}; "
                "put the results in a folder with only the COCO file that they answer"
            )
    tally.add("results whose pictures and classes are named by a COCO file beside them", source)
    return catalogue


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
    all_are_crowds = all(annotation.iscrowd for annotation in document.annotations)
    has_corners = _has_corners(document, path, tally)
    for index, annotation in enumerate(document.annotations):
        place = f"{path}, annotations[{index}]"
        if annotation.category_id not in names:
            raise GroundlingError(
                f"{place}: the category {annotation.category_id} is not in `categories`; add it"
            )
        attributes = annotation.attributes
        is_from_cvat = isinstance(attributes, _Attributes) and attributes.occluded is not None
        if annotation.image_id not in boxes:
            tally.add("boxes for images that the file does not list, left out", place)
        elif annotation.iscrowd and not (all_are_crowds or is_from_cvat):
            tally.add("crowd regions, left out", place)
        elif annotation.ignore == 1:
            tally.add(IGNORED, place)
        else:
            if annotation.iscrowd:
                tally.add(MASKS, place)
            corners = _corners(annotation, has_corners, place)
            if isinstance(attributes, _Attributes) and isinstance(attributes.rotation, float):
                corners = rotated_box(corners, attributes.rotation)
            name, score = names[annotation.category_id], stated_score(annotation.score)
            boxes[annotation.image_id].append(NamedBox(name, corners, score))
    is_upright = (
        isinstance(document.info, dict) and document.info.get("contributor") == "Label Studio"
    )
    split = export.split_of(path) or split_in(re.split(r"[\W_]", path.stem))
    for image in document.images:
        size = stated_size(image.width, image.height)
        yield Listing(
            path, [image.file_name], boxes[image.id], size, split=split, is_drawn_upright=is_upright
        )


def _has_corners(document: _Document, path: Path, tally: Tally) -> bool:
    """Whether `bbox` holds x0, y0, x1, y1, as scripts often write it by mistake."""
    boxed = [(one, one.bbox) for one in document.annotations if one.bbox and len(one.bbox) == 4]
    if not boxed or not all(x0 < x1 and y0 < y1 for _, (x0, y0, x1, y1) in boxed):
        return False

    def fits_area(area: object, width: float, height: float) -> bool:
        return isinstance(area, float) and math.isclose(area, width * height, rel_tol=0.01)

    as_sizes = sum(fits_area(one.area, box[2], box[3]) for one, box in boxed)
    if as_sizes < len(boxed) and all(
        fits_area(one.area, x1 - x0, y1 - y0) for one, (x0, y0, x1, y1) in boxed
    ):
        tally.add(CORNERS, path)
        return True
    sizes = {image.id: stated_size(image.width, image.height) for image in document.images}
    overrunning = sum(
        overflow([(x, y, x + width, y + height)], size) > 1
        and overflow([(x, y, width, height)], size) <= 1
        for one, (x, y, width, height) in boxed
        if (size := sizes.get(one.image_id))
    )
    if 5 * overrunning >= len(boxed):
        tally.add(PERHAPS_CORNERS, path)
    return False


def _corners(annotation: _Annotation, has_corners: bool, place: str) -> Corners:
    if annotation.bbox and len(annotation.bbox) == 4:
        x, y, width, height = annotation.bbox
        return (x, y, width, height) if has_corners else (x, y, x + width, y + height)
    if annotation.bbox or not isinstance(annotation.segmentation, list):
        raise GroundlingError(f"{place}: `bbox` must be four numbers: x, y, width, height")
    polygons = validated(_POLYGONS, annotation.segmentation, place, "`segmentation`")
    return bounding_box(p for xy in polygons for p in zip(xy[::2], xy[1::2], strict=False))
