"""A scene made ready for a page: pictures as data URLs, and places as percentages."""

import base64
import copy
import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from groundling.data.images import load_image
from groundling.data.schema import Scene

_CROP_SIDE = 72
_CROP_MARGIN = 0.08
_CANDIDATE_SIDE = 256
# Smaller pictures are stored exactly, and shown with square pixels.
_PIXELATED_UP_TO = 160


@dataclass(frozen=True)
class Place:
    left: float
    top: float
    width: float = 0.0
    height: float = 0.0


@dataclass(frozen=True)
class Holder:
    """A region and the things in it. `places` are on the holder's own map."""

    region: int
    things: list[int]
    places: dict[int, Place]


class SceneArt:
    """Reads each picture once and keeps only a copy of at most `side` pixels each way."""

    def __init__(self, scene: Scene, side: int = 1024) -> None:
        self.scene = scene
        self.size = (1, 1)
        self._pictures = [_shrunk(load_image(i), _CANDIDATE_SIDE) for i in scene.images or ()]
        if scene.image is not None:
            image = load_image(scene.image)
            self.size = image.size
            self._pictures = [_shrunk(image, side)]
        self.pixelated = any(max(p.size) <= _PIXELATED_UP_TO for p in self._pictures)

    def with_regions(self, scene: Scene) -> "SceneArt":
        """The art for the same pictures with other boxes, without reading them again."""
        art = copy.copy(self)
        art.scene = scene
        return art

    def caption(self, region: int) -> str:
        """A region's name, or else an object's categories."""
        if self.scene.names:
            return self.scene.names[region]
        values = self.scene.objects[region].values() if self.scene.objects else ()
        return " ".join(value for value in values if isinstance(value, str))

    @cached_property
    def urls(self) -> list[str]:
        return [
            _data_url(picture, max(picture.size) <= _PIXELATED_UP_TO) for picture in self._pictures
        ]

    @property
    def boxes(self) -> list[Place]:
        places = []
        for box in self.scene.boxes or ():
            left, top, right, bottom = (
                min(max(100 * corner / extent, 0), 100)
                for corner, extent in zip(box, self.size * 2, strict=True)
            )
            places.append(Place(left, top, right - left, bottom - top))
        return places

    @cached_property
    def positions(self) -> dict[int, Place]:
        """Where the objects that have an `x` and a `y`, and no holder, go on a square map."""
        return self._places(self._held_by(None))

    @cached_property
    def holders(self) -> list[Holder]:
        """Each has a map of its own, since its things' positions may be within it."""
        parents = self.scene.parents or ()
        places = self._places(index for index, parent in enumerate(parents) if parent is not None)
        holders = []
        for region in sorted({parent for parent in parents if parent is not None}):
            things = self._held_by(region)
            holders.append(Holder(region, things, {i: places[i] for i in things if i in places}))
        return holders

    @property
    def loose(self) -> list[int]:
        """The regions that neither hold nor are held."""
        return [index for index in self._held_by(None) if index not in (self.scene.parents or ())]

    def _held_by(self, holder: int | None) -> list[int]:
        parents = self.scene.parents or [None] * (self.scene.region_count or 0)
        return [index for index, parent in enumerate(parents) if parent == holder]

    def _places(self, regions: Iterable[int]) -> dict[int, Place]:
        objects = self.scene.objects or ()
        points = {
            index: (x, y)
            for index in regions
            if objects
            and isinstance(x := objects[index].get("x"), float)
            and isinstance(y := objects[index].get("y"), float)
        }
        centre_x, centre_y, span = 0.5, 0.5, 1.0
        if any(not 0 <= value <= 1 for point in points.values() for value in point):
            xs, ys = zip(*points.values(), strict=True)
            centre_x, centre_y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
            span = max(max(xs) - min(xs), max(ys) - min(ys)) or 1.0
        return {
            index: Place(50 + 82 * (x - centre_x) / span, 50 + 82 * (y - centre_y) / span)
            for index, (x, y) in points.items()
        }

    def crop_url(self, region: int) -> str | None:
        """A thumbnail of one region, or None in a scene without pixels."""
        if self.scene.objects is not None:
            return None
        if self.scene.images is not None:
            crop = self._pictures[region]
        else:
            picture, box = self._pictures[0], self.boxes[region]
            x, y = picture.width / 100, picture.height / 100
            # A margin shows the region's outline against its background.
            margin = 1 + _CROP_MARGIN * max(box.width * x, box.height * y)
            left, right = box.left * x - margin, (box.left + box.width) * x + margin
            top, bottom = box.top * y - margin, (box.top + box.height) * y + margin
            crop = picture.crop(
                (max(left, 0), max(top, 0), min(right, picture.width), min(bottom, picture.height))
            )
        return _data_url(_shrunk(crop, _CROP_SIDE), self.pixelated)


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    if scale >= 1:
        return image
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def _data_url(image: Image.Image, exact: bool) -> str:
    buffer, kind = io.BytesIO(), "png" if exact else "jpeg"
    image.save(buffer, kind, quality=85)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
