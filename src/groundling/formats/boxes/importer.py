"""From an annotation format's listings to scenes: find each picture and fit its boxes to it."""

import base64
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image

from groundling.data.images import Corners, exif_orientation, image_size, open_bytes, part_inside
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.files.paths import is_file, locate
from groundling.files.reading import located
from groundling.formats.boxes.annotations import Listing, Tally, bounding_box
from groundling.formats.boxes.export_folder import Export, files_under
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES, PictureIndex, only
from groundling.formats.boxes.split_table import apply_splits

Reader = Callable[[Export, Tally], Iterable[Listing]]

ABSENT = "listed images that are absent, left out"
UNREADABLE = "images that cannot be read, left out"
EMPTY = "empty boxes, left out"
OUTSIDE = "boxes wholly outside their picture, left out"
UNNAMED = "boxes without a class, left out"
TURNED = "pictures whose stated size ignores EXIF rotation; their boxes were turned with them"
NOT_TURNED = "pictures whose stated size ignores EXIF rotation; their boxes fit upright and stay"
RESIZED = "pictures resized since they were labelled; their boxes were scaled to match"
WRONG_SIZE = "pictures of another shape than stated; check their boxes with `groundling inspect`"


@dataclass(frozen=True)
class Imported:
    examples: list[Example]
    tally: Tally


def import_boxes(
    reader: Reader, source: Path, *, splits: Path | None = None, images: Path | None = None
) -> Imported:
    """One example without a sentence for each picture that `reader` finds listed in `source`."""
    export, tally = Export.at(Path(source)), Tally()
    if images is not None and not images.is_dir():
        raise GroundlingError(f"--images: {images} is not a folder")
    finder = _Finder(export, images)
    by_picture: dict[Path, Example] = {}
    for listing in reader(export, tally):
        with located(listing.file):
            path = finder.find(listing)
            scene = _scene(listing, path, tally)
            if scene is None:
                continue
            # An embedded picture goes by the name of its annotation file.
            path = path or listing.file.with_suffix(".png")
            split = listing.split or export.split_of(listing.file) or export.split_of(path)
            example = Example(scene, split=split, source=str(listing.file))
            first = by_picture.setdefault(path, example)
            if _content(first) != _content(example):
                raise GroundlingError(
                    f"{path} is also listed in {first.source}, with other boxes or in another "
                    "split; import one file, or remove one listing"
                )
    if not by_picture:
        raise GroundlingError(
            f"{source}: there is no picture to import; if the pictures are elsewhere, name their "
            "folder with --images" + "".join(f"\n  {line}" for line in tally.lines())
        )
    examples = list(by_picture.values())
    if splits is not None:
        examples = apply_splits(examples, list(by_picture), Path(splits), tally)
    return Imported(examples, tally)


def _content(example: Example) -> object:
    return example.scene.boxes, example.scene.names, example.split


class _Finder:
    def __init__(self, export: Export, images: Path | None) -> None:
        self.export = export
        self.images = None if images is None else images.absolute()

    @cached_property
    def index(self) -> PictureIndex:
        return PictureIndex(files_under(self.images or self.export.root, IMAGE_SUFFIXES))

    def find(self, listing: Listing) -> Path | None:
        for name in listing.image_names:
            path = locate(name, self.images or listing.file.parent)
            if path.suffix.lower() in IMAGE_SUFFIXES and is_file(path):
                return path.parent.resolve() / path.name if ".." in path.parts else path
            if found := only(self._nearest(self.index.candidates(name), listing), name):
                return found
        return None

    def _nearest(self, paths: list[Path], listing: Listing) -> list[Path]:
        """Splits often reuse file names, so a picture in another split's folder is no match."""
        split = listing.split or self.export.split_of(listing.file)
        if split is not None:
            paths = [path for path in paths if self.export.split_of(path) in (split, None)]
        folders = set(listing.file.parent.parts)
        shared = {path: len(folders.intersection(path.parent.parts)) for path in paths}
        most = max(shared.values(), default=0)
        return [path for path in paths if shared[path] == most]


def _scene(listing: Listing, path: Path | None, tally: Tally) -> Scene | None:
    name = listing.image_names[0]
    image: Path | Image.Image
    try:
        if path is not None:
            image = path
        elif listing.embedded_image:
            image = _embedded(listing.embedded_image)
        else:
            tally.add(ABSENT, name)
            return None
        size = image_size(image)
    except GroundlingError as error:
        tally.add(UNREADABLE, f"{listing.file}: {error}")
        return None
    boxes, names = [], []
    for box, xyxy in zip(listing.boxes, _in_pixels(listing, image, size, tally), strict=True):
        rounded = [round(value, 2) for value in xyxy]
        if _is_empty(box.xyxy) or _is_empty(rounded):
            tally.add(EMPTY, f"{box.name} in {name}")
        elif not box.name:
            tally.add(UNNAMED, name)
        elif (inside := part_inside(rounded, size)) is None:
            tally.add(OUTSIDE, f"{box.name} in {name}")
        else:
            boxes.append(inside)
            names.append(box.name)
    return Scene(image=image, boxes=boxes, names=names)


def _is_empty(xyxy: Sequence[float]) -> bool:
    return xyxy[2] <= xyxy[0] or xyxy[3] <= xyxy[1]


def _embedded(encoded: str) -> Image.Image:
    try:
        return open_bytes(base64.b64decode(encoded.rpartition(",")[2]))
    except ValueError as error:
        raise GroundlingError(f"the embedded picture is damaged ({error})") from error


def _in_pixels(
    listing: Listing, image: Path | Image.Image, size: tuple[int, int], tally: Tally
) -> list[Corners]:
    """The listing's boxes in pixels of the upright picture."""
    boxes = [box.xyxy for box in listing.boxes]
    stated, name = listing.size, listing.image_names[0]
    if listing.in_fractions:
        return [_scaled(box, *size) for box in boxes]
    if stated is None or stated == size or not boxes:
        return boxes
    if stated == size[::-1] and (orientation := exif_orientation(image)) >= 5:
        # Whichever frame the boxes overflow less is the one that they were drawn in.
        if _overflow(boxes, size) < _overflow(boxes, stated):
            tally.add(NOT_TURNED, name)
            return boxes
        tally.add(TURNED, name)
        return [_turned(box, orientation, size) for box in boxes]
    across, down = size[0] / stated[0], size[1] / stated[1]
    if math.isclose(across, down, rel_tol=0.02):
        tally.add(RESIZED, name)
        return [_scaled(box, across, down) for box in boxes]
    tally.add(WRONG_SIZE, name)
    return boxes


def _scaled(box: Corners, across: float, down: float) -> Corners:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def _overflow(boxes: Sequence[Corners], size: tuple[float, float]) -> float:
    return sum(max(0, box[2] - size[0]) + max(0, box[3] - size[1]) for box in boxes)


def _turned(box: Corners, orientation: int, upright: tuple[int, int]) -> Corners:
    """EXIF orientations 5 to 8 swap the axes, and then mirror neither, one or both."""
    return bounding_box(
        (
            upright[0] - y if orientation in (6, 7) else y,
            upright[1] - x if orientation in (7, 8) else x,
        )
        for x, y in (box[:2], box[2:])
    )
