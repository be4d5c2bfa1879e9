"""Boxes as a COCO detection file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from groundling.data.images import part_inside
from groundling.data.schema import Box

_INFO = {"description": "Referents found by Groundling"}
COCO_OPENING = json.dumps({"info": _INFO})[:-2].lower().encode()
"""How the file starts, in lower case."""


def is_our_output(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(COCO_OPENING)).lower() == COCO_OPENING


class CocoOutput:
    """Pictures, classes and boxes are numbered from 1, in the order that they come."""

    def __init__(self) -> None:
        self._images: dict[str, dict[str, Any]] = {}
        self._categories: dict[str, int] = {}
        self._annotations: list[dict[str, Any]] = []

    def add_picture(self, file_name: str, size: tuple[int, int]) -> None:
        entry = {"id": len(self._images) + 1, "file_name": file_name}
        self._images.setdefault(file_name, entry | {"width": size[0], "height": size[1]})

    def add_box(self, file_name: str, box: Box, name: str, extras: Mapping[str, Any]) -> None:
        image = self._images[file_name]
        x0, y0, x1, y1 = part_inside(box, (image["width"], image["height"])) or box
        bbox = [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)]
        self._annotations.append(
            {
                "id": len(self._annotations) + 1,
                "image_id": image["id"],
                "category_id": self._categories.setdefault(name, len(self._categories) + 1),
                "bbox": bbox,
                "area": round(bbox[2] * bbox[3], 4),
                "segmentation": [],
                "iscrowd": 0,
                **extras,
            }
        )

    def write(self, path: Path) -> None:
        document = {
            "info": _INFO,
            "licenses": [],
            "images": list(self._images.values()),
            "categories": [{"id": key, "name": name} for name, key in self._categories.items()],
            "annotations": self._annotations,
        }
        path.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="ascii")
