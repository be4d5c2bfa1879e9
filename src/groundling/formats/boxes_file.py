"""What `--boxes` gives for one picture: a JSON list, or a labelling tool's or detector's file."""

import filecmp
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from groundling.data.images import image_size
from groundling.data.reading import parse_boxes
from groundling.data.rows import scene_from_row
from groundling.data.schema import Scene, check_boxes
from groundling.errors import GroundlingError
from groundling.files.paths import fold, is_file, locate, path_parts
from groundling.files.reading import located, read_json
from groundling.formats.boxes.annotations import Listing, Tally
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.importer import RESIZED, WRONG_SIZE, mark_fractions, scene_for
from groundling.formats.boxes.picture_index import ANY_SUFFIX, PictureIndex, shared_tail, stem_of
from groundling.formats.boxes.readers import READERS
from groundling.formats.boxes.yolo import first_line, is_label_file
from groundling.formats.recognising import annotation_format, json_format

logger = logging.getLogger(__name__)


def scene_with_boxes(picture: Path, given: str) -> Scene:
    """The picture with its boxes, and with their names and confidences if a file has them."""
    if not is_file(file := Path(given)):
        return Scene(image=picture, boxes=parse_boxes(given))
    suffix = file.suffix.lower()
    if suffix == ".xml":
        format = annotation_format(file)
    elif suffix == ".txt" and not first_line(file).startswith(("[", "{")):
        format = "yolo"
    elif (format := json_format(document := read_json(file))) is None:
        with located(file):
            if not isinstance(document, dict):
                return Scene(image=picture, boxes=check_boxes(document))
            if "boxes" in document:
                row = {name: document.get(name) for name in ("boxes", "names", "scores", "parents")}
                return replace(scene_from_row(row | {"image": "."}, Path()), image=picture)
    if format is None:
        raise GroundlingError(
            f"{file} holds no boxes that can be read; give a JSON list such as [[10, 20, 60, 90]], "
            "or a VOC, YOLO, LabelMe, COCO, CVAT or Label Studio file"
        )
    return _from_annotations(picture, file, format)


def _from_annotations(picture: Path, file: Path, format: str) -> Scene:
    size, export, tally = image_size(picture), Export.at(file), Tally()
    if format == "yolo" and not is_label_file(file):
        raise GroundlingError(
            f"{file} is not a YOLO label file, whose rows are a class number and fractions; "
            f"give the one for this picture, such as {picture.stem}.txt"
        )
    listings = mark_fractions(list(READERS[format](export, tally)), tally)
    listing = _listing_of(picture.absolute(), listings, export)
    with located(file):
        scene = scene_for(listing, picture, listings, tally)
    if listing.size and (tally.counts[RESIZED] or tally.counts[WRONG_SIZE]):
        remedy = "give this picture's own file"
        if tally.counts[RESIZED]:
            remedy += ", or if it was resized, let `groundling import` scale the boxes"
        raise GroundlingError(
            f"{file} is for a picture of {listing.size[0]:g} by {listing.size[1]:g} pixels, but "
            f"{picture} is {size[0]} by {size[1]}; {remedy}"
        )
    for line in tally.lines():
        logger.warning("%s", line)
    return scene


def _listing_of(picture: Path, listings: Sequence[Listing], export: Export) -> Listing:
    file, index = export.source, PictureIndex([picture])
    ranked = []
    for listing in listings:
        for name in filter(index.candidates, listing.image_names):
            *folders, last = map(fold, path_parts(name))
            ranked.append(((last == fold(picture.name), shared_tail(folders, picture)), listing))
    best = max((rank for rank, _ in ranked), default=None)
    fitting = [listing for rank, listing in ranked if rank == best]
    if not fitting and len(listings) == 1 and _may_be_of(picture, listings[0], file):
        fitting = [*listings]
    if not fitting:
        listed = [one.image_names[-1].removesuffix(ANY_SUFFIX).lstrip("/") for one in listings]
        if len(listed) == 1:
            raise GroundlingError(
                f"{file} is for the picture {listed[0]!r:.80}, not {picture.name}; give this "
                f"picture's own file, or if this is it, name it {picture.stem}{file.suffix}"
            )
        example = f", such as {listed[0]!r:.80}" if listed else ""
        raise GroundlingError(
            f"{file} lists {len(listed):,} pictures{example}, but not {picture.name}; "
            "give the file that does"
        )
    if len(names := list(dict.fromkeys(one.image_names[0] for one in fitting))) > 1:
        raise GroundlingError(
            f"{file}: {picture.name} could be {names[0]!r:.80} or {names[1]!r:.80}; "
            "give the picture in the folder that the file names"
        )
    listing = max(fitting, key=lambda one: bool(one.boxes))
    if own := _own_picture(listing, picture, export):
        raise GroundlingError(
            f"{file} is for {own}, not {picture}; give this picture's own file, "
            "or if this is it, copy it to the picture's folder"
        )
    return listing


def _may_be_of(picture: Path, listing: Listing, file: Path) -> bool:
    """For a file's only listing, whose names are not the picture's."""
    if fold(stem_of(file.stem)) == fold(picture.stem):
        return True
    guess = stem_of(path_parts(listing.image_names[0])[-1])
    is_another_frame = re.sub(r"\d+", "0", guess) == re.sub(r"\d+", "0", picture.stem)
    return not listing.names_its_picture and not is_another_frame


def _own_picture(listing: Listing, picture: Path, export: Export) -> Path | None:
    """A different picture that lies just where the listing says. Splits often reuse names."""
    for name in listing.image_names[: listing.sure_names]:
        for folder in (export.source.parent, export.root):
            path = locate(name.replace(ANY_SUFFIX, picture.suffix), folder)
            if is_file(path) and path != export.source:
                return None if filecmp.cmp(path, picture, shallow=False) else path
    return None
