"""A tiny drawn export in the chess photographs' layout, so that the recipe can run anywhere."""

import json
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

_SIDE, _CELL, _PIECE = 128, 32, 22
_SHADES = {"white": (245, 245, 235), "black": (20, 20, 20)}
_CORNERS = {"queen": 12, "knight": 3, "rook": 4}
_SPLITS = ["train"] * 8 + ["validation"] * 2 + ["test"] * 4


def write_stand_in(folder: Path) -> Path:
    """Polygons with the pieces' names, as a COCO file with a split.csv."""
    rng = Random(0)
    kinds = [(shade, piece) for shade in _SHADES for piece in _CORNERS]
    cells = [(x, y) for x in range(5, _SIDE, _CELL) for y in range(5, _SIDE, _CELL)]
    folder.mkdir(parents=True, exist_ok=True)
    annotations: list[dict[str, object]] = []
    for index in range(len(_SPLITS)):
        picture = Image.new("RGB", (_SIDE, _SIDE), (70, 120, 90))
        for x, y in rng.sample(cells, 5):
            kind = rng.randrange(len(kinds))
            shade, piece = kinds[kind]
            circle = (x + _PIECE / 2, y + _PIECE / 2, _PIECE / 2)
            ImageDraw.Draw(picture).regular_polygon(circle, _CORNERS[piece], fill=_SHADES[shade])
            box = {"image_id": index, "category_id": kind, "bbox": [x, y, _PIECE, _PIECE]}
            annotations.append({"id": len(annotations), **box})
        picture.save(folder / f"{index}.png")
    export = {
        "images": [
            {"id": index, "file_name": f"{index}.png", "width": _SIDE, "height": _SIDE}
            for index in range(len(_SPLITS))
        ],
        "categories": [{"id": index, "name": "-".join(kind)} for index, kind in enumerate(kinds)],
        "annotations": annotations,
    }
    (folder / "_annotations.coco.json").write_text(json.dumps(export), encoding="utf-8")
    lines = [f"{index}.png,{split},{index // 2}\n" for index, split in enumerate(_SPLITS)]
    (folder / "split.csv").write_text("image,split,group\n" + "".join(lines), encoding="utf-8")
    return folder
