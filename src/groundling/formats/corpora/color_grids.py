"""The colour-grid game (McDowell and Goodman 2019): one of three grids of colours is described."""

import logging
import re
from collections.abc import Iterator
from math import isqrt
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter

from groundling.data.checks import check_examples
from groundling.data.schema import Attributes, Example, Scene
from groundling.errors import GroundlingError
from groundling.files.reading import located, read_json_lines
from groundling.formats.corpora.color_features import plain_features
from groundling.formats.corpora.color_grid_logs import find_logs, logged_rounds
from groundling.formats.documents import Identifier, Record, validated

logger = logging.getLogger(__name__)

_PARTS = ("train", "dev", "test")
_SUFFIXES = (".jsonl", ".jsonl.gz")
_Percent = Annotated[float, Field(ge=0, le=100)]
_Cell = tuple[Annotated[float, Field(ge=0, le=360)], _Percent, _Percent]


def _square(cells: list[_Cell]) -> list[_Cell]:
    if not cells or isqrt(len(cells)) ** 2 != len(cells):
        raise ValueError(f"{len(cells)} cells do not make a square grid")
    return cells


class _Round(Record):
    game: Identifier
    round: int
    text: str
    grids: list[Annotated[list[_Cell], AfterValidator(_square)]]
    """Hue, saturation and lightness, row by row from the top left."""
    target: int
    condition: str | None = None
    listener_right: bool | None = None


_ROUND = TypeAdapter(_Round)


def read_color_grids(path: Path) -> list[Example]:
    """A forced choice for each round, from files of rounds or from the authors' logs.

    Without test games, dev is the test split, so that training never chooses weights by it.
    """
    rounds = list(_rounds(Path(path)))
    parts = {part for _, part, _ in rounds}
    splits = {"train": "train", "dev": "validation" if "test" in parts else "test", "test": "test"}
    if "dev" in parts and "test" not in parts:
        logger.info("There are no test games, so dev is the test split")
    read = [(source, part, validated(_ROUND, row, source, "round")) for source, part, row in rounds]
    examples = [_example(row, splits.get(part), at) for at, part, row in read if row.text.strip()]
    if not examples:
        raise GroundlingError(f"{path} has no round in which the speaker said anything")
    if len(examples) < len(rounds):
        logger.info("Dropped %d rounds without a speaker's message.", len(rounds) - len(examples))
    return check_examples(examples)


def _rounds(path: Path) -> Iterator[tuple[str, str, Any]]:
    """Each round's source, its published part or else "", and its fields."""
    files = {path: re.split(r"[\W_]", path.name.lower())}
    if path.is_dir():
        named = {path / (part + end): [part] for part in _PARTS for end in _SUFFIXES}
        files = {file: words for file, words in named.items() if file.is_file()}
    if not files:
        if not (logs := find_logs(path)):
            raise GroundlingError(
                f"{path} holds no train.jsonl or dev.jsonl, and no folders state/, utterance/ and "
                "action/ of logs; give a file of rounds, or the authors' repository"
            )
        yield from logged_rounds(logs)
    for file, words in files.items():
        part = next((word for word in words if word in _PARTS), "")
        yield from ((f"{file}, row {number}", part, row) for number, row in read_json_lines(file))


def _example(row: _Round, split: str | None, source: str) -> Example:
    with located(source):
        if not 0 <= row.target < len(row.grids):
            raise GroundlingError(
                f"the target is {row.target}; give one of the {len(row.grids)} grids, from 0"
            )
        return Example(
            _scene(row.grids),
            row.text,
            target=row.target,
            split=split,
            group=row.game,
            id=f"{row.game}/{row.round}",
            tags=[row.condition.lower()] if row.condition else [],
            annotations={} if row.listener_right is None else {"human_correct": row.listener_right},
            source=source,
        )


def _scene(grids: list[list[_Cell]]) -> Scene:
    """The grids, which have no position since each player saw another order, then their cells."""
    objects: list[Attributes] = [{"kind": "grid"} for _ in grids]
    parents: list[int | None] = [None] * len(grids)
    for index, cells in enumerate(grids):
        side = isqrt(len(cells))
        for place, (hue, saturation, lightness) in enumerate(cells):
            y, x = (round((steps + 0.5) / side, 4) for steps in divmod(place, side))
            color = plain_features(hue, saturation / 100, lightness / 100)
            objects.append({"kind": "cell", "color": color, "x": x, "y": y})
        parents += [index] * len(cells)
    return Scene(objects=objects, parents=parents)
