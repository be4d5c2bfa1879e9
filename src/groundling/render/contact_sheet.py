"""A grid of pictures with their boxes and names, to check an import by eye."""

import colorsys
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from groundling.data.images import load_image
from groundling.data.schema import Box, Example, ImageSource
from groundling.errors import GroundlingError

MOST_TILES = 12
_COLUMNS = 3
_TILE_SIDE = 520
_GAP = 8
_CAPTION_HEIGHT = 20
_PAPER = (255, 255, 255)
_INK = (0, 0, 0)
# Pillow's own font has little beyond Latin. These are found by name among the system's fonts.
_WIDE_FONTS = ("Arial Unicode.ttf", "DejaVuSans.ttf", "NotoSans-Regular.ttf", "arial.ttf")


@dataclass(frozen=True)
class Tile:
    image: ImageSource
    caption: str
    boxes: Sequence[Box] = ()
    names: Sequence[str] = ()


def sample_tiles(examples: Iterable[Example], count: int = MOST_TILES) -> list[Tile]:
    """Up to `count` of a dataset's pictures, evenly spread over its rows' scenes."""
    tiles = []
    for scene, split in dict.fromkeys((example.scene, example.split) for example in examples):
        if scene.image is not None:
            caption = _caption(scene.image, split)
            tiles.append(Tile(scene.image, caption, scene.boxes or (), scene.names or ()))
        tiles += [Tile(image, _caption(image, split)) for image in scene.images or ()]
    count = min(count, len(tiles))
    return [tiles[place * len(tiles) // count] for place in range(count)]


def contact_sheet(tiles: Sequence[Tile]) -> Image.Image:
    if not tiles:
        raise GroundlingError("the data has no pictures, so there is no contact sheet to draw")
    names = sorted({name for tile in tiles for name in tile.names})
    drawn = [_draw_tile(tile, names) for tile in tiles]
    rows = [drawn[start : start + _COLUMNS] for start in range(0, len(drawn), _COLUMNS)]
    heights = [max(tile.height for tile in row) + _GAP for row in rows]
    step = _TILE_SIDE + _GAP
    sheet = Image.new("RGB", (len(rows[0]) * step + _GAP, sum(heights) + _GAP), _PAPER)
    for index, row in enumerate(rows):
        for column, tile in enumerate(row):
            sheet.paste(tile, (_GAP + column * step, _GAP + sum(heights[:index])))
    return sheet


def _caption(image: ImageSource, split: str | None) -> str:
    name = Path(image).name if isinstance(image, str | os.PathLike) else None
    return ": ".join(filter(None, [split, name]))


def _draw_tile(tile: Tile, all_names: list[str]) -> Image.Image:
    try:
        picture = load_image(tile.image)
    except GroundlingError:
        picture = Image.new("RGB", (2, 1), _PAPER)
        tile = Tile(picture, f"unreadable: {tile.caption}")
    scale = _TILE_SIDE / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    resampling = Image.Resampling.NEAREST if scale > 2 else Image.Resampling.LANCZOS
    picture = picture.resize((width, height), resampling)
    for index, box in enumerate(tile.boxes):
        name = tile.names[index] if tile.names else str(index)
        colour = _colour(all_names.index(name) if tile.names else index)
        _draw_box(picture, [corner * scale for corner in box], name, colour)
    framed = Image.new("RGB", (_TILE_SIDE, height + _CAPTION_HEIGHT), _PAPER)
    framed.paste(picture)
    ImageDraw.Draw(framed).text((0, height + 3), _one_line(tile.caption), _INK, _font(12))
    return framed


def _draw_box(picture: Image.Image, box: Box, name: str, colour: tuple[int, ...]) -> None:
    draw = ImageDraw.Draw(picture)
    corners = [min(max(c, 0), side - 1) for c, side in zip(box, picture.size * 2, strict=True)]
    draw.rectangle(corners, outline=colour, width=2)
    name, font, height = _one_line(name), _font(10), 12
    width = draw.textlength(name, font) + 2
    left, top = max(0, min(corners[0], picture.width - width)), max(0, corners[1] - height)
    draw.rectangle([left, top, left + width, top + height], fill=colour)
    draw.text((left + 1, top), name, _INK, font)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:80]


def _colour(index: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep neighbouring hues apart, however many there are."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.618 % 1, 0.55, 1))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _WIDE_FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)
