"""The few plain scenes on which trained models are probed."""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from groundling.data.schema import Scene
from groundling.worlds.shapeworld.geometry import HEIGHT_OVER_WIDTH, Entity
from groundling.worlds.shapeworld.vocabulary import COLORS, SHAPES

HUES = np.arange(0, 360, 5)
_WIDTH = 0.2
_ELONGATION = 2.5


class Thing(NamedTuple):
    """An upright shape, halfway across its scene."""

    shape: str
    rgb: tuple[float, ...]
    y: float = 0.5

    def entity(self) -> Entity:
        height = _WIDTH * (HEIGHT_OVER_WIDTH.get(self.shape) or 1 / _ELONGATION)
        entity = Entity(self.shape, "", 0, self.rgb, _WIDTH, height, rotation=0)
        entity.x, entity.y = 0.5, self.y
        return entity


Stimulus: TypeAlias = tuple[Thing, ...]

CIRCLES = {colour: Thing("circle", COLORS[colour]) for colour in ("red", "green")}
RED_BELOW_GREEN = (CIRCLES["red"]._replace(y=0.75), CIRCLES["green"]._replace(y=0.25))


def spectrum(shape: str) -> list[Thing]:
    return [Thing(shape, colorsys.hsv_to_rgb(hue / 360, 1, 1)) for hue in HUES.tolist()]


def as_objects(stimulus: Stimulus, *, stacked: bool = True) -> Scene:
    """Unless `stacked`, all are at one depth."""
    objects: list[dict[str, str | float | Sequence[float]]] = []
    for index, thing in enumerate(stimulus):
        one = thing.entity()
        place = {"x": one.x, "y": one.y, "width": one.width, "height": one.height}
        objects.append({"shape": one.shape, "rgb": one.rgb, **place, "depth": index * stacked / 10})
    return Scene(objects=objects)


def every_stimulus() -> list[Stimulus]:
    alone = [*CIRCLES.values(), *(thing for shape in SHAPES for thing in spectrum(shape))]
    return list(dict.fromkeys([RED_BELOW_GREEN, *((thing,) for thing in alone)]))
