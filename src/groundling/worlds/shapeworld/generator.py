"""Scenes and statements to examples."""

from collections.abc import Iterator, Sequence
from random import Random

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.worlds.shapeworld.drawing import draw, pixel_box
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.scenes import SceneSampler
from groundling.worlds.shapeworld.sentences import (
    SentenceSampler,
    Statement,
    is_near_miss,
    referent_class,
)
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.wording import Speaker, invented_words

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
    sentences = SentenceSampler(options, rng, about)
    speaker = Speaker(invented_words(options.seed) if options.language == "invented" else None)
    for _ in range(count):
        world, statements = _describable_world(scenes, sentences)
        if options.input == "pixels":
            scene = _as_picture(world.entities, options.size)
        else:
            scene = _as_objects(world.entities, rng)
        for statement in statements:
            sentence = speaker.say(statement.kind, statement.meaning, rng)
            referents = statement.referents
            yield Example(
                scene,
                sentence.text,
                label=statement.label,
                target=None if referents is None else [*map(world.entities.index, referents)],
                split=split,
                tags=_tags(world, statement),
                annotations=sentence.annotations,
            )


def _describable_world(
    scenes: SceneSampler, sentences: SentenceSampler
) -> tuple[World, list[Statement]]:
    for _ in range(_MAX_SILENT_SCENES):
        world = World(scenes.sample())
        if statements := sentences.sample(world):
            return world, statements
    raise GroundlingError(
        "these options leave nothing to say that is clearly true or false; "
        "change the number of objects, the kinds of sentence or the relations"
    )


def _as_picture(entities: Sequence[Entity], size: int) -> Scene:
    boxes = [pixel_box(entity, size) for entity in entities]
    return Scene(image=draw(entities, size), boxes=boxes, names=_names(entities))


def _as_objects(entities: Sequence[Entity], rng: Random) -> Scene:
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
            "depth": round((len(entities) - 1 - entity.layer) * _DEPTH_STEP, 4),
        }
        for entity in entities
    ]
    return Scene(objects=objects, names=_names(entities))


def _names(entities: Sequence[Entity]) -> list[str]:
    return [f"{entity.color} {entity.shape}" for entity in entities]


def _tags(world: World, statement: Statement) -> list[str]:
    meaning = statement.meaning
    tags: list[str] = [statement.kind, *dict.fromkeys(r.name for r in meaning.relations)]
    if any(phrase.negated for phrase in meaning.phrases):
        tags.append("negation")
    if statement.referents is not None:
        tags.append(f"referents-{referent_class(statement.referents)}")
    elif not statement.label and is_near_miss(world, meaning):
        tags.append("near-miss")
    return tags
