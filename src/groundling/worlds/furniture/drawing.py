"""A piece of furniture as shaded blocks, seen from above and to one side."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

from groundling.worlds.furniture.pieces import COLOURS, Piece

SIDE = 224
_OVERSAMPLING = 2
_PITCH = math.radians(20)
_MEASURES = {
    "leg_girth": {"thin": 0.05, "thick": 0.14},
    "leg_length": {"short": 0.36, "long": 0.68},
    "seat_depth": {"thin": 0.06, "thick": 0.22},
    "back_height": {"short": 0.45, "tall": 0.85},
    "width": {"narrow": 0.72, "wide": 1.15},
    "scale": {"small": 0.33, "big": 0.43},
}
_PROPORTIONS = {
    "chair": {},
    "bed": {"width": 1.1, "leg_length": 0.5, "back_height": 0.8, "length": 1.9, "scale": 0.85},
    "lamp": {"leg_length": 1.4, "back_height": 0.7, "width": 0.8},
    "sofa": {"width": 1.9, "leg_length": 0.45, "seat_depth": 1.4, "scale": 0.8},
    "table": {"width": 1.45, "leg_length": 1.3, "length": 1.2, "scale": 0.9},
}
"""How each class differs from a chair."""

Span = tuple[float, float]


class _Block(NamedTuple):
    """x is to the right, y upwards, and z towards the viewer."""

    part: str
    x: Span
    y: Span
    z: Span


def draw(piece: Piece, random: Random) -> Image.Image:
    """On a transparent ground. Measures, view and place all vary, so no part has a fixed spot."""
    measures = {"length": 0.8} | {
        trait: values[piece.traits[trait]]
        for trait, values in _MEASURES.items()
        if trait in piece.traits
    }
    for trait in measures:
        measures[trait] *= _PROPORTIONS[piece.kind].get(trait, 1) * random.uniform(0.94, 1.06)
    blocks = list((_lamp if piece.kind == "lamp" else _on_legs)(piece, measures))
    side = SIDE * _OVERSAMPLING
    yaw, mirror = math.radians(random.uniform(18, 36)), random.choice([-1, 1])
    centre_x, centre_y = (side * random.uniform(0.46, 0.54) for _ in "xy")
    middle, scale = max(block.y[1] for block in blocks) / 2, measures["scale"] * side

    def seen(x: float, y: float, z: float) -> tuple[float, float]:
        across, near = x * math.cos(yaw) - z * math.sin(yaw), x * math.sin(yaw) + z * math.cos(yaw)
        up = (y - middle) * math.cos(_PITCH) - near * math.sin(_PITCH)
        return centre_x + mirror * scale * across, centre_y - scale * up

    picture = Image.new("RGBA", (side, side), (255, 255, 255, 0))
    canvas = ImageDraw.Draw(picture)
    for part, (x0, x1), (y0, y1), (z0, z1) in blocks:
        colour = [_toned(value, piece.traits["tone"]) for value in COLOURS[piece.colours[part]]]
        faces = {
            1.0: [(x0, y1, z0), (x1, y1, z0), (x1, y1, z1), (x0, y1, z1)],
            0.86: [(x0, y0, z1), (x1, y0, z1), (x1, y1, z1), (x0, y1, z1)],
            0.7: [(x1, y0, z0), (x1, y0, z1), (x1, y1, z1), (x1, y1, z0)],
        }
        for light, corners in faces.items():
            fill = tuple(round(light * value) for value in colour)
            canvas.polygon([seen(*corner) for corner in corners], fill)
    return picture.reduce(_OVERSAMPLING)


def _toned(value: int, tone: str) -> float:
    return 0.65 * value if tone == "dark" else value + 0.25 * (255 - value)


def _on_legs(piece: Piece, measures: dict[str, float]) -> Iterator[_Block]:
    """Blocks from the farthest to the nearest."""
    x, z, girth = measures["width"] / 2, measures["length"] / 2, measures["leg_girth"]
    under, seat = measures["leg_length"], measures["leg_length"] + measures["seat_depth"]
    for leg_z in (-z, z - girth):
        for leg_x in (-x, x - girth):
            yield _Block("legs", (leg_x, leg_x + girth), (0, under), (leg_z, leg_z + girth))
    yield _Block("seat", (-x, x), (under, seat), (-z, z))
    if "back_height" in measures:
        yield from _panel(piece, (-x, x), (seat, seat + measures["back_height"]), (-z, 0.07 - z))
    if piece.traits.get("arms") == "two":
        for arm_x in ((-x, 0.08 - x), (x - 0.08, x)):
            yield _Block("arms", arm_x, (seat, seat + 0.24), (z - 0.14, z - 0.06))
            yield _Block("arms", arm_x, (seat + 0.24, seat + 0.31), (0.07 - z, z))


def _lamp(piece: Piece, measures: dict[str, float]) -> Iterator[_Block]:
    x, stem, base = measures["width"] / 2, measures["leg_girth"] / 2, measures["seat_depth"]
    neck = base + measures["leg_length"]
    yield _Block("seat", (-0.8 * x, 0.8 * x), (0, base), (-0.25, 0.25))
    yield _Block("legs", (-stem, stem), (base, neck), (-stem, stem))
    yield from _panel(piece, (-x, x), (neck, neck + measures["back_height"]), (-0.12, 0.12), True)


def _panel(piece: Piece, x: Span, y: Span, z: Span, framed: bool = False) -> Iterator[_Block]:
    if piece.traits["back_build"] == "solid":
        yield _Block("back", x, y, z)
        return
    slats = max(3, round((x[1] - x[0]) / 0.24))
    if framed:
        yield _Block("back", x, (y[0] - 0.04, y[0]), z)
    for slat in range(slats):
        left = x[0] + slat * (x[1] - x[0] - 0.07) / (slats - 1)
        yield _Block("back", (left, left + 0.07), y, (z[1] - 0.07, z[1]))
    yield _Block("back", x, (y[1] - 0.09, y[1]), z)
