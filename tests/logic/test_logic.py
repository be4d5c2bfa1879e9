"""The evaluator against brute force, and formulas written down and read back."""

import json
from collections import Counter
from fractions import Fraction
from itertools import permutations, product
from random import Random

import pytest

from groundling.errors import GroundlingError
from groundling.logic import formulas as f
from groundling.logic.evaluation import Evaluator, SymbolicScene
from groundling.logic.notation import from_data, to_data, to_text

ALL_SIDES = [f.Sides(*allowed) for allowed in product((False, True), repeat=3)]
AMOUNTS = [(0,), (1,), (2,), (3,), (0, 1), (1, 3), (1, 2), (2, 3), (1, 1)]
P, Q = f.Is("p"), f.Is("q")


class Table(SymbolicScene):
    """A scene as a dictionary from (name, things...) to truth."""

    def __init__(self, facts, parents):
        self.facts, self.parents = facts, parents

    def has(self, *fact):
        return self.facts[fact]

    related = compared = has

    def value(self, attribute, thing):
        return f"{attribute} {thing}"

    def completions(self):
        open_facts = [fact for fact, truth in self.facts.items() if truth is None]
        for truths in product((False, True), repeat=len(open_facts)):
            yield Table(self.facts | dict(zip(open_facts, truths, strict=True)), self.parents)


def random_scene(rng, undecided):
    things = range(rng.randint(0, 5))
    keys = [
        (name, *group)
        for name, places in (("p", 1), ("q", 1), ("r", 2), ("c", 3))
        for group in permutations(things, places)
    ]
    facts = {key: rng.random() < 0.5 for key in keys}
    doubtful = rng.choices(keys, [8.0 ** -len(key) for key in keys], k=undecided) if keys else []
    return Table(facts | dict.fromkeys(doubtful), [rng.choice([None, *range(t)]) for t in things])


def random_quantifier(rng):
    return f.Quantifier(rng.choice(ALL_SIDES[1:-1]), *rng.choice(AMOUNTS))


def random_things(rng, depth):
    if depth == 0:
        return rng.choice([f.ANYTHING, P, Q])
    one, other = (random_things(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice(
        [
            f.Not(one),
            f.And((one, other)),
            f.Or((one, other)),
            f.Related("r", random_quantifier(rng), one),
            f.Related(rng.choice([f.HOLDS, f.HELD_BY]), random_quantifier(rng), one),
            f.Compared("c", one, other),
            f.Ranked("r", one, rng.randint(1, 3)),
            f.Ranked("c", one, rng.randint(1, 2), other),
        ]
    )


def random_sentence(rng):
    one, other = random_things(rng, 3), random_things(rng, 2)
    if (roll := rng.random()) < 0.6:
        return f.Quantified(random_quantifier(rng), one, other)
    if roll < 0.8:
        return f.CountsCompared(rng.choice(ALL_SIDES), one, other)
    table = f.TruthTable(*rng.choices((False, True), k=4))
    return f.Connected(table, random_sentence(rng), random_sentence(rng))


def allows(sides, count, bar):
    return sides.fewer if count < bar else sides.more if count > bar else sides.as_many


def quantifies(quantifier, restrictor, scope):
    number, out_of = quantifier.number, quantifier.out_of
    bar = number if out_of is None else Fraction(number, out_of) * len(restrictor)
    return allows(quantifier.sides, len(restrictor & scope), bar)


def naive(formula, scene):
    """The definitions with Python's sets, for a scene where nothing is undecided."""
    everything = set(range(len(scene.parents)))

    def of(part):
        return naive(part, scene)

    def bears(x, relation, y):
        built_in = {f.HOLDS: scene.parents[y] == x, f.HELD_BY: scene.parents[x] == y}
        return built_in[relation] if relation in built_in else scene.facts[relation, x, y]

    match formula:
        case f.Anything():
            return everything
        case f.Is(name):
            return {x for x in everything if scene.facts[name, x]}
        case f.Not(things):
            return everything - of(things)
        case f.And(parts):
            return everything.intersection(*map(of, parts))
        case f.Or(parts):
            return set().union(*map(of, parts))
        case f.Related(relation, quantifier, things):
            others = of(things)
            scopes = {x: {y for y in others - {x} if bears(x, relation, y)} for x in everything}
            return {x for x in everything if quantifies(quantifier, others - {x}, scopes[x])}
        case f.Compared(relation, landmarks, rivals):
            triples = product(everything, of(landmarks), of(rivals))
            return {t[0] for t in triples if len(set(t)) == 3 and scene.facts[relation, *t]}
        case f.Ranked(order, things, place, None):
            field = of(things)
            return {x for x in field if sum(bears(y, order, x) for y in field - {x}) == place - 1}
        case f.Ranked(order, things, place, landmarks):
            field = of(things)
            return {
                x
                for x, mark in product(field, of(landmarks))
                if x != mark
                and sum(scene.facts[order, y, mark, x] for y in field - {x, mark}) == place - 1
            }
        case f.Quantified(quantifier, restrictor, scope):
            return quantifies(quantifier, of(restrictor), of(scope))
        case f.CountsCompared(sides, first, second):
            return allows(sides, len(of(first)), len(of(second)))
        case f.Connected(table, first, second):
            if of(first):
                return table.both if of(second) else table.first_only
            return table.second_only if of(second) else table.neither


def test_a_scene_without_doubt_gets_the_brute_force_values():
    rng = Random(0)
    for _ in range(200):
        scene = random_scene(rng, undecided=0)
        evaluator = Evaluator(scene)
        for _ in range(5):
            sentence, things = random_sentence(rng), random_things(rng, 3)
            assert evaluator.truth(sentence) is naive(sentence, scene), to_text(sentence)
            members = sorted(naive(things, scene))
            assert evaluator.members(things) == members, to_text(things)
            assert evaluator.answer(f.HowMany(things)) == len(members)
            which = f"hue {members[0]}" if len(members) == 1 else None
            assert evaluator.answer(f.Which("hue", things)) == which


def test_a_decided_value_holds_however_the_doubts_are_settled():
    rng = Random(1)
    seen = Counter()
    for _ in range(400):
        scene = random_scene(rng, undecided=3)
        sentence, things = random_sentence(rng), random_things(rng, 3)
        evaluator = Evaluator(scene)
        truth, membership = evaluator.truth(sentence), evaluator.membership(things)
        seen[truth] += 1
        assert (evaluator.members(things) is None) == (None in membership)
        assert evaluator.sure_members(things) == [x for x, m in enumerate(membership) if m]
        for settled in scene.completions():
            assert truth in (None, naive(sentence, settled)), to_text(sentence)
            members = naive(things, settled)
            assert all(m in (None, x in members) for x, m in enumerate(membership))
    assert min(seen[True], seen[False], seen[None]) > 40


def test_an_operator_is_undecided_only_if_settling_the_doubts_can_change_it():
    rng = Random(2)
    for _ in range(500):
        scene = random_scene(rng, undecided=4)
        quantifier = random_quantifier(rng)
        table = f.TruthTable(*rng.choices((False, True), k=4))
        some_p, some_q = (f.Quantified(f.SOME, things, f.ANYTHING) for things in (P, Q))
        for sentence in (
            f.Quantified(quantifier, P, Q),
            f.CountsCompared(quantifier.sides, P, Q),
            f.Connected(table, some_p, some_q),
        ):
            values = {naive(sentence, settled) for settled in scene.completions()}
            assert Evaluator(scene).truth(sentence) is (values.pop() if len(values) == 1 else None)


def test_formulas_come_back_from_json_and_differ_as_text():
    rng = Random(3)
    sets = [random_things(rng, 3) for _ in range(100)]
    formulas = {*sets, *map(f.HowMany, sets), *(f.Which("hue", things) for things in sets)}
    formulas |= {random_sentence(rng) for _ in range(200)}
    for formula in formulas:
        assert from_data(json.loads(json.dumps(to_data(formula)))) == formula
    assert len(set(map(to_text, formulas))) == len(formulas)


def test_the_written_forms_are_as_documented():
    above = f.Related("above", f.Quantifier(f.AS_MANY, 2), f.all_of(P, f.ANYTHING, f.Not(Q)))
    assert to_text(f.Quantified(f.MOST, P, above)) == "[>1/2](p, above[=2](p & ~q))"
    assert to_data(f.Quantified(f.EVERY, P, f.ANYTHING)) == {
        "op": "Quantified",
        "quantifier": {"sides": "=", "number": 1, "out_of": 1},
        "restrictor": {"op": "Is", "name": "p"},
        "scope": {"op": "Anything"},
    }


@pytest.mark.parametrize(
    "data",
    [
        "p",
        {"op": "Maybe"},
        {"op": "Is"},
        {"op": "Not", "things": 3},
        {"op": "Ranked", "order": "r", "things": {"op": "Anything"}, "place": 0},
    ],
)
def test_other_data_is_refused(data):
    with pytest.raises(GroundlingError, match="is not a formula"):
        from_data(data)
