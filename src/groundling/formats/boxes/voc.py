"""Pascal VOC: one XML file for each picture, with corners in pixels.

The specification counts pixels from 1, but most tools count from 0 and no file says which,
so corners are taken as written. They are at most one pixel off.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from groundling.errors import GroundlingError
from groundling.files.paths import fold
from groundling.files.reading import located
from groundling.formats.boxes.annotations import (
    Listing,
    NamedBox,
    Tally,
    bounding_box,
    parse_number,
    stated_size,
)
from groundling.formats.boxes.export_folder import Export, listed_splits
from groundling.formats.documents import read_xml


def read_voc(export: Export, tally: Tally) -> Iterator[Listing]:
    image_sets = cache(lambda folder: listed_splits(folder / "ImageSets" / "Main"))
    found = False
    for path in export.files(".xml"):
        root = read_xml(path)
        if root.tag != "annotation":
            tally.add("XML files that are not Pascal VOC, left out", path)
            continue
        found = True
        boxes = []
        for index, item in enumerate(root.findall("object"), start=1):
            with located(f"{path}, <object> number {index}"):
                boxes.append(_box(item))
        with located(path):
            width, height = (_text(root, f"size/{side}") for side in ("width", "height"))
            size = stated_size(*(_side(side) for side in (width, height)))
        split = image_sets(path.parent.parent).get(fold(path.stem))
        yield Listing(path, _image_names(path, root), boxes, size, split=split)
    if not found:
        raise export.nothing_found("Pascal VOC .xml file")


def _image_names(path: Path, root: Element) -> list[str]:
    """Files are often renamed in pairs, which leaves <filename> naming some other picture."""
    written = [re.split(r"[\\/]", _text(root, tag))[-1] for tag in ("filename", "path")]
    matching = [name for name in written if fold(name).startswith(fold(path.stem) + ".")]
    return list(filter(None, [*matching, path.stem, *written]))


def _box(item: Element) -> NamedBox:
    name = _text(item, "name")
    if not name:
        raise GroundlingError("it has no <name>; give it a class")
    x0, y0, x1, y1 = (
        parse_number(_text(item, f"bndbox/{tag}"), f"<{tag}> of <bndbox>")
        for tag in ("xmin", "ymin", "xmax", "ymax")
    )
    return NamedBox(name, bounding_box([(x0, y0), (x1, y1)]))


def _side(text: str) -> float | None:
    return parse_number(text, "a side in <size>") if text else None


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
