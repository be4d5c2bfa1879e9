"""Explanations that are trees of steps, made by hand for the scenes in `answers`."""

from dataclasses import replace

from groundling.data.schema import Scene
from groundling.logic import formulas
from groundling.runtime.explanation import Explanation, Predicate, Step
from tests.render.answers import make_answer, scenes


def things(operator, label, members, *operands, words=(), rivals=()):
    scores = tuple(0.98 if region in members else 0.01 for region in range(3))
    return Step(operator, label, words, None, scores, tuple(members), (), rivals, operands)


def word(label, *members, at=None):
    return things("predicate", label, members, words=() if at is None else (at,))


def sentence(operator, label, score, *operands, **more):
    return Step(operator, label, score=score, operands=operands, **more)


SHAPES, RED, CIRCLES = word("shape", 0, 1, 2, at=1), word("red", 0), word("circle", 1, at=5)
ABOVE = things("related", "above ≥ 1", [0, 2], CIRCLES, words=(3, 4))
EVERY = sentence(
    "quantified", "= 1/1", 0.02, SHAPES, ABOVE, words=(0,), members=(0, 2), counterexamples=(1,)
)
EVERY_TEXT = "every shape is above a circle"
TWO = sentence("quantified", "≥ 2", 0.97, ABOVE, members=(0, 2))
SECOND = things("ranked", "leftmost #2", [1], SHAPES, rivals=(0, 2))
HOW_MANY = sentence("how-many", "2", 0.9, ABOVE, members=(0, 2))


def worked_answer(tree=EVERY, scene=None, text=EVERY_TEXT, **changes):
    scene = scene or scenes()["image"]
    meaningful = {position for step in tree.walk() for position in step.words}
    words = tuple(
        Predicate(token, at, 0.98, ("x",) * (at in meaningful), False, (), True)
        for at, token in enumerate(text.split())
    )
    formula = formulas.Quantified(formulas.EVERY, formulas.Is(text.split()[-1]), formulas.ANYTHING)
    explanation = Explanation(text, tree, (), None, scene, formula, words)
    return replace(make_answer(scene, **changes), explanation=explanation)


def trays():
    """A tray with no position, and two things whose positions are within it."""
    objects = [
        {"kind": "cup", "x": 0.2, "y": 0.9},
        {"kind": "tray"},
        {"kind": "bowl", "x": 0.8, "y": 0.1},
        {"kind": "tray"},
        {"kind": "cup", "x": 0.2, "y": 0.9},
        {"kind": "spoon"},
    ]
    return Scene(objects=objects, parents=[1, None, 1, None, 3, None])
