"""A grid of pictures with their boxes and names, to check an import or a search by eye."""

import colorsys
import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from groundling.data.images import load_image
from groundling.data.schema import Box, Example, ImageSource
from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file

MOST_TILES = 12
_COLUMNS = 3
_TILE_SIDE = 520
_GAP = 8
_CAPTION_HEIGHT = 20
_LETTER_WIDTH = 7
_SIGNATURE = "A contact sheet by Groundling"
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
    marked: int | None = None
    """The one box to draw, boldly."""
    roles: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """Boxes to draw besides, each with a label and a colour."""
    note: str = ""
    """More lines under the caption."""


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


def contact_sheet(
    tiles: Sequence[Tile], *, columns: int = _COLUMNS, side: int = _TILE_SIDE
) -> Image.Image:
    if not tiles:
        raise GroundlingError("the data has no pictures, so there is no contact sheet to draw")
    names = sorted({name for tile in tiles for name in tile.names})
    drawn = [_draw_tile(tile, names, side) for tile in tiles]
    rows = [drawn[start : start + columns] for start in range(0, len(drawn), columns)]
    heights = [max(tile.height for tile in row) + _GAP for row in rows]
    step = side + _GAP
    sheet = Image.new("RGB", (len(rows[0]) * step + _GAP, sum(heights) + _GAP), _PAPER)
    for index, row in enumerate(rows):
        for column, tile in enumerate(row):
            sheet.paste(tile, (_GAP + column * step, _GAP + sum(heights[:index])))
    return sheet


def staged_sheet(path: Path, *, force: bool) -> AbstractContextManager[Path]:
    """`staged_file` for `save_sheet`. Even `force` replaces only a sheet, never a photograph."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise GroundlingError(f"--sheet {path}: give a name that ends in .png or .jpg")
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(256)) and _SIGNATURE.encode() not in start:
                raise GroundlingError(
                    f"{path} exists and is not a contact sheet, so it will not be replaced; "
                    "choose another path"
                )
    return staged_file(path, force=force)


def save_sheet(sheet: Image.Image, path: Path) -> None:
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", _SIGNATURE)
    sheet.save(path, pnginfo=text, comment=_SIGNATURE, quality=90)


def _caption(image: ImageSource, split: str | None) -> str:
    name = Path(image).name if isinstance(image, str | os.PathLike) else None
    return ": ".join(filter(None, [split, name]))


def _draw_tile(tile: Tile, all_names: list[str], side: int) -> Image.Image:
    try:
        picture = load_image(tile.image)
    except GroundlingError:
        picture = Image.new("RGB", (2, 1), _PAPER)
        tile = Tile(picture, f"unreadable: {tile.caption}")
    scale = side / max(picture.size)
    width, height = (max(1, round(extent * scale)) for extent in picture.size)
    resampling = Image.Resampling.NEAREST if scale > 2 else Image.Resampling.LANCZOS
    picture = picture.resize((width, height), resampling)
    for index, box in enumerate(tile.boxes):
        name = tile.names[index] if tile.names else str(index)
        corners = [corner * scale for corner in box]
        if tile.marked is None and not tile.roles and not tile.note:
            _draw_box(
                picture, corners, name, _colour(all_names.index(name) if tile.names else index)
            )
        elif index == tile.marked:
            _mark(picture, corners)
    for index, (role, colour) in tile.roles.items():
        corners = [corner * scale for corner in tile.boxes[index]]
        _draw_box(picture, corners, role, ImageColor.getrgb(colour))
    lines = [
        _one_line(tile.caption),
        *textwrap.wrap(tile.note, side // _LETTER_WIDTH, break_on_hyphens=False),
    ]
    framed = Image.new("RGB", (side, height + _CAPTION_HEIGHT * len(lines)), _PAPER)
    framed.paste(picture)
    for number, line in enumerate(lines):
        top = height + 3 + number * _CAPTION_HEIGHT
        ImageDraw.Draw(framed).text((0, top), line, _INK, sheet_font(12))
    return framed


def _draw_box(picture: Image.Image, box: Box, name: str, colour: tuple[int, ...]) -> None:
    draw = ImageDraw.Draw(picture)
    corners = [min(max(c, 0), side - 1) for c, side in zip(box, picture.size * 2, strict=True)]
    draw.rectangle(corners, outline=colour, width=2)
    if not name:
        return
    name, font, height = _one_line(name), sheet_font(10), 12
    width = draw.textlength(name, font) + 2
    left, top = max(0, min(corners[0], picture.width - width)), max(0, corners[1] - height)
    draw.rectangle([left, top, left + width, top + height], fill=colour)
    draw.text((left + 1, top), name, _INK, font)


def _mark(picture: Image.Image, box: Box) -> None:
    """Light within dark shows on any colour. It lies outside the box, where there is room."""
    for margin, colour, width in ((7, _INK, 7), (5, _PAPER, 3)):
        grown = [box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin]
        edge = 7 - margin
        corners = [
            min(max(corner, edge), max(extent - 1 - edge, edge))
            for corner, extent in zip(grown, picture.size * 2, strict=True)
        ]
        ImageDraw.Draw(picture).rectangle(corners, outline=colour, width=width)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:80]


def _colour(index: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep neighbouring hues apart, however many there are."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.618 % 1, 0.55, 1))


@cache
def sheet_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _WIDE_FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)
