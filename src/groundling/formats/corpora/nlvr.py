"""NLVR (Suhr, Lewis, Yeh and Artzi 2017): true and false sentences about three boxes of shapes."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, TypeAdapter

from groundling.data.checks import check_examples
from groundling.data.schema import Attributes, Example, Scene
from groundling.errors import GroundlingError
from groundling.files.reading import located, read_json_lines
from groundling.formats.documents import Number, Record, validated

logger = logging.getLogger(__name__)

_BOX_SIDE = 100
_COLOR_NAMES = {"#0099ff": "blue"}
_PARTS = ("train", "dev", "test")
_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")


class _Item(Record):
    type: str
    color: str
    size: Number = Field(gt=0)
    x_loc: Number
    y_loc: Number
    """With `x_loc`, the top left corner within the box."""


class _Row(Record):
    structured_rep: list[list[_Item]]
    sentence: str
    identifier: str
    label: bool | None = None


_ROW = TypeAdapter(_Row)


def read_nlvr(path: Path) -> list[Example]:
    """The examples in one JSON Lines file, or in a folder's train, dev and test files.

    Without a test file, dev is the test split, so that training never chooses weights by it.
    """
    files = _find_files(Path(path))
    splits = {"train": "train", "dev": "validation" if "test" in files else "test", "test": "test"}
    if "dev" in files and "test" not in files:
        logger.info("There is no test file, so dev is the test split, and training will not see it")
    return check_examples(
        example for part, file in files.items() for example in _examples(file, splits.get(part))
    )


def _find_files(source: Path) -> dict[str, Path]:
    if not source.is_dir():
        words = re.split(r"[\W_]", source.name.lower())
        return {next((word for word in words if word in _PARTS), ""): source}
    files: dict[str, Path] = {}
    for part in _PARTS:
        for folder in (source, source / part, source / "nlvr" / part):
            for path in filter(Path.is_file, (folder / (part + end) for end in _SUFFIXES)):
                files.setdefault(part, path)
    if not files:
        raise GroundlingError(
            f"{source} holds no train.json, dev.json or test.json; give NLVR's folder, or one file"
        )
    return files


def _examples(path: Path, split: str | None) -> Iterator[Example]:
    source = None
    for number, written in read_json_lines(path):
        source = f"{path}, row {number}"
        row = validated(_ROW, written, source, "NLVR")
        with located(source):
            yield Example(
                _scene(row.structured_rep),
                row.sentence,
                row.label,
                split=split,
                group=row.identifier.partition("-")[0],
                id=row.identifier,
                source=source,
            )
    if source is None:
        raise GroundlingError(f"{path} has no rows")


def _scene(boxes: list[list[_Item]]) -> Scene:
    """The boxes, which have no position since their order means nothing, and then their items."""
    objects: list[Attributes] = [{"kind": "box"} for _ in boxes]
    parents: list[int | None] = [None] * len(boxes)
    for index, items in enumerate(boxes):
        objects += map(_attributes, items)
        parents += [index] * len(items)
    return Scene(objects=objects, parents=parents)


def _attributes(item: _Item) -> Attributes:
    color = item.color.lower()
    return {
        "kind": "item",
        "shape": item.type,
        "color": _COLOR_NAMES.get(color, color),
        "x": (item.x_loc + item.size / 2) / _BOX_SIDE,
        "y": (item.y_loc + item.size / 2) / _BOX_SIDE,
        "width": item.size / _BOX_SIDE,
        "height": item.size / _BOX_SIDE,
    }
