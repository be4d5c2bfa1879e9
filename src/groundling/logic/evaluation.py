"""The exact value of a formula in a symbolic scene: true, false or undecided (None).

An operator is decided when every way of settling its operands' undecided members gives the same
value. Operands are settled independently, as in Kleene's logic, so "A or not A" can be undecided.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeAlias

from groundling.logic.formulas import (
    AS_MANY,
    HELD_BY,
    HOLDS,
    And,
    Anything,
    Compared,
    Connected,
    CountsCompared,
    HowMany,
    Is,
    Not,
    Or,
    Quantified,
    Quantifier,
    Question,
    Ranked,
    Related,
    Sentence,
    Sides,
    Things,
)

Truth: TypeAlias = bool | None
_Bounds: TypeAlias = tuple[int, int]
"""A set's sure members and its possible members, each with one bit for each thing."""


class SymbolicScene(Protocol):
    """Things numbered from 0, and the facts about them. A fact may be undecided (None).

    The things in one call are always distinct. A scene that inherits from this class leaves
    undecided each kind of fact that it does not define.
    """

    parents: Sequence[int | None]
    """One entry for each thing: the thing that holds it, or None."""

    def has(self, name: str, thing: int) -> Truth:
        return None

    def related(self, relation: str, thing: int, other: int) -> Truth:
        """For an order, whether `thing` comes before `other`."""
        return None

    def compared(self, relation: str, thing: int, landmark: int, rival: int) -> Truth:
        """For an order, whether `thing` comes before `rival` with respect to `landmark`."""
        return None

    def value(self, attribute: str, thing: int) -> str | None:
        return None


class Evaluator:
    """Evaluates formulas in one scene, and remembers the facts that it has asked for."""

    def __init__(self, scene: SymbolicScene) -> None:
        self._scene = scene
        self._parents = scene.parents
        self._everything = (1 << len(self._parents)) - 1
        self._properties: dict[str, _Bounds] = {}
        self._rows: dict[tuple[str, int], tuple[int, int, int]] = {}

    def truth(self, sentence: Sentence) -> Truth:
        match sentence:
            case Quantified(quantifier, restrictor, scope):
                among = self._bounds(restrictor, self._everything)
                return _quantify(quantifier, among, self._bounds(scope, among[1]))
            case CountsCompared(sides, first, second):
                sure, possible = self._bounds(first, self._everything)
                other_sure, other_possible = self._bounds(second, self._everything)
                least = sure.bit_count() - other_possible.bit_count()
                return _within(sides, least, possible.bit_count() - other_sure.bit_count())
            case Connected(table, one, other):
                firsts, seconds = _settled(self.truth(one)), _settled(self.truth(other))
                values = {table[2 * a + b] for a in firsts for b in seconds}
                return values.pop() if len(values) == 1 else None

    def membership(self, things: Things) -> list[Truth]:
        """For each thing in the scene, whether it is in the set."""
        bounds = self._bounds(things, self._everything)
        return [_contains(bounds, thing) for thing in range(len(self._parents))]

    def members(self, things: Things) -> list[int] | None:
        """The set's members in order, or None if any thing is in doubt."""
        sure, possible = self._bounds(things, self._everything)
        return list(_each(sure)) if sure == possible else None

    def sure_members(self, things: Things) -> list[int]:
        return list(_each(self._bounds(things, self._everything)[0]))

    def count(self, things: Things) -> int | None:
        sure, possible = self._bounds(things, self._everything)
        return sure.bit_count() if sure == possible else None

    def answer(self, question: Question) -> int | str | None:
        """None if a thing is in doubt, or if `Which` asks about no thing or several."""
        if isinstance(question, HowMany):
            return self.count(question.things)
        members = self.members(question.things)
        if members is None or len(members) != 1:
            return None
        return self._scene.value(question.attribute, members[0])

    def _bounds(self, things: Things, among: int) -> _Bounds:
        """The part of the set that lies `among` these things. No work is spent on the rest."""
        match things:
            case Is(name):
                if name not in self._properties:
                    has = partial(self._scene.has, name)
                    self._properties[name] = _collect(has, self._everything)
                sure, possible = self._properties[name]
                return sure & among, possible & among
            case Anything():
                return among, among
            case And(parts):
                sure = possible = among
                for part in parts:
                    part_sure, possible = self._bounds(part, possible)
                    sure &= part_sure
                return sure, possible
            case Or(parts):
                sure = possible = 0
                for part in parts:
                    part_sure, part_possible = self._bounds(part, among & ~sure)
                    sure, possible = sure | part_sure, possible | part_possible
                return sure, possible
            case Not(inner):
                sure, possible = self._bounds(inner, among)
                return among & ~possible, among & ~sure
            case Related():
                return self._related(things, among)
            case Compared():
                return self._compared(things, among)
            case Ranked():
                return self._ranked(things, among)

    def _related(self, things: Related, among: int) -> _Bounds:
        others = self._bounds(things.things, self._everything)

        def qualifies(thing: int) -> Truth:
            restrictor = _without(others, thing)
            scope = self._row(things.relation, thing, restrictor[1])
            return _quantify(things.quantifier, restrictor, scope)

        return _collect(qualifies, among)

    def _compared(self, things: Compared, among: int) -> _Bounds:
        landmarks = self._bounds(things.landmarks, self._everything)
        rivals = self._bounds(things.rivals, self._everything)

        def outdoes_a_rival(thing: int, landmark: int) -> Truth:
            outdoes = partial(self._scene.compared, things.relation, thing, landmark)
            return _some(_without(_without(rivals, thing), landmark), outdoes)

        return _collect(
            lambda thing: _some(_without(landmarks, thing), partial(outdoes_a_rival, thing)), among
        )

    def _ranked(self, things: Ranked, among: int) -> _Bounds:
        field = self._bounds(things.things, self._everything)
        ahead = Quantifier(AS_MANY, things.place - 1)

        def is_placed(thing: int) -> Truth:
            others = _without(field, thing)
            before = _collect(lambda other: self._pair(things.order, other, thing), others[1])
            return _quantify(ahead, others, before)

        def is_placed_from(thing: int, landmark: int) -> Truth:
            others = _without(_without(field, thing), landmark)
            compared = partial(self._scene.compared, things.order)
            before = _collect(lambda other: compared(other, landmark, thing), others[1])
            return _quantify(ahead, others, before)

        if things.landmarks is None:
            sure, possible = _collect(is_placed, among & field[1])
        else:
            landmarks = self._bounds(things.landmarks, self._everything)
            sure, possible = _collect(
                lambda thing: _some(_without(landmarks, thing), partial(is_placed_from, thing)),
                among & field[1],
            )
        return sure & field[0], possible

    def _row(self, relation: str, thing: int, among: int) -> _Bounds:
        """Those `among` these things that `thing` bears the relation to."""
        known, sure, possible = self._rows.get((relation, thing), (0, 0, 0))
        if among & ~known:
            new = _collect(partial(self._pair, relation, thing), among & ~known)
            sure, possible = sure | new[0], possible | new[1]
            self._rows[relation, thing] = known | among, sure, possible
        return sure & among, possible & among

    def _pair(self, relation: str, thing: int, other: int) -> Truth:
        if relation == HOLDS:
            return self._parents[other] == thing
        if relation == HELD_BY:
            return self._parents[thing] == other
        return self._scene.related(relation, thing, other)


def _quantify(quantifier: Quantifier, restrictor: _Bounds, scope: _Bounds) -> Truth:
    sure, possible = restrictor[0] & scope[0], restrictor[1] & scope[1]
    number, out_of = quantifier.number, quantifier.out_of
    if out_of is None:
        return _within(quantifier.sides, sure.bit_count() - number, possible.bit_count() - number)
    # The excess is count * out_of - size * number, and each member of the restrictor adds a step.
    inside, outside = out_of - number, -number
    surely_outside = restrictor[0] & ~scope[1]
    excesses = {inside * sure.bit_count() + outside * surely_outside.bit_count()}
    for thing in _each(restrictor[1] & ~sure & ~surely_outside):
        steps = [inside if is_in else outside for is_in in _settled(_contains(scope, thing))]
        if not _contains(restrictor, thing):
            steps.append(0)
        excesses = {excess + step for excess in excesses for step in steps}
    values = {quantifier.sides[(excess >= 0) + (excess > 0)] for excess in excesses}
    return values.pop() if len(values) == 1 else None


def _within(sides: Sides, least: int, most: int) -> Truth:
    """Whether the sides allow an excess that may be any whole number from `least` to `most`."""
    reached = sides[(least >= 0) + (least > 0) : (most >= 0) + (most > 0) + 1]
    return True if all(reached) else None if any(reached) else False


def _some(restrictor: _Bounds, test: Callable[[int], Truth]) -> Truth:
    sure, possible = _collect(test, restrictor[1])
    return True if sure & restrictor[0] else None if possible else False


def _collect(test: Callable[[int], Truth], among: int) -> _Bounds:
    sure = possible = 0
    while among:
        bit = among & -among
        among ^= bit
        truth = test(bit.bit_length() - 1)
        if truth:
            sure |= bit
        elif truth is None:
            possible |= bit
    return sure, sure | possible


def _each(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _contains(bounds: _Bounds, thing: int) -> Truth:
    return True if bounds[0] >> thing & 1 else None if bounds[1] >> thing & 1 else False


def _without(bounds: _Bounds, thing: int) -> _Bounds:
    return bounds[0] & ~(1 << thing), bounds[1] & ~(1 << thing)


def _settled(truth: Truth) -> tuple[bool, ...]:
    return (False, True) if truth is None else (truth,)
