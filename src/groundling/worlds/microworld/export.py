"""Trials as ordinary examples, whose target is the set of the subject's referents."""

from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

from groundling.data.schema import Example, Scene
from groundling.worlds.microworld.intention import Predicate, members
from groundling.worlds.microworld.language import ATTRIBUTES
from groundling.worlds.microworld.positions import place
from groundling.worlds.microworld.sampling import NONE, sample
from groundling.worlds.microworld.world import World, object_words

_AT_ONCE = 10_000


def generate(world: World, counts: Mapping[str, int]) -> Iterator[Example]:
    """`counts` gives the number of examples in each split."""
    for split, count in counts.items():
        random = Random(f"{world.seed} {split}")
        for first in range(0, count, _AT_ONCE):
            trials = sample(
                world, split, min(_AT_ONCE, count - first), seed=world.seed, first=first
            )
            for fields in zip(*(field.tolist() for field in trials), strict=True):
                yield _example(world, split, random, *fields)


def metadata(world: World, counts: Mapping[str, int]) -> dict[str, Any]:
    language = world.language
    facts = {
        "world": "microworld",
        "options": world.model_dump(mode="json"),
        "counts": dict(counts),
        "pronunciations": {word: " ".join(language.pronounce(word)) for word in language.words},
    }
    if world.condition != "weak":
        facts["held_out"] = " ".join(object_words(world.novel_object, language))
    return facts


def _example(
    world: World,
    split: str,
    random: Random,
    objects: list[list[int]],
    order: list[int],
    words: list[int],
    predicates: list[list[int]],
    candidates: int,
) -> Example:
    language = world.language
    names, vocabulary = language.predicates, language.words
    order = [index for index in order if index != NONE]
    meaning = [
        Predicate.from_bits(names[name], *sets) for name, *sets in predicates if name != NONE
    ]
    subjects = meaning[0].arguments[0]
    excluded = [index for index in members(candidates) if index not in subjects]
    relation = next((one for one in meaning if len(one.arguments) == 2), None)
    if relation is None:
        points = place(random, len(order))
    else:
        kind = language.relations.index(relation.name)
        points = place(random, len(order), kind, subjects, relation.arguments[1], excluded)

    tags = [f"objects:{len(order)}", f"referents:{len(subjects)}"]
    tags.append("sentence:relation" if relation else "sentence:attribute")
    if excluded:
        tags.append("narrowed")
    if world.condition != "weak" and split == "test":
        novel = any(tuple(objects[index]) == world.novel_object for index in subjects)
        tags.append("novel:subject" if novel else "novel:object")
    scene: list[dict[str, Any]] = [
        {**dict(zip(ATTRIBUTES, object_words(values, language), strict=True)), "x": x, "y": y}
        for values, (x, y) in zip(objects, points, strict=False)
    ]
    return Example(
        Scene(objects=scene),
        " ".join(vocabulary[word] for word in words if word != NONE),
        target=subjects,
        split=split,
        tags=tags,
        annotations={"intention": [*map(str, meaning)], "order": [index + 1 for index in order]},
    )
