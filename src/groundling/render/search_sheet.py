"""Search results as a contact sheet. Scenes without one picture are drawn as one."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from groundling.data.images import load_image
from groundling.data.schema import Attributes, Box, Scene
from groundling.render.contact_sheet import Tile, contact_sheet, sheet_font
from groundling.render.marks import region_marks
from groundling.render.scene_art import Place, SceneArt
from groundling.render.steps import reason
from groundling.retrieval.search import Hit
from groundling.runtime.explanation import Step

MOST_HITS = 100
_COLUMNS = 4
_SIDE = 320
_GAP = 10
_PIN_SIDE = 30
_HELD_SIDE = 16
_BAND = 120
_BACKGROUND = (240, 240, 240)
_BLANK = (255, 255, 255)
_INK = (0, 0, 0)
_COLOUR_FIELDS = ("rgb", "color", "colour")


def search_sheet(hits: Sequence[Hit]) -> Image.Image:
    tiles = [_tile(place, hit) for place, hit in enumerate(hits[:MOST_HITS], start=1)]
    return contact_sheet(tiles, columns=_COLUMNS, side=_SIDE)


def describe_region(scene: Scene, region: int | None) -> str:
    """A few words by which a person can tell a region: its name, file, colour or attributes."""
    parts = [scene.names[region]] if scene.names and region is not None else []
    picture = scene.images[region] if scene.images and region is not None else scene.image
    if isinstance(picture, str | os.PathLike):
        parts.append(Path(picture).name)
    if scene.objects and region is not None and not parts:
        attributes = scene.objects[region]
        parts += [value for value in attributes.values() if isinstance(value, str)]
        if colour := _swatch(attributes):
            parts.append("#" + bytes(colour).hex())
        parts += [f"{k}={v:.3g}" for k, v in attributes.items() if isinstance(v, float)][:4]
    return " ".join(parts)


def hit_reason(hit: Hit) -> str:
    """What was counted or ranked in the hit's scene, if anything was."""
    tree = hit.explanation and hit.explanation.tree
    return reason(tree) if isinstance(tree, Step) else ""


def _swatch(attributes: Attributes) -> tuple[int, ...] | None:
    """The colour in an attribute that is named as one and starts with red, green and blue."""
    for name, value in attributes.items():
        if name.lower() in _COLOUR_FIELDS and isinstance(value, tuple) and len(value) >= 3:
            channels = value[:3]
            if min(channels) >= 0 and max(channels) <= 255:
                scale = 255 if max(channels) <= 1 else 1
                return tuple(round(scale * channel) for channel in channels)
    return None


def _tile(place: int, hit: Hit) -> Tile:
    scene = hit.entry.scene
    caption = f"{place}. {hit.score:.3f}  row {hit.entry.row}  {describe_region(scene, hit.region)}"
    # Held objects lie too close together for labels, and bear their numbers already.
    parents = (scene.objects and scene.parents) or ()
    held = {region for region, parent in enumerate(parents) if parent is not None}
    roles = {
        region: ("" if region in held else f"{mark.label} #{region}", mark.colour)
        for region, mark in region_marks(hit.explanation).items()
    }
    if scene.image is not None:
        return Tile(scene.image, caption, scene.boxes or (), (), hit.region, roles, hit_reason(hit))
    picture, boxes = _row_of_pictures(scene) if scene.images is not None else _objects(scene)
    return Tile(picture, caption, boxes, (), hit.region, roles, hit_reason(hit))


def _grid(count: int) -> tuple[Image.Image, list[Box]]:
    columns = max(min(count, 3), math.ceil(math.sqrt(count)), 1)
    gap = _GAP if columns <= 6 else 1
    step = (_SIDE - gap) // columns
    corners = [(gap + step * (n % columns), gap + step * (n // columns)) for n in range(count)]
    canvas = Image.new("RGB", (_SIDE, gap + step * max(math.ceil(count / columns), 1)), _BACKGROUND)
    return canvas, [(x, y, x + step - gap, y + step - gap) for x, y in corners]


def _row_of_pictures(scene: Scene) -> tuple[Image.Image, list[Box]]:
    canvas, boxes = _grid(scene.region_count or 0)
    for source, box in zip(scene.images or (), boxes, strict=True):
        left, top, right, bottom = map(int, box)
        picture = ImageOps.contain(load_image(source), (right - left, bottom - top))
        canvas.paste(picture, (left, top))
    return canvas, boxes


def _holders(art: SceneArt) -> tuple[Image.Image, list[Box]]:
    """A band for each holder, with its things by their positions or else in a row."""
    scene = art.scene
    bands = [(holder.region, holder.things, holder.places) for holder in art.holders]
    loose: list[tuple[int | None, list[int], dict[int, Place]]] = [(None, art.loose, art.positions)]
    rows = [*bands, *loose[: bool(art.loose)]]
    canvas = Image.new("RGB", (_SIDE, len(rows) * (_BAND + 2 * _GAP)), _BACKGROUND)
    draw, font, half = ImageDraw.Draw(canvas), sheet_font(10), _HELD_SIDE / 2
    boxes: dict[int, Box] = {}
    for row, (holder, things, places) in enumerate(rows):
        top = 1.5 * _GAP + row * (_BAND + 2 * _GAP)
        if holder is not None:
            boxes[holder] = (_GAP, top, _SIDE - _GAP, top + _BAND)
            draw.rectangle(list(boxes[holder]), fill=_BLANK, outline=_INK)
        for order, thing in enumerate(things):
            place = places.get(thing, Place(100 * (order + 0.5) / len(things), 50))
            x, y = _GAP + place.left * _BAND / 100, top + place.top * _BAND / 100
            box = (x - half, y - half, x + half, y + half)
            boxes.setdefault(thing, box)
            swatch = _swatch((scene.objects or ())[thing])
            draw.rectangle(list(box), fill=swatch or _BACKGROUND, outline=_INK)
            draw.text((x, y), str(thing), _INK, font, anchor="mm")
        names = [(index, " ".join(art.caption(index).split())[:24]) for index in things]
        listed = [f"#{index} {name}" for index, name in names[: _BAND // 14]]
        draw.text((_BAND + 2 * _GAP, top + 4), "\n".join(listed), _INK, font)
    return canvas, [boxes[region] for region in range(len(boxes))]


def _objects(scene: Scene) -> tuple[Image.Image, list[Box]]:
    """On a map if each has a position, and otherwise side by side."""
    art, objects = SceneArt(scene), scene.objects or ()
    if art.holders:
        return _holders(art)
    canvas, boxes = _grid(len(objects))
    on_map = 0 < len(art.positions) == len(objects)
    if on_map:
        canvas, half = Image.new("RGB", (_SIDE, _SIDE), _BACKGROUND), _PIN_SIDE / 2
        centres = [(p.left * _SIDE / 100, p.top * _SIDE / 100) for p in art.positions.values()]
        boxes = [(x - half, y - half, x + half, y + half) for x, y in centres]
    draw, font = ImageDraw.Draw(canvas), sheet_font(11)
    for attributes, box in zip(objects, boxes, strict=True):
        draw.rectangle(list(box), fill=_swatch(attributes) or _BLANK, outline=_INK)
    for region, (attributes, box) in enumerate(zip(objects, boxes, strict=True)):
        if on_map:
            label = " ".join(art.caption(region).split())[:24] or str(region)
            width = draw.textlength(label, font)
            left = max(min((box[0] + box[2] - width) / 2, _SIDE - width), 0)
            top = box[3] + 8 if box[3] + 20 < _SIDE else box[1] - 21
            draw.text((left, top), label, _INK, font)
        elif _swatch(attributes) is None:
            letters, lines = int(box[2] - box[0]) // 7, int(box[3] - box[1]) // 16
            words = [word[:letters] for word in describe_region(scene, region).split()[:lines]]
            draw.text((box[0] + 3, box[1] + 3), "\n".join(words), _INK, font)
    return canvas, boxes
