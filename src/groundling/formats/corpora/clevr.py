"""CLEVR (Johnson and others 2017) and CLOSURE: questions about scenes given as attributes."""

import logging
import re
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ConfigDict, Field, StrictBool, TypeAdapter

from groundling.data.schema import Attributes, Example, Scene, split_name
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.reading import located, read_json
from groundling.formats.documents import Number, Record, validated

logger = logging.getLogger(__name__)

# Objects stand in a square of side 6 around the origin, which fits in this span at any angle.
_GROUND_SPAN = 8.5
_LABELS: dict[object, bool] = {"yes": True, "no": False, True: True, False: False}

_Vector = tuple[Number, Number, Number]


class _Object(Record):
    model_config = ConfigDict(extra="allow")

    position: _Vector = Field(alias="3d_coords")


class _Directions(Record):
    right: _Vector
    front: _Vector


class _Scene(Record):
    image_index: int
    image_filename: str | None = None
    objects: list[_Object]
    directions: _Directions


class _Scenes(Record):
    scenes: list[_Scene]


class _Question(Record):
    question: str
    image_index: int
    image_filename: str | None = None
    answer: StrictBool | str | None = None
    split: str = ""
    question_index: int | None = None
    question_family_index: int | None = None
    template_filename: str | None = None
    program: Any = None


class _Questions(Record):
    questions: list[_Question]


def read_clevr(questions: Path, scenes: Path) -> list[Example]:
    """An example for each question whose scene is in `scenes`. Yes and no become labels."""
    asked = _read(Path(questions), _Questions, "CLEVR questions").questions
    described = {
        one.image_index: one for one in _read(Path(scenes), _Scenes, "CLEVR scenes").scenes
    }
    scene_at = cache(lambda index: _scene(described[index]))
    # Files that were joined together repeat their numbers.
    numbered = len({one.question_index for one in asked} - {None}) == len(asked)
    examples = []
    for position, one in enumerate(asked):
        if (listed := described.get(one.image_index)) is None:
            continue
        with located(source := f"{questions}, questions[{position}]"):
            if len({one.image_filename, listed.image_filename} - {None}) > 1:
                raise GroundlingError(
                    f"it is about {one.image_filename}, but scene {one.image_index} of {scenes} "
                    f"is {listed.image_filename}; give the scenes of the same split"
                )
            number = one.question_index if numbered else position
            examples.append(_example(one, scene_at(one.image_index), number, source))
    if not examples:
        raise GroundlingError(f"{questions} has no question about a scene of {scenes}")
    if left_out := len(asked) - len(examples):
        logger.warning(f"{left_out:,} question(s) are about scenes that {scenes} lacks; left out")
    return examples


def _read(path: Path, shape: type[Record], what: str) -> Any:
    return validated(TypeAdapter(shape), read_json(path, limits.MAX_CLEVR_BYTES), path, what)


def _example(one: _Question, scene: Scene, number: int, source: str) -> Example:
    label = _LABELS.get(one.answer)
    # CLEVR-CoGenT's splits are trainA, valA, valB and so on.
    split = re.match("train|val|test", one.split.strip().lower())
    prefix = f"{one.split}-" if one.split else ""
    annotations = {"program": one.program, "family": one.question_family_index}
    return Example(
        scene,
        one.question,
        label,
        answer=one.answer if label is None else None,
        split=split_name(split[0]) if split else None,
        group=f"{prefix}scene-{one.image_index}",
        id=f"{prefix}{number}",
        tags=[PureWindowsPath(one.template_filename).stem] if one.template_filename else [],
        annotations={name: value for name, value in annotations.items() if value is not None},
        source=source,
    )


def _scene(scene: _Scene) -> Scene:
    return Scene(objects=[_attributes(one, scene.directions) for one in scene.objects])


def _attributes(one: _Object, directions: _Directions) -> Attributes:
    """Its categories, and its place on the ground: x to the right and y to the front, 0 to 1."""
    x, y = (
        round(0.5 + sum(a * b for a, b in zip(one.position, axis, strict=True)) / _GROUND_SPAN, 4)
        for axis in (directions.right, directions.front)
    )
    written = one.model_extra or {}
    return {name: value for name, value in written.items() if type(value) is str} | {"x": x, "y": y}
