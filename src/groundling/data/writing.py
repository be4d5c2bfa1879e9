"""Datasets to disk."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from groundling.data.images import load_image
from groundling.data.outputs import staged_folder
from groundling.data.rows import EXAMPLE_FIELDS
from groundling.data.schema import Example, ImageSource, Scene

DATASET_VERSION = 1


def write_dataset(
    examples: Iterable[Example],
    out: Path,
    *,
    metadata: Mapping[str, Any] | None = None,
    force: bool = False,
) -> int:
    """Write a dataset folder, whole or not at all, and return the number of rows.

    Pictures held in memory are saved as PNG files; those on disk are referred to where they are.
    Neighbouring examples that share a `Scene` share its pictures.
    """
    count = 0
    with staged_folder(out, marker="dataset.json", force=force) as folder:
        pictures = _Pictures(folder)
        scene, scene_fields = None, {}
        with (folder / "examples.jsonl").open("w", encoding="utf-8", newline="\n") as lines:
            for example in examples:
                if example.scene is not scene:
                    scene, scene_fields = example.scene, _scene_fields(example.scene, pictures)
                row = scene_fields | _example_fields(example)
                lines.write(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n")
                count += 1
        header = {"format_version": DATASET_VERSION, **(metadata or {})}
        (folder / "dataset.json").write_text(
            json.dumps(header, ensure_ascii=False, indent=2) + "\n", encoding="utf-8"
        )
    return count


class _Pictures:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.saved = 0

    def relative_path(self, image: ImageSource) -> str:
        if isinstance(image, str | os.PathLike):
            return Path(os.path.relpath(Path(image).resolve(), self.folder)).as_posix()
        name = f"images/{self.saved:06d}.png"
        (self.folder / "images").mkdir(exist_ok=True)
        load_image(image).save(self.folder / name, compress_level=1)
        self.saved += 1
        return name


def _scene_fields(scene: Scene, pictures: _Pictures) -> dict[str, Any]:
    fields = {
        "image": None if scene.image is None else pictures.relative_path(scene.image),
        "images": None if scene.images is None else [*map(pictures.relative_path, scene.images)],
        "boxes": scene.boxes,
        "objects": scene.objects,
        "names": scene.names,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _example_fields(example: Example) -> dict[str, Any]:
    fields = {name: getattr(example, name) for name in EXAMPLE_FIELDS}
    fields.update(tags=example.tags or None, annotations=example.annotations or None)
    return {name: value for name, value in fields.items() if value is not None}
