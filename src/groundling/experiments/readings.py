"""Whether explanations of ShapeWorld sentences say what the generator meant."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import TypedDict

from groundling.data.schema import Example
from groundling.explain.tree import Explanation
from groundling.grounder import Grounder
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.truth import Meaning, Phrase, World
from groundling.worlds.shapeworld.vocabulary import ANY_SHAPE, COLORS, RELATIONS, SHAPES

_DIRECTIONS = {relation.head: relation for relation in RELATIONS if relation.family == "directions"}


class Share(TypedDict):
    right: int
    n: int


def routing_agreement(grounder: Grounder, examples: Sequence[Example]) -> Share:
    """Content words shown with exactly their true variables, under each sentence's best renaming."""
    share = Share(right=0, n=0)
    for example in examples:
        words = zip(_explanation(grounder, example).words, example.annotations["routing"], strict=True)
        pairs = [(word.arguments, true) for word, true in words if true]
        share["n"] += len(pairs)
        share["right"] += max(
            sum(shown == tuple(names[variable] for variable in true) for shown, true in pairs)
            for names in permutations(["e1", "e2", "e3"])
        )
    return share


def blame_agreement(grounder: Grounder, examples: Sequence[Example]) -> Share:
    """Of false sentences that only one word's change can repair, those that blame that word.

    For `objects`, the four directions and no negation. A sentence judged true counts as a miss.
    """
    share = Share(right=0, n=0)
    for example in examples:
        if example.label is False and len(positions := repairable_positions(example)) == 1:
            share["n"] += 1
            share["right"] += _explanation(grounder, example).failing_word in positions
    return share


def repairable_positions(example: Example) -> set[int]:
    words, routing = (example.text or "").split(), example.annotations["routing"]
    world = World(list(_entities(example)))
    return {
        position
        for position, word in enumerate(words)
        if routing[position]
        for other in _substitutes(word)
        if world.truth(_meaning([*words[:position], other, *words[position + 1 :]], routing))
    }


def _substitutes(word: str) -> list[str]:
    if word in COLORS:
        return list(COLORS)
    if word in SHAPES:
        return [*SHAPES, ANY_SHAPE]
    return [head for head, other in _DIRECTIONS.items() if other.quantity == _DIRECTIONS[word].quantity]


def _meaning(words: Sequence[str], routing: Sequence[Sequence[int]]) -> Meaning:
    relations = tuple(_DIRECTIONS[word] for word in words if word in _DIRECTIONS)
    phrases = []
    for variable in range(len(relations) + 1):
        own = [word for word, taken in zip(words, routing, strict=True) if list(taken) == [variable]]
        colour = next((word for word in own if word in COLORS), None)
        phrases.append(Phrase(colour, next((word for word in own if word in SHAPES), None)))
    return Meaning(tuple(phrases), relations)


def _entities(example: Example) -> Iterator[Entity]:
    """Only what directions depend on is filled in."""
    for name, fields in zip(example.scene.names or (), example.scene.objects or (), strict=True):
        colour, shape = name.split()
        entity = Entity(shape, colour, shade=0, rgb=(), width=0.1, height=0.1, rotation=0)
        entity.x, entity.y = float(str(fields["x"])), float(str(fields["y"]))
        yield entity


def _explanation(grounder: Grounder, example: Example) -> Explanation:
    explanation = grounder.verify(example.scene, example.text or "").explanation
    assert explanation is not None
    return explanation
