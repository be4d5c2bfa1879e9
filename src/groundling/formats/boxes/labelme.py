"""LabelMe: one JSON file for each picture, with shapes in pixels."""

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from pydantic import Field, TypeAdapter

from groundling.files.paths import fold
from groundling.files.reading import read_json
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally, stated_score, stated_size
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.geometry import bounding_box
from groundling.formats.boxes.picture_index import ANY_SUFFIX, stem_of
from groundling.formats.documents import Identifier, Number, Record, validated


class _Shape(Record):
    label: str
    points: list[tuple[Number, Number]]
    shape_type: str | None = None
    group_id: Identifier | None = None
    score: object = None


class _Document(Record):
    shapes: list[_Shape]
    path: str | None = Field(None, alias="imagePath")
    data: str | None = Field(None, alias="imageData")
    width: Number | None = Field(None, alias="imageWidth")
    height: Number | None = Field(None, alias="imageHeight")


_DOCUMENT = TypeAdapter(_Document)
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(export: Export, tally: Tally) -> Iterator[Listing]:
    found = False
    for path in export.files(".json"):
        content = read_json(path)
        if export.source.is_dir() and not (isinstance(content, dict) and "shapes" in content):
            tally.add("JSON files that are not LabelMe, left out", path)
            continue
        found = True
        document = validated(_DOCUMENT, content, path, "LabelMe")
        # Shapes with one label and one group are pieces of one object.
        outlines: dict[tuple[str, str | int], list[tuple[float, float]]] = {}
        scores = {}
        for index, shape in enumerate(document.shapes):
            if shape.shape_type in _WITHOUT_AREA:
                tally.add("points and lines, left out", f"{path}, shapes[{index}]")
            else:
                key = (shape.label.strip(), index if shape.group_id is None else shape.group_id)
                outlines.setdefault(key, []).extend(_outline(shape))
                scores[key] = stated_score(shape.score)
        yield Listing(
            path,
            _image_names(path, document, export),
            [NamedBox(key[0], bounding_box(xy), scores[key]) for key, xy in outlines.items()],
            stated_size(document.width, document.height),
            embedded_image=document.data,
            names_its_picture=bool(document.path),
        )
    if not found:
        raise export.nothing_found("LabelMe .json file")


def _image_names(path: Path, document: _Document, export: Export) -> list[str]:
    """Files are often renamed in pairs, which leaves `imagePath` naming some other picture."""
    own, written = export.mirrored(path) + path.stem + ANY_SUFFIX, document.path or ""
    is_stale = fold(stem_of(PureWindowsPath(written).name)) != fold(stem_of(path.stem))
    return [
        *filter(None, [own, written] if is_stale else [written, own]),
        export.mirrored(path) + path.stem,
    ]


def _outline(shape: _Shape) -> list[tuple[float, float]]:
    if shape.shape_type == "circle" and len(shape.points) == 2:
        (x, y), radius = shape.points[0], math.dist(*shape.points)
        return [(x - radius, y - radius), (x + radius, y + radius)]
    return shape.points
