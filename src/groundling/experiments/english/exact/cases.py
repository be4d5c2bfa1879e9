"""A sentence, a scene and the exact answer, drawn for a wording without regard to any model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import TypeAlias

from PIL import Image

from groundling.data.schema import Scene
from groundling.experiments.english.exact.geometry import Layout, Rect, frame_of
from groundling.experiments.english.exact.layouts import (
    MOST_BOXES,
    OTHER,
    Plan,
    draw_layout,
    plan_of,
)
from groundling.experiments.english.exact.meanings import Meaning, read_meaning
from groundling.experiments.english.exact.nouns import (
    DENIAL,
    Cast,
    Noun,
    as_names,
    as_typed,
    draw_cast,
)
from groundling.experiments.english.exact.wordings import Wording, fill
from groundling.logic import formulas as f
from groundling.logic.evaluation import Evaluator

Value: TypeAlias = bool | int | list[int]
"""A verdict, a count, or the complete set of referents."""

SCENES_A_WORDING = 4
SIZES = ((640, 480), (480, 640), (416, 416), (800, 450), (320, 240), (500, 375), (1024, 683))
_MOST_DRAWS, _MOST_CLOSE_DRAWS = 20_000, 300
_NOTHING_SHARE, _ABSENCE_SHARE, _NEAR_MISS_SHARE = 0.12, 0.2, 0.8


@dataclass(frozen=True)
class Case:
    wording: Wording
    text: str
    scene: Scene
    expected: Value
    formula: f.Formula
    classes: dict[str, str]
    """The class that each of the formula's A, B and C stands for."""
    nouns: str
    """The hardest thing about its nouns: synonym, typo, trap, invented or plain."""


def draw_cases(wording: Wording, count: int = SCENES_A_WORDING) -> Iterator[Case]:
    """The same wording always gets the same cases."""
    random = Random(wording.template)
    first_turn = random.randrange(SCENES_A_WORDING)
    for turn in range(first_turn, first_turn + count):
        is_simple = not plan_of(read_meaning(wording.meaning, 2)).facts
        number = random.choice((2, 2, 3, 3, 4, 5, 6, 7, 8, 10, 12) if is_simple else (2, 2, 3, 4))
        meaning, size = read_meaning(wording.meaning, number), random.choice(SIZES)
        layout, expected = draw_answered(meaning, size, turn, random)
        yield _worded(wording, meaning, number, layout, size, expected, random)


def draw_answered(
    meaning: Meaning, size: tuple[int, int], turn: int, random: Random
) -> tuple[Layout, Value]:
    """A layout in which nothing that matters is borderline. Answers take turns, for balance."""
    formula, conditions, without = meaning.formula, meaning.conditions, None
    wants_nothing = isinstance(formula, f.Things) and random.random() < _NOTHING_SHARE
    if isinstance(formula, f.Is):  # "Where is the cup?" is there to test absence.
        wants_nothing = turn % 2 == 0
    if wants_nothing and _is_definite(meaning):
        # "The leftmost cup" refers to nothing if there is no cup.
        without = next((name for name in "AB" if f.Is(name) in f.subformulas(formula)), None)
        wants_nothing = without is not None
        if without is not None:
            conditions = tuple(one for one in conditions if f.Is(without) not in f.subformulas(one))
    is_wanted = _wanted(formula, turn, wants_nothing)
    # A few meanings have no near miss: boxes that touch each other come in twos.
    close_draws = _MOST_CLOSE_DRAWS if random.random() < _NEAR_MISS_SHARE else 0
    plan, frame = plan_of(meaning), frame_of(size)
    # A missing class is the easiest way to a "no", and would crowd out those that need geometry.
    may_lack = not plan.facts or random.random() < _ABSENCE_SHARE
    needed = set() if may_lack else plan.counts.keys() - {without}
    for draw in range(_MOST_DRAWS):
        layout = _in_whole_pixels(draw_layout(plan, frame, random, without), size)
        evaluator = Evaluator(layout)
        if needed <= set(layout.classes) and all(map(evaluator.truth, conditions)):
            value = value_of(formula, evaluator)
            is_close_enough = draw >= close_draws or _is_near_miss(formula, evaluator)
            if value is not None and is_wanted(value) and is_close_enough:
                return layout, value
    raise ValueError(f"no scene suits {meaning}")


def value_of(formula: f.Formula, evaluator: Evaluator) -> Value | None:
    if isinstance(formula, f.Question):
        return evaluator.count(formula.things)
    if isinstance(formula, f.Sentence):
        return evaluator.truth(formula)
    return evaluator.members(formula)


def _is_definite(meaning: Meaning) -> bool:
    return any(getattr(one, "restrictor", None) == meaning.formula for one in meaning.conditions)


def _wanted(formula: f.Formula, turn: int, wants_nothing: bool) -> Callable[[Value], bool]:
    if isinstance(formula, f.Sentence):
        return lambda verdict: verdict == (turn % 2 == 0)
    if isinstance(formula, f.Question):
        counts = (range(2), range(1, 3), range(2, 5), range(3, MOST_BOXES + 1))
        return lambda count: count in counts[turn % len(counts)]
    return lambda referents: bool(referents) != wants_nothing


def _is_near_miss(formula: f.Formula, evaluator: Evaluator) -> bool:
    """Whether one or two boxes would change a quantifier's verdict, and there is a box to count."""
    match formula:
        case f.Quantified(f.Quantifier(_, number, out_of), restrictor, scope):
            count = len(evaluator.sure_members(f.And((restrictor, scope))))
            size = len(evaluator.sure_members(restrictor))
            return size - count <= 1 < size if out_of else abs(count - number) <= 1
        case f.CountsCompared(_, first, second):
            sizes = [len(evaluator.sure_members(things)) for things in (first, second)]
            return abs(sizes[0] - sizes[1]) <= 1
    return True


def _in_whole_pixels(layout: Layout, size: tuple[int, int]) -> Layout:
    """Truth is judged on the very boxes that the model is given."""
    unit = size[0] / layout.frame.x1
    boxes = [Rect(*(round(corner * unit) / unit for corner in box)) for box in layout.boxes]
    return Layout(layout.frame, boxes, layout.classes)


@cache
def _blank(size: tuple[int, int]) -> Image.Image:
    return Image.new("RGB", size, "grey")


def as_scene(layout: Layout, size: tuple[int, int], names: list[str]) -> Scene:
    unit = size[0] / layout.frame.x1
    boxes = [[round(corner * unit) for corner in box] for box in layout.boxes]
    return Scene(image=_blank(size), boxes=boxes, names=names)


def _worded(
    wording: Wording,
    meaning: Meaning,
    number: int,
    layout: Layout,
    size: tuple[int, int],
    expected: Value,
    random: Random,
) -> Case:
    plan = plan_of(meaning)
    about_people = "A" in plan.counts and not any(
        slot in wording.template for slot in ("{a}", "{as}", "{1a}")
    )
    cast = draw_cast(plan, about_people, random)
    typed = {slot: as_typed(noun, random) for slot, noun in cast.named.items()}
    text = fill(wording.template, {slot: said for slot, (said, _) in typed.items()}, number, random)
    nouns = [cast.named.get(name) or random.choice(cast.others) for name in layout.classes]
    if cast.trap is not None:
        layout, nouns = _with_trap(layout, nouns, cast, plan, text, random)
    departures = sorted(how for _, how in typed.values() if how)
    usual = "trap" if cast.trap in nouns else "invented" if cast.is_invented else "plain"
    scene = as_scene(layout, size, as_names(nouns, random))
    classes = {slot: noun.name for slot, noun in cast.named.items()}
    return Case(wording, text, scene, expected, meaning.formula, classes, (*departures, usual)[0])


def _with_trap(
    layout: Layout,
    nouns: list[Noun],
    cast: Cast,
    plan: Plan,
    text: str,
    random: Random,
) -> tuple[Layout, list[Noun]]:
    trap = cast.trap
    assert trap is not None
    if trap.name.startswith(DENIAL) and plan.holding in ("has", "wears"):
        heads = _bare_heads(layout, plan)
        if len(nouns) + len(heads) > MOST_BOXES:
            return layout, nouns
        classes = [*layout.classes, *[OTHER] * len(heads)]
        return Layout(layout.frame, [*layout.boxes, *heads], classes), nouns + [trap] * len(heads)
    if trap.name.startswith(DENIAL) and "no" in text.lower().split():
        return layout, nouns  # "No helmet" could be asking for that class.
    pairs = zip(layout.classes, nouns, strict=True)
    return layout, [trap if name == OTHER and random.random() < 0.6 else own for name, own in pairs]


def _bare_heads(layout: Layout, plan: Plan) -> list[Rect]:
    """A box at the top of each holder that lacks the part, as a no-helmet class would have."""
    assert plan.holder is not None
    part = f.Is("B" if plan.holder == "A" else "A")
    lacking = f.And((f.Is(plan.holder), f.Related("has", f.NO, part)))
    heads = []
    for x0, y0, x1, y1 in (layout.boxes[one] for one in Evaluator(layout).sure_members(lacking)):
        heads.append(Rect(x0 + (x1 - x0) * 0.3, y0, x1 - (x1 - x0) * 0.3, y0 + (y1 - y0) * 0.2))
    return heads
