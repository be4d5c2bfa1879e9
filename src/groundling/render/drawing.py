"""Pictures at their own size, with chosen boxes drawn on them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from groundling.data.images import load_image
from groundling.data.schema import Box, ImageSource
from groundling.files.paths import fold, path_parts
from groundling.render.contact_sheet import sheet_font
from groundling.render.summary import VARIABLE_COLOURS, printable

_INK = "#000000"
_SMALLEST_LABELLED = 160
"""In a smaller picture a label would hide what it labels."""


def with_boxes(image: ImageSource, boxes: Sequence[tuple[Box, str]]) -> Image.Image:
    """The upright picture with each box and its label. Light within dark shows on any colour."""
    picture = load_image(image)
    draw, side = ImageDraw.Draw(picture), max(picture.size)
    line = max(2, round(side / 240)) if side >= _SMALLEST_LABELLED else 1
    edge, height = line // 2, max(12, round(side / 45))
    limits = picture.size * 2
    inside = [[min(max(c, 0), s - 1) for c, s in zip(box, limits, strict=True)] for box, _ in boxes]
    for x0, y0, x1, y1 in inside:
        if edge:
            outer = [x0 - edge, y0 - edge, x1 + edge, y1 + edge]
            draw.rectangle(outer, outline=_INK, width=line + 2 * edge)
        draw.rectangle([x0, y0, x1, y1], outline=VARIABLE_COLOURS[0], width=line)
    for (x0, y0, _, _), (_, label) in zip(inside, boxes, strict=True):
        if side >= _SMALLEST_LABELLED:
            label, font = printable(label)[:40], sheet_font(round(height * 0.8))
            width = draw.textlength(label, font) + 2 * line
            left, top = max(0, min(x0, picture.width - width)), max(0, y0 - height)
            draw.rectangle([left, top, left + width, top + height], fill=VARIABLE_COLOURS[0])
            draw.text((left + line, top), label, _INK, font)
    return picture


class Drawings:
    """A folder of pictures that keep their subfolders, and never overwrite one another."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._uses: Counter[str] = Counter()

    def save(self, picture: Image.Image, name: str) -> None:
        """`a.bmp` becomes `a.bmp.png`, and a second `a.jpg` becomes `a-2.jpg`."""
        path = Path(*(part.replace(":", "") for part in path_parts(name) if part != ".."))
        if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
            path = path.with_name(f"{path.name}.png")
        free, key = path, fold(str(path))
        while self._uses[fold(str(free))]:
            self._uses[key] += 1
            free = path.with_stem(f"{path.stem}-{self._uses[key]}")
        self._uses[fold(str(free))] = 1
        (self._folder / free).parent.mkdir(parents=True, exist_ok=True)
        picture.save(self._folder / free, quality=90, compress_level=1)
