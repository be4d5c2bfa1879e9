"""`dataset.json`: the format's version, and what belongs to a whole dataset."""

import os
from pathlib import Path
from typing import Any

from groundling.errors import GroundlingError
from groundling.files.outputs import recover
from groundling.files.reading import read_json

DATASET_VERSION = 2
"""The newest that is read. Version 2 added `parents`, `answer` and `scores`."""
ROWS_FILE = "examples.jsonl"
METADATA_FILE = "dataset.json"
SAVED_PICTURES = "saved_pictures"
"""The key under which the writer counts the pictures that are its own to replace."""
UNPACKED = "unpacked"
"""The folder for an export that came as an archive, and the key that says it is the writer's."""


def read_metadata(data: str | os.PathLike[str]) -> dict[str, Any]:
    """The `dataset.json` beside the rows of DATA, or `{}` if there is none."""
    data = Path(data)
    recover(data)
    path = (data if data.is_dir() else data.parent) / METADATA_FILE
    if not path.is_file():
        return {}
    metadata = read_json(path)
    if not isinstance(metadata, dict):
        raise GroundlingError(f'{path} must hold a JSON object, such as {{"format_version": 1}}')
    version = metadata.get("format_version", 1)
    if type(version) is not int or version < 1:
        raise GroundlingError(f"{path}: `format_version` must be 1 or more, not {version!r:.40}")
    if version > DATASET_VERSION:
        raise GroundlingError(
            f"{path}: the dataset has format version {version}, which is newer than the "
            f"version {DATASET_VERSION} that this Groundling reads; upgrade Groundling"
        )
    metadata.pop(SAVED_PICTURES, None)
    metadata.pop(UNPACKED, None)
    return metadata
