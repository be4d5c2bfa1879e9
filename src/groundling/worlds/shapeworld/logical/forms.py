"""The forms of each logical kind: formulas whose colours and shapes are still to be chosen."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from groundling.logic.formulas import (
    ANYTHING,
    AS_MANY,
    AT_LEAST,
    AT_MOST,
    BOTH,
    EITHER,
    EQUIVALENT,
    EVERY,
    FEWER,
    HELD_BY,
    HOLDS,
    IMPLIED_BY,
    IMPLIES,
    MORE,
    MOST,
    NO,
    NOT_AS_MANY,
    NOT_EVERY,
    SOME,
    And,
    Compared,
    Connected,
    CountsCompared,
    Formula,
    HowMany,
    Is,
    Not,
    Or,
    Quantified,
    Quantifier,
    Ranked,
    Related,
    Things,
    Which,
    all_of,
)
from groundling.worlds.shapeworld.logical.grammar import Style
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.truth import Phrase, World, named
from groundling.worlds.shapeworld.vocabulary import (
    FRACTIONS,
    HOLDER,
    NUMERALS,
    OPPOSITES,
    ORDERS,
    ORDINALS,
    RELATION_NAMED,
    RELATIONS,
    Kind,
)

Choice = TypeVar("Choice", bound=Hashable)

_NEGATED_SHARE = 0.3
_SIDES = (FEWER, AT_MOST, AS_MANY, NOT_AS_MANY, AT_LEAST, MORE)
_ALWAYS_TRUE = (Quantifier(AT_LEAST, 0), Quantifier(AT_LEAST, 0, 1), Quantifier(AT_MOST, 1, 1))
_NEVER_TRUE = (Quantifier(FEWER, 0), Quantifier(FEWER, 0, 1), Quantifier(MORE, 1, 1))
# The original's counts and ratios hold a few truisms, such as "at most all", so these do too.
_TRUISM_SHARES = {"count": 0.01, "ratio": 0.02}


def _quantifiers(amounts: Sequence[tuple[int, ...]]) -> list[Quantifier]:
    # "At most zero" and "at least all" are roundabout ways to say "no" and "all".
    unsaid = (Quantifier(AT_MOST, 0), Quantifier(AT_MOST, 0, 1), Quantifier(AT_LEAST, 1, 1))
    every_one = [Quantifier(sides, *amount) for amount in amounts for sides in _SIDES]
    return [each for each in every_one if each not in (*_ALWAYS_TRUE, *_NEVER_TRUE, *unsaid)]


_COUNTS = _quantifiers([(number,) for number in range(len(NUMERALS))])
_RATIOS = _quantifiers(list(FRACTIONS))
_SMALL_COUNTS = [q for q in _COUNTS if 1 <= q.number <= 3 and q.sides != NOT_AS_MANY and q != SOME]
_BOX = Is(HOLDER)
_ORDER_BY = {order.relation.name: order.name for order in ORDERS}


class Slot(NamedTuple):
    """Which words a noun phrase has."""

    color: bool
    shape: bool
    negated: bool = False


class Form(NamedTuple):
    """`build` takes a phrase for each slot. It gives None where the words would mislead."""

    slots: tuple[Slot, ...]
    build: Callable[..., Formula | None]
    style: Style = "plain"
    is_truism: bool = False


class _Part(NamedTuple):
    """Like a form, for a set of things inside one."""

    slots: tuple[Slot, ...]
    build: Callable[..., Things | None]
    style: Style = "plain"
    needs_others: bool = False
    """Whether readers would differ if the subject also fitted the first slot."""


class FormSampler:
    """Draws forms, favouring the quantifiers and relations that have been said least.

    With `in_full`, a form's first slot has both a colour and a shape, except in `which`.
    """

    def __init__(self, options: ShapeWorldOptions, rng: Random, *, in_full: bool) -> None:
        self._rng = rng
        self._negation = options.negation
        self._in_full = in_full
        self._relations = [r for r in RELATIONS if r.family in options.relations]
        self._links = [r.name for r in self._relations if r.family != "proximity"]
        self._orders = [order for order in ORDERS if order.relation.family in options.relations]
        self._uses: dict[Kind, Counter[Hashable]] = {kind: Counter() for kind in options.kinds}
        self._kind = options.kinds[0]
        self._picks: list[Hashable] = []

    def sample(self, world: World, kind: Kind) -> Form:
        self._kind, self._picks = kind, []
        form: Form = getattr(self, f"_{kind.replace('-', '_')}")(world)
        return form

    def note_said(self) -> None:
        """Count the last form as said."""
        self._uses[self._kind].update(self._picks)

    def _pick(self, choices: Sequence[Choice]) -> Choice:
        """The less used of two, so that what few scenes suit is tried more often."""
        choice = min(self._rng.choices(choices, k=2), key=self._uses[self._kind].__getitem__)
        self._picks.append(choice)
        return choice

    def _slot(self, *, first: bool = False, full_share: float = 0.4) -> Slot:
        if (first and self._in_full) or self._rng.random() < full_share:
            return Slot(True, True, self._negates())
        return Slot(True, False, self._negates()) if self._rng.random() < 0.5 else Slot(False, True)

    def _negates(self) -> bool:
        return self._negation and self._rng.random() < _NEGATED_SHARE

    def _splitter(
        self, slot: Slot, *, whole_share: float
    ) -> Callable[[Phrase], tuple[Things, Things]]:
        """A way to share a phrase's words between a subject and a predicate."""
        if not (slot.color and slot.shape) or self._rng.random() < whole_share:
            return lambda phrase: (ANYTHING, named(phrase))
        if self._rng.random() < 0.5:
            return lambda phrase: (_shape(phrase), _color(phrase))
        return lambda phrase: (_color(phrase), _shape(phrase))

    def _quantified(
        self, world: World, quantifier: Quantifier, slot: Slot, style: Style, whole_share: float
    ) -> Form:
        split, count = self._splitter(slot, whole_share=whole_share), world.evaluator.count

        def build(phrase: Phrase) -> Formula | None:
            restrictor, scope = split(phrase)
            if quantifier.out_of and not count(restrictor):
                return None
            return Quantified(quantifier, restrictor, scope)

        return Form((slot,), build, style, quantifier in _ALWAYS_TRUE)

    def _count(self, world: World) -> Form:
        slot = self._slot(first=True, full_share=0.6)
        if self._rng.random() < _TRUISM_SHARES["count"]:
            quantifier = _ALWAYS_TRUE[0]
        else:
            kinds = Counter(
                (slot.color and e.color, slot.shape and e.shape) for e in world.entities
            )
            most = len(world.entities) if slot.negated else max(kinds.values())
            quantifier = self._pick([each for each in _COUNTS if each.number <= most])
        return self._quantified(world, quantifier, slot, "numeric", whole_share=0.4)

    def _ratio(self, world: World) -> Form:
        is_truism = self._rng.random() < _TRUISM_SHARES["ratio"]
        quantifier = (
            self._rng.choice(_ALWAYS_TRUE[1:]) if is_truism else self._pick([*_RATIOS, MOST, MOST])
        )
        slot = self._slot(first=True, full_share=0.7)
        return self._quantified(world, quantifier, slot, "numeric", whole_share=0.3)

    def _universal(self, world: World) -> Form:
        choices: list[tuple[Quantifier, Style]] = [
            (EVERY, "plain"),
            (EVERY, "only"),
            (NOT_EVERY, "plain"),
        ]
        quantifier, style = self._pick(choices)
        slot = Slot(True, True, self._negates())
        if style == "only" or not self._links or self._rng.random() < 0.75:
            return self._quantified(world, quantifier, slot, style, whole_share=0)
        return self._relational(world, quantifier, self._related(world, SOME))

    def _comparison(self, world: World) -> Form:
        sides = self._pick((MORE, FEWER, AS_MANY))
        order = self._rng.choice((1, -1))
        count = world.evaluator.count

        def build(*phrases: Phrase) -> Formula | None:
            first, second = map(named, phrases[::order])
            if first == second or not (count(first) or count(second)):
                return None
            return CountsCompared(sides, first, second)

        return Form((self._slot(first=True), self._slot()), build)

    def _related(self, world: World, quantifier: Quantifier) -> _Part:
        relation, count = self._pick(self._links), world.evaluator.count
        # "Every circle" suggests several, and a number that the scene cannot reach is no test.
        least = 2 if quantifier.out_of else max(quantifier.number, 1)

        def build(phrase: Phrase) -> Things | None:
            others = named(phrase)
            if (count(others) or 0) < least:
                return None
            return Related(self._either_way(relation), quantifier, others)

        # "A circle is above every circle" and "... the same color as two circles" are unclear.
        is_reflexive = RELATION_NAMED[relation].family == "same" and quantifier != SOME
        slot = self._slot(full_share=0.4 if least == 1 else 0.15)
        return _Part((slot,), build, needs_others=is_reflexive or quantifier == EVERY)

    def _either_way(self, relation: str) -> str:
        """Lets a true and a false sentence differ in a direction alone."""
        return OPPOSITES.get(relation, relation) if self._rng.random() < 0.5 else relation

    def _scope(
        self, world: World, predicate: _Part, subject: Phrase, *others: Phrase
    ) -> Things | None:
        if predicate.needs_others and world.evaluator.count(
            And((named(subject), named(others[0])))
        ):
            return None
        return predicate.build(*others)

    def _not_related(self, world: World) -> _Part:
        relation, count = self._rng.choice(self._relations), world.evaluator.count
        if relation.family == "proximity":

            def compared(landmark: Phrase, rival: Phrase) -> Things | None:
                if landmark == rival or count(named(rival)) != 1 or not count(named(landmark)):
                    return None
                return Not(Compared(self._either_way(relation.name), named(landmark), named(rival)))

            return _Part((self._slot(), self._slot(full_share=0.6)), compared)
        if self._rng.random() < 0.4:
            return self._related(world, NO)
        related = self._related(world, SOME)
        return _Part(
            related.slots, lambda phrase: (things := related.build(phrase)) and Not(things)
        )

    def _relational(self, world: World, quantifier: Quantifier, predicate: _Part) -> Form:
        """A quantifier over a noun phrase that the scene has, and a predicate."""
        count = world.evaluator.count

        def build(subject: Phrase, *others: Phrase) -> Formula | None:
            if not count(named(subject)):
                return None
            scope = self._scope(world, predicate, subject, *others)
            return scope and Quantified(quantifier, named(subject), scope)

        return Form((self._slot(first=True), *predicate.slots), build)

    def _negated_relation(self, world: World) -> Form:
        if self._links and self._rng.random() < 0.15:
            return self._relational(world, NO, self._related(world, SOME))
        return self._relational(world, SOME, self._not_related(world))

    def _nested(self, world: World) -> Form:
        inner = EVERY if self._rng.random() < 0.3 else self._pick(_SMALL_COUNTS)
        outer = SOME if self._rng.random() < 0.8 else self._rng.choice((EVERY, NO))
        return self._relational(world, outer, self._related(world, inner))

    def _connective(self, world: World) -> Form:
        table = self._pick((BOTH, EITHER, EQUIVALENT) * 2 + (IMPLIES, IMPLIED_BY))
        slots = self._slot(first=True, full_share=0.6), self._slot(full_share=0.6)
        splitters = [
            self._splitter(slot, whole_share=0.4)
            if self._rng.random() < 0.6
            else lambda phrase: (named(phrase), ANYTHING)
            for slot in slots
        ]
        order = self._rng.choice((1, -1))

        def build(*phrases: Phrase) -> Formula:
            clauses = [
                Quantified(SOME, *split(p)) for split, p in zip(splitters, phrases, strict=True)
            ]
            return Connected(table, *clauses[::order])

        return Form(slots, build, "nominal")

    def _alternatives(
        self,
    ) -> tuple[tuple[Slot, Slot], Callable[[Phrase, Phrase], tuple[Things, Things] | None]]:
        """Two slots, and a way to make of them a subject and an "or" of two colours or shapes."""
        of_colors = self._rng.random() < 0.6
        has_subject = self._in_full or self._rng.random() < 0.85
        if of_colors:
            slots = Slot(True, has_subject), Slot(True, False)
        else:
            slots = Slot(has_subject, True, has_subject and self._negates()), Slot(False, True)
        varied, fixed = (_color, _shape) if of_colors else (_shape, _color)
        order = self._rng.choice((1, -1))

        def split(one: Phrase, other: Phrase) -> tuple[Things, Things] | None:
            either = varied(one), varied(other)
            return None if either[0] == either[1] else (fixed(one), Or(either[::order]))

        return slots, split

    def _disjunction(self, world: World) -> Form:
        slots, split = self._alternatives()
        roll = self._rng.random()
        quantifier = SOME if roll < 0.7 else EVERY if roll < 0.85 else Quantifier(AS_MANY, 2)

        def build(one: Phrase, other: Phrase) -> Formula | None:
            parts = split(one, other)
            if parts is None or not world.evaluator.count(parts[0]):
                return None
            if roll < 0.35:
                return Quantified(SOME, all_of(*parts), ANYTHING)
            return Quantified(quantifier, *parts)

        return Form(slots, build)

    def _ranked(self, world: World, place: int, *, may_compare: bool = False) -> _Part:
        """Its `build` takes the set to rank, and then a phrase for each slot."""
        order, count = self._pick(self._orders), world.evaluator.count
        of_two = may_compare and self._rng.random() < 0.4

        def build(things: Things, landmark: Phrase | None = None) -> Things | None:
            size = count(things) or 0
            if size != 2 if of_two else size < max(place, 2):
                return None
            name = _ORDER_BY[self._either_way(order.relation.name)]
            if landmark is None:
                return Ranked(name, things, place)
            origin = named(landmark)
            if count(origin) != 1 or count(And((things, origin))):
                return None
            return Ranked(name, things, place, origin)

        slots = (self._slot(full_share=0.6),) if order.relation.family == "proximity" else ()
        return _Part(slots, build, "comparative" if of_two else "plain")

    def _about_ranked(self, ranked: _Part) -> Form:
        slot = self._slot(first=True, full_share=0.9 if ranked.style == "plain" else 1)
        split = self._splitter(slot, whole_share=0.1 if ranked.style == "plain" else 0)

        def build(phrase: Phrase, *landmark: Phrase) -> Formula | None:
            field, scope = split(phrase)
            subject = ranked.build(field, *landmark)
            return subject and Quantified(SOME, subject, scope)

        return Form((slot, *ranked.slots), build, ranked.style)

    def _superlative(self, world: World) -> Form:
        return self._about_ranked(self._ranked(world, 1, may_compare=True))

    def _ordinal(self, world: World) -> Form:
        return self._about_ranked(self._ranked(world, self._pick(list(ORDINALS))))

    def _holder(self, world: World) -> Form:
        rng = self._rng
        slot = self._slot(first=True, full_share=0.25)
        roll = rng.random()
        if roll < 0.1:

            def beside(subject: Phrase, other: Phrase) -> Formula | None:
                # Readers differ on whether one object may be both.
                if world.evaluator.count(And((named(subject), named(other)))):
                    return None
                box = And((_BOX, Related(HOLDS, SOME, named(other))))
                return Quantified(SOME, named(subject), Related(HELD_BY, SOME, box))

            return Form((slot, self._slot()), beside)
        if roll < 0.55:
            outer, inner = SOME, NO if roll < 0.22 else self._pick(_SMALL_COUNTS)
        else:
            outer = EVERY if roll < 0.72 else self._pick([NO, *_SMALL_COUNTS])
            inner = SOME if rng.random() < 0.75 else rng.choice((NO, Quantifier(AS_MANY, 2)))
        return Form(
            (slot,), lambda held: Quantified(outer, _BOX, Related(HOLDS, inner, named(held)))
        )

    def _narrowed(
        self, world: World, subject: Slot, predicate: _Part, style: Style = "plain"
    ) -> _Part:
        def build(phrase: Phrase, *others: Phrase) -> Things | None:
            scope = self._scope(world, predicate, phrase, *others)
            return scope and And((named(phrase), scope))

        return _Part((subject, *predicate.slots), build, style)

    def _ranking(self, subject: Slot, ranked: _Part) -> _Part:
        return _Part(
            (subject, *ranked.slots),
            lambda phrase, *rest: ranked.build(named(phrase), *rest),
            ranked.style,
        )

    def _either(self) -> _Part:
        slots, split = self._alternatives()
        return _Part(slots, lambda one, other: (parts := split(one, other)) and And(parts))

    def _how_many(self, world: World) -> Form:
        slot, roll = self._slot(first=True), self._rng.random()
        if roll < 0.25 and self._links:
            quantifier = SOME if roll < 0.18 else NO
            part = self._narrowed(world, slot, self._related(world, quantifier), "predicative")
        elif roll < 0.35:
            part = self._either()._replace(style="predicative")
        elif roll < 0.65:
            split = self._splitter(slot, whole_share=0.2)
            part = _Part((slot,), lambda phrase: And(split(phrase)), "predicative")
        else:
            part = _Part((slot,), named)
        return Form(
            part.slots,
            lambda *words: (things := part.build(*words)) and HowMany(things),
            part.style,
        )

    def _which(self, world: World) -> Form:
        attribute = self._pick(("color", "shape"))
        slot = Slot(False, True) if attribute == "color" else Slot(True, False, self._negates())
        roll = self._rng.random()
        if roll < 0.4 and self._orders:
            part = self._ranking(slot, self._ranked(world, 1 if roll < 0.32 else 2))
        elif roll < 0.65 and self._links:
            part = self._narrowed(world, slot, self._related(world, SOME))
        else:
            part = _Part((slot,), named)
        return Form(
            part.slots, lambda *words: (things := part.build(*words)) and Which(attribute, things)
        )

    def _selection(self, world: World) -> Form:
        slot = self._slot(first=True, full_share=0.2)
        operators = [
            "either",
            "negated",
            *["ranked"] * bool(self._orders),
            *["counted"] * bool(self._links),
        ]
        operator = self._pick(operators)
        if operator == "ranked":
            place = self._rng.choice((1, 1, 1, 2, 2, 3))
            part = self._ranking(slot, self._ranked(world, place, may_compare=place == 1))
        elif operator == "counted":
            quantifier = EVERY if self._rng.random() < 0.3 else self._pick(_SMALL_COUNTS)
            part = self._narrowed(world, slot, self._related(world, quantifier))
        elif operator == "negated":
            part = self._narrowed(world, slot, self._not_related(world))
        else:
            part = self._either()
        return Form(part.slots, part.build, part.style)


def _color(phrase: Phrase) -> Things:
    return named(Phrase(phrase.color, None, phrase.negated))


def _shape(phrase: Phrase) -> Things:
    return named(Phrase(None, phrase.shape))
