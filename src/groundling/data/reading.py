"""Datasets from disk."""

import json
from pathlib import Path

from groundling.data.rows import SCENE_FIELDS, example_from_row, scene_from_row
from groundling.data.schema import Example
from groundling.errors import GroundlingError


def read_examples(data: Path) -> list[Example]:
    """Every row of DATA, checked. Neighbouring rows about one scene share a `Scene`."""
    path = data / "examples.jsonl" if data.is_dir() else data
    examples = []
    previous = None
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, start=1):
            source = f"{path}, row {number}"
            try:
                row = json.loads(line)
                fields = [row.get(name) for name in SCENE_FIELDS]
                if fields != previous:
                    scene, previous = scene_from_row(row, path.parent), fields
                examples.append(example_from_row(row, scene, source))
            except ValueError as error:
                raise GroundlingError(f"{source}: {error}") from error
    return examples
