"""Whether two formulas agree in many scenes, made to be full of the things that they name."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain
from random import Random

from groundling.experiments.logic.grounding import rewritten
from groundling.logic import formulas
from groundling.logic.evaluation import Truth
from groundling.logic.formulas import Formula, Is, subformulas
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.scenes import SceneSampler
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.vocabulary import COLORS, HOLDER, SHAPES

_SCENES = 1200
_NAMES_SHOWN = 4
_ENOUGH = 20


class _FramedWorld(World):
    """A wrong reading may relate a frame, which the generator never does."""

    def related(self, relation: str, thing: int, other: int) -> Truth:
        return max(thing, other) < len(self.entities) and super().related(relation, thing, other)

    def compared(self, relation: str, thing: int, landmark: int, rival: int) -> Truth:
        are_shapes = max(thing, landmark, rival) < len(self.entities)
        return are_shapes and super().compared(relation, thing, landmark, rival)


def are_equivalent(true: Formula, shown: Formula) -> bool:
    """Whether they agree in every scene that decides both, and those show more than one outcome.

    One outcome is enough only if `true` has no other, as with "at least zero".
    """
    return true == shown or _agree(*_with_first_names(true, shown))


def outcomes(formula: Formula) -> set[Hashable]:
    """The values that the formula takes in the scenes that it is tried on."""
    (renamed,) = _with_first_names(formula)
    return {value for _, value in _trials(renamed)}


@lru_cache(maxsize=4096)
def _agree(true: Formula, shown: Formula) -> bool:
    possible, compared = set(), set()
    for world, expected in _trials(true):
        possible.add(expected)
        if (value := _value(shown, world)) is None:
            continue
        if value != expected:
            return False
        compared.add(expected)
    return len(compared) > 1 or (bool(compared) and compared == possible)


def _value(formula: Formula, world: World) -> Hashable:
    match formula:
        case formulas.Quantified() | formulas.CountsCompared() | formulas.Connected():
            return world.evaluator.truth(formula)
        case formulas.HowMany(things):
            return None if (count := world.evaluator.count(things)) is None else ("count", count)
        case formulas.Which(attribute, things):
            members = world.evaluator.members(things)
            return (attribute, members[0]) if members and len(members) == 1 else None
    members = world.evaluator.members(formula)
    return None if members is None else tuple(members)


def _with_first_names(*several: Formula) -> list[Formula]:
    """The formulas with their colours and shapes renamed to the first of each list."""
    used = [part.name for one in several for part in subformulas(one) if isinstance(part, Is)]
    renamed: dict[str, str] = {}
    for names in (COLORS, SHAPES):
        renamed |= zip((name for name in dict.fromkeys(used) if name in names), names, strict=False)

    def rename(part: Formula) -> Formula:
        return Is(renamed.get(part.name, part.name)) if isinstance(part, Is) else part

    return [rewritten(one, rename) for one in several]


def _trials(formula: Formula) -> Iterator[tuple[World, Hashable]]:
    """Scenes that decide the formula, with its value in each.

    If one value prevails, as "false" does for a chain, more scenes are made of its own phrases.
    """
    worlds, seen = _worlds(framed=Is(HOLDER) in subformulas(formula)), Counter[Hashable]()
    for number, world in enumerate(chain(worlds, _of_own_phrases(formula, worlds))):
        if number >= len(worlds) and seen.total() - max(seen.values(), default=0) >= _ENOUGH:
            return
        if (value := _value(formula, world)) is not None:
            seen[value] += 1
            yield world, value


def _of_own_phrases(formula: Formula, worlds: Sequence[World]) -> Iterator[World]:
    rng, parts = Random(0), subformulas(formula)
    groups = [part.parts if isinstance(part, formulas.And) else (part,) for part in parts]
    phrases = [[one.name for one in group if isinstance(one, Is)] for group in groups]
    phrases = [names for names in phrases if not any({*names} < {*other} for other in phrases)]

    def renamed(entity: Entity) -> Entity:
        names = rng.choice(phrases)
        color = next((name for name in names if name in COLORS), entity.color)
        shape = next((name for name in names if name in SHAPES), entity.shape)
        return replace(entity, color=color, shape=shape)

    for world in worlds:
        yield _FramedWorld([*map(renamed, world.entities)], world.frames)


@cache
def _worlds(*, framed: bool) -> list[World]:
    rng = Random(0)
    options = ShapeWorldOptions(input="objects", kinds=("count",), relations=("directions",))
    sampler = SceneSampler(options, rng, show_held_out=False)
    scenes = (sampler.sample_held() if framed else (sampler.sample(), []) for _ in range(_SCENES))
    return [_FramedWorld(_repainted(entities, rng), frames) for entities, frames in scenes]


def _repainted(entities: Sequence[Entity], rng: Random) -> list[Entity]:
    """Each scene favours a few of the first colours and shapes, so that high counts occur."""

    def drawn(names: Sequence[str]) -> list[str]:
        weights = [rng.expovariate(1 + place) ** 2 for place in range(_NAMES_SHOWN)]
        return rng.choices(names[:_NAMES_SHOWN], weights, k=len(entities))

    pairs = zip(entities, drawn(list(COLORS)), drawn(SHAPES), strict=True)
    return [replace(entity, color=color, shape=shape) for entity, color, shape in pairs]
