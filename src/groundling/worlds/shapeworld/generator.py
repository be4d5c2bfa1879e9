"""Scenes and statements to examples."""

from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.worlds.shapeworld.drawing import draw, pixel_box
from groundling.worlds.shapeworld.narration import MixedNarrator, PlainNarrator, Row
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.scenes import SceneSampler
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.vocabulary import HOLDER

_RGB_NOISE = 0.02
_DEPTH_STEP = 0.1
_MAX_SILENT_SCENES = 1000


def generate(options: ShapeWorldOptions) -> Iterator[Example]:
    """Training, validation and test examples. Those about one scene are adjacent and share it."""
    yield from _generate_split(options, "train", options.scenes)
    yield from _generate_split(options, "validation", options.validation_scenes)
    yield from _generate_split(options, "test", options.test_scenes)


def _generate_split(options: ShapeWorldOptions, split: str, count: int) -> Iterator[Example]:
    # Each split has its own stream, so that the size of one does not change the others.
    rng = Random(f"shapeworld {options.seed} {split}")
    about = options.held_out_pairs if split == "test" else ()
    scenes = SceneSampler(options, rng, show_held_out=bool(about))
    narrator = (MixedNarrator if options.is_logical else PlainNarrator)(options, rng, about)
    for _ in range(count):
        world, rows = _describable_world(scenes, narrator)
        is_picture = options.input == "pixels"
        scene = _as_picture(world, options.size) if is_picture else _as_objects(world, rng)
        for row in rows:
            yield Example(scene, split=split, **row)


def _describable_world(
    scenes: SceneSampler, narrator: PlainNarrator | MixedNarrator
) -> tuple[World, Iterable[Row]]:
    for _ in range(_MAX_SILENT_SCENES):
        world = World(*scenes.sample_held()) if narrator.wants_holders() else World(scenes.sample())
        if (rows := narrator.narrate(world)) is not None:
            return world, rows
    raise GroundlingError(
        "these options leave nothing to say that is clearly true or false; "
        "change the number of objects, the kinds of sentence or the relations"
    )


def _as_picture(world: World, size: int) -> Scene:
    boxes = [pixel_box(entity, size) for entity in world.entities]
    boxes += [pixel_box(frame, size) for frame in world.frames]
    image = draw(world.entities, size, world.frames)
    return Scene(image=image, boxes=boxes, **_names_and_parents(world))


def _as_objects(world: World, rng: Random) -> Scene:
    def noisy(part: float) -> float:
        return round(min(max(rng.gauss(part, _RGB_NOISE), 0.0), 1.0), 3)

    objects: list[dict[str, str | float | list[float]]] = [
        {
            "shape": entity.shape,
            "rgb": [noisy(part) for part in entity.rgb],
            "x": entity.x,
            "y": entity.y,
            "width": entity.width,
            "height": entity.height,
            "depth": round((len(world.entities) - 1 - entity.layer) * _DEPTH_STEP, 4),
        }
        for entity in world.entities
    ]
    objects += [
        {"shape": HOLDER, "x": x, "y": y, "width": side, "height": side}
        for x, y, side in world.frames
    ]
    return Scene(objects=objects, **_names_and_parents(world))


def _names_and_parents(world: World) -> dict[str, Any]:
    names = [f"{entity.color} {entity.shape}" for entity in world.entities]
    if not world.frames:
        return {"names": names}
    return {"names": names + [HOLDER] * len(world.frames), "parents": world.parents}
