"""Whether explanations of ShapeWorld sentences say what the generator meant."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations
from typing import TypedDict

from groundling.data.schema import Example, Scene
from groundling.grounder import Grounder
from groundling.runtime.explanation import Explanation
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.truth import Meaning, Phrase, World
from groundling.worlds.shapeworld.vocabulary import ANY_SHAPE, COLORS, RELATIONS, SHAPES

_DIRECTIONS = {relation.head: relation for relation in RELATIONS if relation.family == "directions"}


class Share(TypedDict):
    right: int
    n: int


def routing_agreement(
    grounder: Grounder, examples: Sequence[Example], *, any_slots: bool = False
) -> Share:
    """Content words shown with just their true variables, under each sentence's best renaming.

    `any_slots` ignores their order and repeats, which the paper's model is free to choose.
    """
    form: Callable[[Iterable[str]], object] = frozenset if any_slots else tuple
    share = Share(right=0, n=0)
    for example in examples:
        words = zip(
            _explanation(grounder, example).words, example.annotations["routing"], strict=True
        )
        pairs = [(word.arguments, true) for word, true in words if true]
        share["n"] += len(pairs)
        share["right"] += max(
            sum(form(shown) == form(names[variable] for variable in true) for shown, true in pairs)
            for names in permutations(["e1", "e2", "e3"])
        )
    return share


def idle_function_words(grounder: Grounder, examples: Sequence[Example]) -> Share:
    """Words that truly take no variable, and are shown with none."""
    idle = [
        not word.arguments
        for example in examples
        for word, true in zip(
            _explanation(grounder, example).words, example.annotations["routing"], strict=True
        )
        if not true
    ]
    return Share(right=sum(idle), n=len(idle))


def blame_agreement(grounder: Grounder, examples: Sequence[Example]) -> dict[str, Share]:
    """Of false sentences that only one word's change makes true, those that blame that word.

    `blame` counts those that every other word's change leaves false. `blame_with_undecided` adds
    those where another change leaves the truth undecided, which training never teaches.
    For `objects`, the four directions and no negation. A sentence judged true counts as a miss.
    """
    shares = {name: Share(right=0, n=0) for name in ("blame", "blame_with_undecided")}
    for example in examples:
        changes = set(one_word_changes(example)) if example.label is False else set()
        repairs = {position for position, truth in changes if truth}
        if len(repairs) != 1:
            continue
        right = _explanation(grounder, example).failing_word in repairs
        in_doubt = {position for position, truth in changes if truth is None} - repairs
        for name in ["blame_with_undecided"] if in_doubt else shares:
            shares[name]["n"] += 1
            shares[name]["right"] += right
    return shares


def one_word_changes(example: Example) -> Iterator[tuple[int, bool | None]]:
    """The position of each change to a content word, and the truth of the changed sentence."""
    words, routing = (example.text or "").split(), example.annotations["routing"]
    world = World(list(_entities(example)))
    for position, word in enumerate(words):
        for other in _substitutes(word) if routing[position] else ():
            changed = [*words[:position], other, *words[position + 1 :]]
            yield position, world.truth(_meaning(changed, routing))


def _substitutes(word: str) -> list[str]:
    if word in COLORS:
        return list(COLORS)
    if word in SHAPES:
        return [*SHAPES, ANY_SHAPE]
    return [
        head for head, other in _DIRECTIONS.items() if other.quantity == _DIRECTIONS[word].quantity
    ]


def _meaning(words: Sequence[str], routing: Sequence[Sequence[int]]) -> Meaning:
    relations = tuple(_DIRECTIONS[word] for word in words if word in _DIRECTIONS)
    phrases = []
    for variable in range(len(relations) + 1):
        own = [
            word for word, taken in zip(words, routing, strict=True) if list(taken) == [variable]
        ]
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
    return explanation_of(grounder, example.scene, example.text or "")


def explanation_of(grounder: Grounder, scene: Scene, text: str) -> Explanation:
    explanation = grounder.verify(scene, text).explanation
    assert explanation is not None
    return explanation
