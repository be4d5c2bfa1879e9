"""Random scenes with the original ShapeWorld's sizes, shades and overlaps."""

import cmath
import colorsys
import math
from collections.abc import Sequence
from itertools import product
from random import Random

from groundling.worlds.shapeworld.geometry import (
    HEIGHT_OVER_WIDTH,
    Entity,
    Frame,
    overlap,
    share_off_canvas,
)
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.truth import OVERLAP_MARGIN
from groundling.worlds.shapeworld.vocabulary import COLORS, SHAPES, Pair

_WIDTHS = (0.10, 0.25)
_MAX_SHADE = 0.4
_HUE_JITTER_TURNS = 15 / 360
_MAX_OVERLAP = 0.25
_MAX_OFF_CANVAS = 0.3
_SHADE_GAP_TO_OVERLAP = 0.5
_MAX_CROWDING = 0.33
_MAX_REPETITION = 0.4
_MAX_REPETITION_FOR_COUNTING = 0.8
_TRIES_PER_OBJECT = 30
_ROOMY_COUNT = 15
_FRAME_CENTRES = ((0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75))
_FRAME_SIDE = 0.48
_SLOT_OFFSETS = tuple(product((-0.15, 0.0, 0.15), repeat=2))
_HELD_WIDTHS = (0.085, 0.105)


class SceneSampler:
    """Draws scenes without the held-out pairs or, with `show_held_out`, with at least one."""

    def __init__(self, options: ShapeWorldOptions, rng: Random, *, show_held_out: bool) -> None:
        self._options = options
        self._rng = rng
        held_out = options.held_out_pairs
        self._required = held_out if show_held_out else ()
        self._pairs = [
            Pair(color, shape)
            for color in COLORS
            for shape in SHAPES
            if show_held_out or (color, shape) not in held_out
        ]
        self._allowed = frozenset(self._pairs)
        self._is_logical = options.is_logical
        self._max_repetition = _MAX_REPETITION_FOR_COUNTING if self._is_logical else _MAX_REPETITION

    def sample(self) -> list[Entity]:
        """The objects of a scene, in an order that says nothing about them."""
        count = self._rng.randint(self._options.min_objects, self._options.max_objects)
        entities = None
        while entities is None:
            entities = self._arrange(count)
        self._stack(entities)
        self._rng.shuffle(entities)
        return entities

    def sample_held(self) -> tuple[list[Entity], list[Frame]]:
        """Two to four frames, and objects that each lie inside one."""
        rng = self._rng
        count = rng.randint(self._options.min_objects, self._options.max_objects)
        frame_count = max(rng.randint(2, 4), math.ceil(count / len(_SLOT_OFFSETS)))
        frames = [Frame(x, y, _FRAME_SIDE) for x, y in rng.sample(_FRAME_CENTRES, frame_count)]
        repetition = rng.uniform(0, self._max_repetition)
        entities: list[Entity] = []
        for frame, (across, down) in rng.sample(list(product(frames, _SLOT_OFFSETS)), count):
            entity = self._entity(self._pair(entities, repetition, None), _HELD_WIDTHS)
            entity.x, entity.y = round(frame.x + across, 4), round(frame.y + down, 4)
            entities.append(entity)
        self._stack(entities)
        rng.shuffle(entities)
        return entities, frames

    def _arrange(self, count: int) -> list[Entity] | None:
        rng = self._rng
        crowding, repetition = rng.uniform(0, _MAX_CROWDING), rng.uniform(0, self._max_repetition)
        # Depth, size and shade seldom apply by chance, so the first two objects are made to
        # suit one of the families in use.
        family = rng.choice(self._options.relations)
        least, most = _WIDTHS
        if count > _ROOMY_COUNT:  # only small objects leave room for so many
            most = least + (most - least) * (_ROOMY_COUNT / count) ** 2
        entities: list[Entity] = []
        for index in range(count):
            suit = family if index == 1 else None
            for _ in range(_TRIES_PER_OBJECT):
                entity = self._entity(self._pair(entities, repetition, suit), (least, most))
                near = entities and (suit == "depth" or rng.random() < crowding)
                self._position(entity, rng.choice(entities) if near else None)
                if _fits(entity, entities, must_overlap=suit == "depth"):
                    entities.append(entity)
                    break
            else:
                return None
        return entities

    def _pair(self, earlier: Sequence[Entity], repetition: float, suit: str | None) -> Pair:
        rng = self._rng
        if not earlier:
            return rng.choice(self._required or self._pairs)
        # A true and a false sentence about held-out pairs need more than one such object.
        if self._required and self._is_logical and not suit and rng.random() < 0.3:
            return rng.choice(self._required)
        while True:
            color, shape = rng.choice(self._pairs)
            if suit == "shade" or rng.random() < repetition:
                color = rng.choice(earlier).color
            if suit == "size" or rng.random() < repetition:
                shape = rng.choice(earlier).shape
            if (color, shape) in self._allowed:
                return Pair(color, shape)

    def _entity(self, pair: Pair, widths: tuple[float, float]) -> Entity:
        rng = self._rng
        least, most = widths
        aspect = HEIGHT_OVER_WIDTH.get(pair.shape)
        if aspect is None:
            elongation = rng.uniform(2, 3)
            aspect = 1 / elongation
            least += (most - least) * (elongation - 2) / 2
        width = round(math.sqrt(rng.uniform(least**2, most**2)), 4)
        shade = rng.uniform(-_MAX_SHADE, _MAX_SHADE)
        hue_shift = rng.uniform(-1, 1) * _HUE_JITTER_TURNS if self._options.hue_jitter else 0.0
        return Entity(
            shape=pair.shape,
            color=pair.color,
            shade=shade,
            rgb=paint(pair.color, shade, hue_shift),
            width=width,
            height=round(width * aspect, 4),
            # `objects` have no field for rotation, and their fields must decide every sentence.
            rotation=rng.random() if self._options.input == "pixels" else 0.0,
        )

    def _position(self, entity: Entity, neighbour: Entity | None) -> None:
        rng = self._rng
        if neighbour is None:
            x, y = rng.random(), rng.random()
        else:
            reach = (entity.width + neighbour.width) / 2 * rng.uniform(0.4, 1.0)
            offset = cmath.rect(reach, rng.uniform(0, math.tau))
            x, y = neighbour.x + offset.real, neighbour.y + offset.imag
        entity.x, entity.y = round(x, 4), round(y, 4)

    def _stack(self, entities: list[Entity]) -> None:
        """Of two objects that may touch, the smaller is on top. Otherwise the order is random.

        Ordering them all by size would let `depth` give away which is bigger.
        """
        heights: dict[Entity, float] = {}
        for entity in sorted(entities, key=lambda entity: -entity.area):
            beneath = [height for other, height in heights.items() if _may_touch(entity, other)]
            heights[entity] = self._rng.uniform(max(beneath, default=0.0), 1.0)
        for layer, entity in enumerate(sorted(entities, key=heights.__getitem__)):
            entity.layer = layer


def _may_touch(one: Entity, other: Entity) -> bool:
    diagonals = math.hypot(one.width, one.height) + math.hypot(other.width, other.height)
    return math.hypot(one.x - other.x, one.y - other.y) < diagonals / 2


def paint(color: str, shade: float, hue_shift: float = 0.0) -> tuple[float, ...]:
    """A negative shade moves the colour towards black, a positive one towards white."""
    rgb = COLORS[color]
    if hue_shift:
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        rgb = colorsys.hsv_to_rgb((hue + hue_shift) % 1, saturation, value)
    return tuple(part + shade * (1 - part if shade > 0 else part) for part in rgb)


def _fits(entity: Entity, others: Sequence[Entity], *, must_overlap: bool) -> bool:
    if share_off_canvas(entity) > _MAX_OFF_CANVAS:
        return False
    largest = 0.0
    for other in others:
        share = overlap(entity, other)
        alike = other.color == entity.color and (
            abs(other.shade - entity.shade) < _SHADE_GAP_TO_OVERLAP
        )
        if share > (0 if alike else _MAX_OVERLAP):
            return False
        largest = max(largest, share)
    return largest > OVERLAP_MARGIN or not must_overlap
