"""A wording's meaning, written as Python expressions, as a formula.

- Things: `A` is a class, `a` its only member, `As` its two or more members, and `ALL` anything.
  They combine with `&`, `|` and `~`. `the(X)` has one member. Other bare names are properties.
- Relations: `left(X)` is left of some X; also `left(all(X))`, `has(X >= 2)` and `between(X, Y)`.
- Orders: `largest(X)`, `largest(X, 2)`, `nearest(X, Y)`, and `midmost(X)` of three in a row.
- Sentences: `some(X)`, `none(X)`, `every(X, Y)`, `not_every(X, Y)`, `count(X) > n` and
  `count(X) > count(Y)`, joined by `and`. `count(X)` alone is a question.

Sentences after a `;` must be true of the scene. They rule out those where readings would differ.
"""

import ast
from dataclasses import dataclass
from functools import cache

from groundling.experiments.english.exact.geometry import LANDMARK_ORDERS, ORDERS
from groundling.logic import formulas as f

_SIDES = {
    ast.Lt: f.FEWER,
    ast.LtE: f.AT_MOST,
    ast.Eq: f.AS_MANY,
    ast.NotEq: f.NOT_AS_MANY,
    ast.GtE: f.AT_LEAST,
    ast.Gt: f.MORE,
}
SLOTS = ("A", "B", "C")


@dataclass(frozen=True)
class Meaning:
    formula: f.Formula
    conditions: tuple[f.Sentence, ...]
    """What the wording takes for granted, such as that "the cup" is the only one."""


@cache
def read_meaning(text: str, number: int) -> Meaning:
    """`number` is the value of `n`."""
    reader = _Reader(number)
    first, *others = (ast.parse(part.strip(), mode="eval").body for part in text.split(";"))
    formula = reader.formula(first)
    stated = [reader.sentence(other) for other in others]
    return Meaning(formula, tuple(dict.fromkeys([*reader.conditions, *stated])))


def _sized(things: f.Things, sides: f.Sides, number: int) -> f.Quantified:
    return f.Quantified(f.Quantifier(sides, number), things, f.ANYTHING)


class _Reader:
    def __init__(self, number: int) -> None:
        self._n = number
        self.conditions: list[f.Sentence] = []

    def formula(self, node: ast.expr) -> f.Formula:
        match node:
            case ast.Call(ast.Name("count"), [things]):
                return f.HowMany(self._things(things))
            case ast.Compare() | ast.BoolOp():
                return self.sentence(node)
            case ast.Call(ast.Name("some" | "none" | "every" | "not_every")):
                return self.sentence(node)
        return self._things(node)

    def sentence(self, node: ast.expr) -> f.Sentence:
        match node:
            case ast.BoolOp(ast.And(), [first, second]):
                return f.Connected(f.BOTH, self.sentence(first), self.sentence(second))
            case ast.Call(ast.Name("some" | "none" as name), [things]):
                quantifier = f.SOME if name == "some" else f.NO
                return f.Quantified(quantifier, self._things(things), f.ANYTHING)
            case ast.Call(ast.Name("every" | "not_every" as name), [restrictor, scope]):
                among = self._granted(self._things(restrictor), f.AT_LEAST, 1)
                quantifier = f.EVERY if name == "every" else f.NOT_EVERY
                return f.Quantified(quantifier, among, self._things(scope))
            case ast.Compare(ast.Call(_, [first]), [sign], [ast.Call(_, [second])]):
                sides = _SIDES[type(sign)]
                return f.CountsCompared(sides, self._things(first), self._things(second))
            case ast.Compare(ast.Call(_, [things]), [sign], [number]):
                return _sized(self._things(things), _SIDES[type(sign)], self._number(number))
        raise ValueError(f"{ast.unparse(node)} is not a sentence")

    def _things(self, node: ast.expr) -> f.Things:
        match node:
            case ast.Name("ALL"):
                return f.ANYTHING
            case ast.Name("a" | "b" | "c" as name):
                return self._granted(f.Is(name.upper()), f.AS_MANY, 1)
            case ast.Name("As" | "Bs" | "Cs" as name):
                return self._granted(f.Is(name[0]), f.AT_LEAST, 2)
            case ast.Name(name):
                return f.Is(name)
            case ast.UnaryOp(ast.Invert(), things):
                return f.Not(self._things(things))
            case ast.BinOp(first, ast.BitAnd() | ast.BitOr() as sign, second):
                parts = self._things(first), self._things(second)
                return f.And(parts) if isinstance(sign, ast.BitAnd) else f.Or(parts)
            case ast.Call(ast.Name("the"), [things]):
                return self._granted(self._things(things), f.AS_MANY, 1)
            case ast.Call(ast.Name("midmost"), [things]):
                return self._midmost(self._things(things))
            case ast.Call(ast.Name("between"), [first, second]):
                return f.Compared("between", self._things(first), self._things(second))
            case ast.Call(ast.Name(name), [things, *rest]) if name in (*ORDERS, *LANDMARK_ORDERS):
                landmarks = self._things(rest.pop(0)) if name in LANDMARK_ORDERS else None
                place = self._number(rest[0]) if rest else 1
                field = self._granted(self._things(things), f.AT_LEAST, max(place, 2))
                return self._granted(f.Ranked(name, field, place, landmarks), f.AS_MANY, 1)
            case ast.Call(ast.Name(name), [ast.Call(ast.Name("all"), [things])]):
                return f.Related(name, f.EVERY, self._things(things))
            case ast.Call(ast.Name(name), [ast.Compare(things, [sign], [number])]):
                quantifier = f.Quantifier(_SIDES[type(sign)], self._number(number))
                return f.Related(name, quantifier, self._things(things))
            case ast.Call(ast.Name(name), [things]):
                return f.Related(name, f.SOME, self._things(things))
        raise ValueError(f"{ast.unparse(node)} is not a set of things")

    def _midmost(self, things: f.Things) -> f.Things:
        """The middle one of its row, which is also the nearest to the picture's centre."""
        flanked = (f.Related(side, f.SOME, things) for side in ("left", "right"))
        self._granted(things, f.AS_MANY, 3)
        return self._granted(f.And((f.Ranked("central", things), *flanked)), f.AS_MANY, 1)

    def _granted(self, things: f.Things, sides: f.Sides, number: int) -> f.Things:
        self.conditions.append(_sized(things, sides, number))
        return things

    def _number(self, node: ast.expr) -> int:
        return self._n if isinstance(node, ast.Name) else int(ast.literal_eval(node))
