"""Examples to and from the rows of the data format."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError

SCENE_FIELDS = ("image", "boxes", "images", "objects", "names")
EXAMPLE_FIELDS = ("text", "label", "target", "split", "group", "id", "tags", "annotations")
FIELDS = SCENE_FIELDS + EXAMPLE_FIELDS


def scene_from_row(row: Mapping[str, Any], folder: Path) -> Scene:
    """The scene in a row whose paths are relative to `folder`."""
    for name in row.keys() - FIELDS:
        close = difflib.get_close_matches(name, FIELDS, n=1)
        hint = f"did you mean `{close[0]}`?" if close else "put extras under `annotations`"
        raise GroundlingError(f"unknown field `{name}`; {hint}")
    fields = {name: row.get(name) for name in SCENE_FIELDS}
    if isinstance(fields["image"], str):
        fields["image"] = folder / fields["image"]
    if isinstance(fields["images"], list):
        fields["images"] = [folder / i if isinstance(i, str) else i for i in fields["images"]]
    return Scene(**fields)


def example_from_row(row: Mapping[str, Any], scene: Scene, source: str) -> Example:
    fields = {name: row[name] for name in EXAMPLE_FIELDS if row.get(name) is not None}
    return Example(scene, **fields, source=source)
