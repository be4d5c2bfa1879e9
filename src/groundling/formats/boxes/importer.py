"""From an annotation format's listings to scenes: find each picture and fit its boxes to it."""

import base64
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from groundling.data.images import Corners, image_size, open_bytes, orientations, part_inside
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.files.archives import is_archive, unpack
from groundling.files.paths import path_parts
from groundling.files.reading import located
from groundling.formats.boxes.annotations import Listing, NamedBox, Tally
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.geometry import oriented_box, overflow, scaled_box
from groundling.formats.boxes.picture_finder import PictureFinder
from groundling.formats.split_table import apply_splits

Reader = Callable[[Export, Tally], Iterable[Listing]]

ABSENT = "listed images that are absent, left out"
UNREADABLE = "images that cannot be read, left out"
EMPTY = "empty boxes, left out"
OUTSIDE = "boxes wholly outside their picture, left out"
UNNAMED = "boxes without a class, left out"
IGNORED = "regions marked to be ignored, left out"
NOT_SCORES = "pictures whose confidences are not from 0 to 1, imported without them"
LISTED_TWICE = "pictures that one file lists twice, as for two annotators; the first is used"
FRACTIONS = "files whose boxes are fractions of the picture, not pixels; they were scaled"
TURNED = "pictures whose stated size ignores EXIF rotation; their boxes were turned with them"
NOT_TURNED = "pictures whose stated size ignores EXIF rotation; their boxes fit upright and stay"
XMP_ONLY = "pictures with an orientation only in XMP, which is not applied, as in a browser"
RESIZED = "pictures resized since they were labelled; their boxes were scaled to match"
WRONG_SIZE = "pictures of another shape than stated; check their boxes with `groundling inspect`"

_IGNORE_MARKS = ("__ignore__", "_background_", "__background__", "dontcare", "ignored regions")
_INVERSE_ORIENTATION = {5: 5, 6: 8, 7: 7, 8: 6}


@dataclass(frozen=True)
class Imported:
    examples: list[Example]
    tally: Tally
    pictures: Mapping[Path, Example | str] = field(default_factory=dict)
    """Every listed picture in order, with its example or the reason that it has none."""


@dataclass(frozen=True)
class _Picture:
    listing: Listing
    path: Path
    image: Path | Image.Image
    size: tuple[int, int]
    exif_orientation: int
    xmp_orientation: int

    @property
    def upright_evidence(self) -> int | None:
        """None unless the stated size is the one before EXIF rotation.

        Then 1 if the boxes fit the upright picture better, -1 if the stored one, and else 0.
        """
        if self.listing.size != self.size[::-1] or self.exif_orientation < 5:
            return None
        boxes = [box.xyxy for box in self.listing.boxes]
        upright, stored = overflow(boxes, self.size), overflow(boxes, self.size[::-1])
        return (upright < stored) - (stored < upright)


def import_boxes(
    reader: Reader,
    source: Path,
    *,
    splits: Path | None = None,
    images: Path | None = None,
    unpack_to: Path | None = None,
) -> Imported:
    """One example without a sentence for each picture that `reader` finds listed in `source`.

    An archive is unpacked into the folder `unpack_to`, where the examples' pictures then lie.
    """
    source = Path(source)
    if images is not None and not images.is_dir():
        raise GroundlingError(f"--images: {images} is not a folder")
    if not is_archive(source):
        return _import_folder(reader, source, splits, images)
    if unpack_to is None:
        raise GroundlingError(f"{source} is an archive; unpack it, or use `groundling import`")
    unpack(source, folder := unpack_to / source.stem)
    try:
        imported = _import_folder(reader, folder, splits, images)
    except GroundlingError as error:
        raise GroundlingError(str(error).replace(str(folder), str(source))) from error
    imported.tally.rename(str(folder), str(source))
    return imported


def scene_for(listing: Listing, picture: Path, others: Iterable[Listing], tally: Tally) -> Scene:
    """The listing's boxes, fitted to a picture that is already known."""
    opened = _Picture(listing, picture, picture, image_size(picture), *orientations(picture))
    # Boxes that fit only the upright frame show which one the tool drew in, whatever their picture.
    is_upright = any(replace(opened, listing=other).upright_evidence == 1 for other in others)
    return _scene(opened, is_upright, tally)


def _import_folder(
    reader: Reader, source: Path, splits: Path | None, images: Path | None
) -> Imported:
    export, tally = Export.at(source), Tally()
    listings = mark_fractions(list(reader(export, tally)), tally)
    paths = PictureFinder(export, images).find_all(listings)
    opened = list(_open_pictures(listings, paths, images or export.root, tally))
    pictures = [picture for _, picture in opened if isinstance(picture, _Picture)]
    # One tool drew all the boxes, so the pictures that show its frame decide for the others.
    evidence = sum(picture.upright_evidence or 0 for picture in pictures)
    by_path: dict[Path, Example] = {}
    for picture in pictures:
        listing, path = picture.listing, picture.path
        with located(listing.file):
            split = listing.split or export.split_of(listing.file) or export.split_of(path)
            example = Example(
                _scene(picture, evidence, tally), split=split, source=str(listing.file)
            )
            first = by_path.setdefault(path, example)
            if _content(first) == _content(example):
                continue
            if (first.source, first.split) != (example.source, example.split):
                raise GroundlingError(
                    f"{path} is also listed in {first.source}, with other boxes or in another "
                    "split; import one file, or remove one listing"
                )
            tally.add(LISTED_TWICE, path)
            if not first.scene.boxes:  # Tools list a picture that an annotator skipped.
                by_path[path] = example
    if not by_path:
        raise GroundlingError(
            f"{source}: there is no picture to import; if the pictures are elsewhere, name their "
            "folder with --images" + "".join(f"\n  {line}" for line in tally.lines())
        )
    examples = list(by_path.values())
    if splits is not None:
        examples = apply_splits(examples, list(by_path), Path(splits), tally)
    kept = dict(zip(by_path, examples, strict=True))
    listed = {path: kept.get(path) or str(outcome) for path, outcome in opened}
    return Imported(examples, tally, listed)


def _content(example: Example) -> object:
    return example.scene.boxes, example.scene.names, example.scene.scores, example.split


def mark_fractions(listings: list[Listing], tally: Tally) -> list[Listing]:
    """A file whose boxes would all lie in the first pixel or two gives them as fractions."""
    values: dict[Path, list[float]] = {}
    for listing in listings:
        if not listing.in_fractions:
            values.setdefault(listing.file, []).extend(v for b in listing.boxes for v in b.xyxy)
    files = [path for path, its in values.items() if any(v % 1 for v in its) and max(its) <= 2]
    for path in files:
        if max(values[path]) > 1.02:
            raise GroundlingError(
                f"{path}: the boxes are fractions, but reach past the picture, so they may be "
                "corners or centres where the format has sizes; write them in pixels"
            )
        tally.add(FRACTIONS, path)
    marked = set(files)
    return [replace(one, in_fractions=True) if one.file in marked else one for one in listings]


def _open_pictures(
    listings: Sequence[Listing], paths: Sequence[Path | None], root: Path, tally: Tally
) -> Iterator[tuple[Path, _Picture | str]]:
    """Each listing's picture, or the reason that it cannot be had."""
    for listing, path in zip(listings, paths, strict=True):
        if path is None and not listing.embedded_image:
            tally.add(ABSENT, written := listing.image_names[0])
            absent = root.absolute().joinpath(*path_parts(written))
            yield absent, f"the image {written}, which {listing.file.name} lists, is absent"
            continue
        # An embedded picture goes by the name of its annotation file.
        name = path or listing.file.with_suffix(".png")
        try:
            image = path or _embedded(listing.embedded_image or "")
            yield name, _Picture(listing, name, image, image_size(image), *orientations(image))
        except GroundlingError as error:
            tally.add(UNREADABLE, f"{listing.file}: {error}")
            yield name, str(error)


def _embedded(encoded: str) -> Image.Image:
    try:
        return open_bytes(base64.b64decode(encoded.rpartition(",")[2]))
    except ValueError as error:
        raise GroundlingError(f"the embedded picture is damaged ({error})") from error


def _scene(picture: _Picture, upright_evidence: int, tally: Tally) -> Scene:
    name = picture.listing.image_names[0]
    boxes, kept = [], []
    in_pixels = _in_pixels(picture, upright_evidence, tally)
    for box, xyxy in zip(picture.listing.boxes, in_pixels, strict=True):
        rounded = [round(value, 2) for value in xyxy]
        if box.name.lower() in _IGNORE_MARKS:
            tally.add(IGNORED, f"{box.name} in {name}")
        elif _is_empty(box.xyxy) or _is_empty(rounded):
            tally.add(EMPTY, f"{box.name} in {name}")
        elif not box.name:
            tally.add(UNNAMED, name)
        elif (inside := part_inside(rounded, picture.size)) is None:
            tally.add(OUTSIDE, f"{box.name} in {name}")
        else:
            boxes.append(inside)
            kept.append(box)
    names, scores = [box.name for box in kept], _scores(kept, name, tally)
    return Scene(image=picture.image, boxes=boxes, names=names, scores=scores)


def _scores(boxes: Sequence[NamedBox], picture: str, tally: Tally) -> list[float] | None:
    """Among a detector's boxes, one without a confidence was drawn by hand, and is certain."""
    if all(box.score is None for box in boxes):
        return None
    scores = [1.0 if box.score is None else box.score for box in boxes]
    if all(0 <= score <= 1 for score in scores):
        return scores
    tally.add(NOT_SCORES, picture)
    return None


def _is_empty(xyxy: Sequence[float]) -> bool:
    return xyxy[2] <= xyxy[0] or xyxy[3] <= xyxy[1]


def _in_pixels(picture: _Picture, upright_evidence: int, tally: Tally) -> list[Corners]:
    """The listing's boxes in pixels of the upright picture."""
    listing, size = picture.listing, picture.size
    boxes = [box.xyxy for box in listing.boxes]
    stated, name = listing.size, listing.image_names[0]
    if picture.xmp_orientation != picture.exif_orientation:
        tally.add(XMP_ONLY, name)
    if listing.in_fractions:
        return [scaled_box(box, *size) for box in boxes]
    if stated is None or stated == size or not boxes:
        return boxes
    if (own_evidence := picture.upright_evidence) is not None:
        if (own_evidence or upright_evidence or listing.is_drawn_upright) > 0:
            tally.add(NOT_TURNED, name)
            return boxes
        tally.add(TURNED, name)
        return [oriented_box(box, picture.exif_orientation, size) for box in boxes]
    if stated == size[::-1] and (back := _INVERSE_ORIENTATION.get(picture.xmp_orientation)):
        return [oriented_box(box, back, size) for box in boxes]
    across, down = size[0] / stated[0], size[1] / stated[1]
    if math.isclose(across, down, rel_tol=0.02):
        tally.add(RESIZED, name)
        return [scaled_box(box, across, down) for box in boxes]
    tally.add(WRONG_SIZE, name)
    return boxes
