"""An explanation's formula, with the generator's names in place of the sentence's words."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import reduce
from typing import Any, get_args

from groundling.logic import formulas
from groundling.logic.formulas import ANYTHING, REVERSED, SOME, Formula, Is, Things, all_of
from groundling.runtime.explanation import Explanation, Predicate
from groundling.worlds.shapeworld.vocabulary import (
    ANY_SHAPE,
    COLORS,
    HOLDER,
    OPPOSITES,
    ORDERS,
    RELATIONS,
    SHAPES,
    Relation,
)

_PROPERTIES: dict[str, Things] = {
    name + ending: ANYTHING if name == ANY_SHAPE else Is(name)
    for name in (*COLORS, *SHAPES, HOLDER, ANY_SHAPE)
    for ending in ("", "s", "es")
}
_HOLDING = {
    formulas.HOLDS: formulas.HOLDS,
    "hold": formulas.HOLDS,
    formulas.HELD_BY: formulas.HELD_BY,
}
_ORDER_BY = {order.relation.name: order.name for order in ORDERS}


class MeaninglessError(Exception):
    """The explanation gives a word a part that it cannot have in the generator's language."""


def formula_of(explanation: Explanation) -> Formula:
    """Its formula, or the one that a conjunction's predicates amount to."""
    if explanation.formula is not None:
        return explanation.formula
    left = [word for word in explanation.words if word.arguments]
    clauses: list[formulas.Sentence] = []
    while left:
        first = min(variable for word in left for variable in word.arguments)
        clauses.append(formulas.Quantified(SOME, ANYTHING, _described(first, left, set())))
    if not clauses:
        return formulas.Quantified(SOME, ANYTHING, ANYTHING)
    return reduce(lambda one, other: formulas.Connected(formulas.BOTH, one, other), clauses)


def grounded(formula: Formula, *, idle_words: bool = False) -> Formula:
    """With `idle_words`, a function word that is shown as a property is true of everything."""

    def ground(part: Formula) -> Formula:
        match part:
            case Is(word):
                if word not in _PROPERTIES and not idle_words:
                    raise MeaninglessError(f"{word!r} is no property")
                return _PROPERTIES.get(word, ANYTHING)
            case formulas.Related(name) if name in _HOLDING:
                return replace(part, relation=_HOLDING[name])
            case formulas.Related(name):
                return replace(part, relation=_relation(name, has_landmark=False))
            case formulas.Compared(name):
                return replace(part, relation=_relation(name, has_landmark=True))
            case formulas.Ranked(name, landmarks=landmarks):
                relation = _relation(name, has_landmark=landmarks is not None)
                if relation not in _ORDER_BY:
                    raise MeaninglessError(f"{name!r} is no order")
                return replace(part, order=_ORDER_BY[relation])
        return part

    return rewritten(formula, ground)


def rewritten(formula: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """The formula with each of its parts changed, from the leaves up."""
    inner: dict[str, Any] = {}
    for field in fields(formula):
        value = getattr(formula, field.name)
        if field.name == "parts":
            inner[field.name] = tuple(rewritten(part, change) for part in value)
        elif isinstance(value, get_args(Formula)):
            inner[field.name] = rewritten(value, change)
    return change(replace(formula, **inner))


def _relation(name: str, *, has_landmark: bool) -> str:
    words = name.removesuffix(REVERSED).split()
    named = {order.relation for order in ORDERS if {order.name, order.comparative} & {*words}}
    named |= {relation for relation in RELATIONS if _is_named(relation, words)}
    fitting = [one for one in named if (one.family == "proximity") == has_landmark]
    if len(fitting) != 1:
        raise MeaninglessError(f"{name!r} does not name one relation")
    relation = fitting[0].name
    return OPPOSITES.get(relation, relation) if name.endswith(REVERSED) else relation


def _is_named(relation: Relation, words: Sequence[str]) -> bool:
    return relation.head in words and (relation.family != "same" or relation.quantity in words)


def _described(variable: str, left: list[Predicate], seen: set[str]) -> Things:
    """What the predicates say of the variable. Those that are used are taken out of `left`."""
    if variable in seen:
        raise MeaninglessError("the relations make a loop")
    seen.add(variable)
    own = [word for word in left if variable in word.arguments]
    left[:] = [word for word in left if word not in own]
    parts: list[Things] = []
    for word in own:
        subject, *others = dict.fromkeys(word.arguments)
        if not others:
            parts.append(formulas.Not(Is(word.word)) if word.negated else Is(word.word))
        elif len(others) == 1:
            name = word.word + REVERSED * (subject != variable)
            other = _described(others[0] if subject == variable else subject, left, seen)
            quantifier = formulas.NOT_EVERY if word.negated else SOME
            parts.append(formulas.Related(name, quantifier, other))
        elif subject == variable and not word.negated:
            landmark, rival = (_described(other, left, seen) for other in others)
            parts.append(formulas.Compared(word.word, landmark, rival))
        else:
            raise MeaninglessError(f"{word.word!r} is negated, or has another subject")
    return all_of(*parts)
