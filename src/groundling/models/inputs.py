"""Examples to what a network reads. Names, tags and undeclared annotations stop here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.progress import Progress

from groundling.data.files import located
from groundling.data.kinds import BoxSource, InputKind, input_kind
from groundling.data.limits import MAX_REGIONS, MAX_WORD_SCORES, MAX_WORDS
from groundling.data.schema import Example, Scene, check_text
from groundling.errors import GroundlingError
from groundling.interface import Model
from groundling.text.tokens import tokenize
from groundling.vision.encoders import Encoder, RegionArrays
from groundling.vision.regions import BoxFinder, with_regions


@dataclass(frozen=True, eq=False)
class PreparedScene:
    """A scene with its regions found and read, ready for any number of sentences."""

    scene: Scene
    box_source: BoxSource | None
    arrays: RegionArrays = field(repr=False)
    encoder: Encoder = field(repr=False)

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


def words_of(text: str) -> list[str]:
    check_text(text)
    words = tokenize(text)
    if not words:
        raise GroundlingError("the sentence is empty; give `text` at least one word")
    if len(words) > MAX_WORDS:
        raise GroundlingError(f"the sentence has {len(words)} words, and the limit is {MAX_WORDS}")
    return words


def check_size(word_count: int, region_count: int, variable_count: int) -> None:
    if word_count * region_count**variable_count > MAX_WORD_SCORES:
        raise GroundlingError(
            f"{word_count} words over {region_count} regions and {variable_count} variables is too "
            "much to search; give fewer regions, or train with fewer `variables`"
        )


@dataclass(frozen=True)
class Inputs:
    """Row `i` is `sentences[i]`, about `scenes[scene_of_row[i]]`."""

    sentences: list[list[str]]
    scene_of_row: list[int]
    scenes: list[PreparedScene]
    annotations: dict[str, list[Any]] = field(default_factory=dict)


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
    variable_count: int,
    progress: Progress,
) -> Inputs:
    """Each distinct sentence is split, and each scene prepared, once."""
    inputs = Inputs([], [], [], annotations_for(model, examples))
    sentences: dict[str | None, list[str]] = {}
    scenes: dict[Scene, int] = {}
    task = progress.add_task("Reading scenes", total=len({example.scene for example in examples}))
    for index, example in enumerate(examples):
        with located(place_of(example, index)):
            if example.text not in sentences:
                sentences[example.text] = words_of(example.text or "")
            if example.scene not in scenes:
                scenes[example.scene] = len(scenes)
                inputs.scenes.append(prepare_scene(example.scene))
                progress.advance(task)
            words, scene = sentences[example.text], scenes[example.scene]
            check_size(len(words), inputs.scenes[scene].region_count, variable_count)
        inputs.sentences.append(words)
        inputs.scene_of_row.append(scene)
    progress.remove_task(task)
    return inputs
