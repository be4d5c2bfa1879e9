"""Pascal VOC: one XML file for each picture, with corners in pixels.

The specification counts pixels from 1, but most tools count from 0 and no file says which,
so corners are taken as written. They are at most one pixel off.
"""

import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

from groundling.data.images import Corners
from groundling.errors import GroundlingError
from groundling.files.paths import fold
from groundling.files.reading import located
from groundling.formats.boxes.annotations import (
    Listing,
    NamedBox,
    Tally,
    parse_number,
    stated_score,
    stated_size,
)
from groundling.formats.boxes.cvat import CVAT_ROOT, cvat_listings
from groundling.formats.boxes.export_folder import Export, entries_of, files_under
from groundling.formats.boxes.geometry import bounding_box, centred_box, rotated_box
from groundling.formats.boxes.picture_index import ANY_SUFFIX, stem_of
from groundling.formats.boxes.split_lists import SplitLists, split_of_list
from groundling.formats.documents import read_xml

REVERSED = "boxes whose corners are reversed, and were swapped; check that xmax is not a width"


def read_voc(export: Export, tally: Tally) -> Iterator[Listing]:
    lists_near, read_lists = cache(lambda folder: _image_sets(folder, export)), cache(SplitLists)
    found = False
    for path in export.files(".xml"):
        root = read_xml(path)
        if root.tag == CVAT_ROOT and root.find("image") is not None:
            tally.add("files in CVAT's own XML, read as by `import cvat`", path)
            yield from cvat_listings(root, path, tally)
        elif root.tag == "annotation":
            split = read_lists(lists_near(path.parent), has_marks=True).split_of(path, tally)
            yield _listing(root, path, export, split, tally)
        else:
            tally.add("XML files that are not Pascal VOC, left out", path)
            continue
        found = True
    if not found:
        raise export.nothing_found("Pascal VOC .xml file (for CVAT's XML, use `import cvat`)")


def _listing(root: Element, path: Path, export: Export, split: str | None, tally: Tally) -> Listing:
    boxes = []
    for index, item in enumerate(root.findall("object"), start=1):
        with located(place := f"{path}, <object> number {index}"):
            if not (name := _text(item, "name")):
                raise GroundlingError("it has no <name>; give it a class")
            if _text(item, "deleted") != "1":
                score = stated_score(_text(item, "score"), _text(item, "confidence"))
                boxes.append(NamedBox(name, _corners(item, place, tally), score))
    with located(path):
        sides = (_text(root, f"size/{side}") or "0" for side in ("width", "height"))
        size = stated_size(*(parse_number(side, "a side in <size>") for side in sides))
    # Files are often renamed in pairs, which leaves <filename> naming some other picture.
    written = [re.split(r"[\\/]", _text(root, tag))[-1] for tag in ("filename", "path")]
    sure = [name for name in written if fold(path.stem) in (fold(name), fold(stem_of(name)))]
    sure += [path.stem + ANY_SUFFIX, path.stem]
    names = [export.mirrored(path) + name for name in (*sure, *written) if name]
    return Listing(
        path, names, boxes, size, split=split, sure_names=len(sure), names_its_picture=any(written)
    )


def _image_sets(folder: Path, export: Export) -> tuple[tuple[Path, str], ...]:
    """The nearest ImageSets folder's lists: those in Main, if it has any."""
    for parent in export.folders_up_from(folder):
        for sets in (path for path in entries_of(parent) if fold(path.name) == "imagesets"):
            lists = [(p, split) for p in files_under(sets, [".txt"]) if (split := split_of_list(p))]
            lists = [one for one in lists if fold(one[0].parent.name) == "main"] or lists
            return tuple([one for one in lists if "_" not in one[0].stem] or lists)
    return ()


def _corners(item: Element, place: str, tally: Tally) -> Corners:
    def numbers(parent: str, *tags: str) -> list[float]:
        return [parse_number(_text(item, f"{parent}/{t}"), f"<{t}> of <{parent}>") for t in tags]

    if item.find("bndbox") is None and item.find("robndbox") is not None:
        *box, radians = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return rotated_box(centred_box(*box), math.degrees(radians))
    if item.find("bndbox") is None and (polygon := item.find("polygon")) is not None:
        xs, ys = (
            [
                parse_number((one.text or "").strip(), f"<{one.tag}> of <polygon>")
                for one in polygon.iter()
                if re.fullmatch(rf"{axis}\d*", one.tag)
            ]
            for axis in "xy"
        )
        return bounding_box(zip(xs, ys, strict=False))
    x0, y0, x1, y1 = numbers("bndbox", "xmin", "ymin", "xmax", "ymax")
    if x1 < x0 or y1 < y0:
        tally.add(REVERSED, place)
    degrees = _text(item, "attributes/attribute[name='rotation']/value") or "0"
    return rotated_box(bounding_box([(x0, y0), (x1, y1)]), parse_number(degrees, "the rotation"))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
