"""Examples to what a network reads. Names, tags and undeclared annotations stop here."""

import json
import sys
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from rich.progress import Progress
from safetensors import numpy as safetensors

from groundling.data.kinds import BoxSource, InputKind, input_kind
from groundling.data.schema import Example, Scene, check_text
from groundling.encoders.boxes.finding import BoxFinder, with_regions
from groundling.encoders.regions.base import Encoder, RegionArrays
from groundling.encoders.text.tokens import tokenize
from groundling.errors import GroundlingError
from groundling.files.limits import MAX_REGIONS, MAX_WORD_SCORES, MAX_WORDS
from groundling.files.reading import located
from groundling.runtime.cost import Cost
from groundling.runtime.holders import Parents
from groundling.runtime.interface import Model
from groundling.runtime.processes import ProcessGroup, current_group
from groundling.runtime.region_store import RegionStore

_SCENES_PER_TURN = 32
_Read = tuple[RegionArrays, BoxSource | None]


@dataclass(frozen=True, eq=False)
class PreparedScene:
    """A scene with its regions found and read, ready for any number of sentences."""

    scene: Scene
    box_source: BoxSource | None
    arrays: RegionArrays = field(repr=False)
    encoder: Encoder = field(repr=False)
    detector: str | None = None
    """The one that found the boxes."""

    @property
    def region_count(self) -> int:
        return self.scene.region_count or 0


def prepare(
    scene: Scene, encoder: Encoder, kind: InputKind, detector: BoxFinder | None = None
) -> PreparedScene:
    if not isinstance(scene, Scene):
        raise GroundlingError(f"expected a Scene, such as Scene(image=...), not {scene!r:.60}")
    if (input_kind(scene) == "objects") != (kind == "objects"):
        raise GroundlingError(
            f"this scene has `{input_kind(scene)}`, but the model's scenes have `{kind}`"
        )
    scene, box_source = with_regions(scene, detector)
    if (scene.region_count or 0) > MAX_REGIONS:
        raise GroundlingError(
            f"the scene has {scene.region_count} regions, and the limit is {MAX_REGIONS}"
        )
    return PreparedScene(scene, box_source, encoder.read(scene), encoder)


def words_of(text: str, known: Container[str] = ()) -> list[str]:
    """The tokens of a text that is fit to be read."""
    check_text(text)
    words = tokenize(text, known)
    if not words:
        raise GroundlingError("the sentence is empty; give `text` at least one word")
    if len(words) > MAX_WORDS:
        raise GroundlingError(f"the sentence has {len(words)} words, and the limit is {MAX_WORDS}")
    return words


def check_size(word_count: int, region_count: int, cost: Cost) -> None:
    if word_count * cost.scores_per_word(np.array(region_count)) > MAX_WORD_SCORES:
        remedy = "give fewer regions, or train with fewer `variables`"
        raise GroundlingError(
            f"{word_count} words over {region_count} regions and {cost.variables} variables is too "
            f"much to {'enumerate' if cost.training else 'search'}; {remedy}"
        )


@dataclass(frozen=True)
class Inputs:
    """Row `i` is `sentences[i]`, about scene number `scene_of_row[i]`."""

    sentences: list[list[str]] = field(default_factory=list)
    scene_of_row: list[int] = field(default_factory=list)
    annotations: dict[str, list[Any]] = field(default_factory=dict)
    region_counts: list[int] = field(default_factory=list)
    box_sources: list[BoxSource | None] = field(default_factory=list)
    regions: RegionStore = field(default_factory=RegionStore)
    parents: list[Parents] = field(default_factory=list)

    def add_scene(
        self, arrays: RegionArrays, box_source: BoxSource | None, parents: Parents = None
    ) -> None:
        self.parents.append(parents)
        self.region_counts.append(len(next(iter(arrays.values()))))
        self.box_sources.append(box_source)
        self.regions.append(arrays)


def place_of(example: Example, index: int) -> str:
    return example.source or f"example {index + 1}"


def annotations_for(model: type[Model], examples: Sequence[Example]) -> dict[str, list[Any]]:
    """Each row's value of the annotations that the model declares."""
    for name in model.needs:
        for index, example in enumerate(examples):
            if example.annotations.get(name) is None:
                raise GroundlingError(
                    f"{place_of(example, index)}: this model needs `annotations.{name}` in every "
                    "row; `generate shapeworld` writes routings and layouts"
                )
    return {
        name: [example.annotations.get(name) for example in examples]
        for name in (*model.needs, *model.learns_from)
    }


def read_inputs(
    examples: Sequence[Example],
    prepare_scene: Callable[[Scene], PreparedScene],
    model: type[Model],
    cost: Cost,
    progress: Progress,
    known: Container[str] = (),
) -> Inputs:
    """Each distinct sentence is split, and each scene prepared, by only one process."""
    inputs = Inputs(annotations=annotations_for(model, examples))
    sentences: dict[str | None, list[str]] = {}
    scenes: dict[Scene, int] = {}
    first_rows = []
    for index, example in enumerate(examples):
        if example.text not in sentences:
            with located(place_of(example, index)):
                sentences[example.text] = [*map(sys.intern, words_of(example.text or "", known))]
        for name, values in inputs.annotations.items():
            if values[index] is not None:
                with located(place_of(example, index)):
                    model.check_annotation(name, values[index], len(sentences[example.text]))
        if example.scene not in scenes:
            scenes[example.scene] = len(scenes)
            first_rows.append(index)
        inputs.sentences.append(sentences[example.text])
        inputs.scene_of_row.append(scenes[example.scene])

    def read(index: int) -> _Read:
        with located(place_of(examples[index], index)):
            scene = prepare_scene(examples[index].scene)
        return scene.arrays, scene.box_source

    task = progress.add_task("Reading scenes", total=len(scenes))
    results = _read_in_parallel(read, first_rows, current_group())
    for scene, (arrays, box_source) in zip(scenes, results, strict=True):
        inputs.add_scene(arrays, box_source, scene.parents)
        progress.advance(task)
    progress.remove_task(task)

    counts = np.array(inputs.region_counts)[inputs.scene_of_row]
    lengths = np.array([len(words) for words in inputs.sentences])
    worst = int((lengths * cost.scores_per_word(counts)).argmax())
    with located(place_of(examples[worst], worst)):
        check_size(int(lengths[worst]), int(counts[worst]), cost)
    return inputs


def _read_in_parallel(
    read: Callable[[int], _Read], rows: list[int], group: ProcessGroup
) -> Iterator[_Read]:
    """`read` of every row, in order, with each process doing its share."""
    if group.size == 1:
        yield from map(read, rows)
        return

    def packed(own: list[int]) -> bytes:
        return safetensors.save(
            {
                json.dumps([row, source, name]): np.ascontiguousarray(values)
                for row, (arrays, source) in zip(own, map(read, own), strict=True)
                for name, values in arrays.items()
            }
        )

    step = _SCENES_PER_TURN * group.size
    for start in range(0, len(rows), step):
        turn: dict[int, _Read] = {}
        own = rows[start + group.rank : start + step : group.size]
        for share in group.all_gather(partial(packed, own)):
            for key, values in safetensors.load(share).items():
                row, source, name = json.loads(key)
                turn.setdefault(row, ({}, source))[0][name] = values
        yield from (turn[row] for row in sorted(turn))
