"""A picture in a terminal: each character cell holds two pixels, one above the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from rich.color import Color
from rich.style import Style
from rich.text import Text

from groundling.data.schema import Box


@dataclass(frozen=True)
class Outline:
    label: str
    colour: str


def half_block_picture(
    image: Image.Image, boxes: Sequence[Box], outlines: Mapping[int, Outline], columns: int
) -> Text:
    """`image`, at most `columns` pixels each way, with some of its boxes outlined and labelled."""
    scale = columns / max(image.size)
    width, rows = max(1, round(image.width * scale)), max(1, round(image.height * scale / 2))
    small = image.resize((width, 2 * rows), Image.Resampling.BOX)
    lettering: dict[tuple[int, int], tuple[str, Style]] = {}
    for region, outline in outlines.items():
        x0, y0, x1, y1 = (round(min(max(c * scale, 0), columns)) for c in boxes[region])
        x0, y0 = max(x0 - 1, 0), max(y0 - 1, 0)
        ImageDraw.Draw(small).rectangle(
            (x0, y0, max(x0, min(x1, width - 1)), max(y0, min(y1, 2 * rows - 1))),
            outline=outline.colour,
        )
        row = min(max((y0 - 1) // 2, 0), rows - 1)
        style = Style(color="#000000", bgcolor=outline.colour, bold=True)
        for column, letter in enumerate(outline.label, min(x0, width - len(outline.label))):
            lettering[row, column] = letter, style

    pixels = np.asarray(small).tolist()
    picture = Text(no_wrap=True, overflow="crop")
    for row in range(rows):
        picture.append("\n" if row else "")
        for column in range(width):
            upper, lower = (Color.from_rgb(*pixels[2 * row + half][column]) for half in (0, 1))
            picture.append(*lettering.get((row, column), ("▀", Style(color=upper, bgcolor=lower))))
    return picture
