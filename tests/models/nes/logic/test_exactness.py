"""The fast evaluation against brute force, and against `logic`'s exact evaluator."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from groundling import Grounder, Scene
from groundling.experiments.logic.grounding import rewritten
from groundling.logic import formulas
from groundling.logic.evaluation import Evaluator, SymbolicScene
from groundling.logic.formulas import REVERSED, UNNAMED
from groundling.logic.notation import to_text
from groundling.models.nes.logic import counting
from groundling.models.nes.logic.cues import CUE_COUNT
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.explaining import explain
from groundling.models.nes.logic.forest import Forest
from groundling.models.nes.logic.lexicon import PLACES, Features, Meanings
from groundling.models.nes.logic.moves import Move, Operator
from groundling.models.nes.logic.phrases import Phrases, Terms, Words
from groundling.models.nes.logic.scenes import FeaturedScenes
from groundling.models.nes.logic.steps import Steps
from groundling.models.nes.logic.trace import WeighedTrace
from groundling.models.nes.settings import Thresholds
from groundling.runtime.explanation import Asked
from tests.small_world import scene_of, statements

SHARP = 1e8
ORDER, ALIKE = "order ", "alike "
NUMERALS = 4
DRAWS = 700


class MarkedTrace(WeighedTrace):
    def sense(self, node):
        """A likeness has no key, so its name must tell it from a relation of the same words."""
        if self.operator(node) == Operator.ALIKE:
            return ALIKE + " ".join(map(str, sorted(self.naming_words(node))))
        return None


class Draw(SymbolicScene):
    """A random scene, sentence and reading. Word i is named `i`, and a name adds up its words."""

    def __init__(self, seed):
        self.seed, random = seed, np.random.default_rng(seed)
        regions, length = random.integers(1, 7), random.integers(2, 9)
        self.parents = [
            int(random.integers(min(thing, 2))) if thing and random.random() < 0.6 else None
            for thing in range(regions)
        ]
        self.fits = random.random((length, regions)) < random.uniform(0.3, 0.9, (length, 1))
        self.reads = random.random(length) < 0.65
        self.content = self.reads & (random.random(length) < 0.85)
        self.relation_key, self.order_key = SHARP * random.normal(size=(2, length, regions))
        likeness = random.normal(0.3, size=(length, regions, regions))
        self.likeness = SHARP * (likeness + likeness.transpose(0, 2, 1))
        sizes = NUMERALS, len(counting.FRACTIONS), CUE_COUNT
        self.choices = [3 * random.normal(size=(length, size)) for size in sizes]
        self.place = 2 * random.normal(size=(length, 2 * PLACES))
        moves = random.integers(1, len(Move), length + 1)
        self.moves = moves * (random.random(length + 1) < random.uniform(0.2, 0.7))
        # These do something only after another, which chance seldom puts before them.
        for gap in np.flatnonzero(np.isin(self.moves, (Move.RIVAL, Move.ALSO))):
            self.moves[random.integers(gap + 1)] = Move.RELATE

    def has(self, name, thing):
        return bool(self.fits[int(name), thing])

    def related(self, relation, thing, other):
        if relation.startswith(ORDER):
            key = self._summed(self.order_key, relation)
            return bool(key[thing] > key[other])
        if relation.startswith(ALIKE):
            return bool(self._summed(self.likeness, relation.removeprefix(ALIKE))[thing, other] > 0)
        key, alike = (self._summed(one, relation) for one in (self.relation_key, self.likeness))
        return bool(key[thing] > key[other] and alike[thing, other] > 0)

    def compared(self, relation, thing, landmark, rival):
        alike = self._summed(self.likeness, relation)
        return bool(alike[thing, landmark] > alike[rival, landmark])

    def _summed(self, by_word, name):
        words = [int(word) for word in name.removeprefix(ORDER).removesuffix(REVERSED).split()]
        return by_word[words].sum(0) * (-1 if name.endswith(REVERSED) else 1)

    def trace(self, moves, exhaustive=False):
        def row(values):
            return torch.as_tensor(np.asarray(values))[None]

        length, regions = self.fits.shape
        across_holders = np.tile([0.0, 0.0, SHARP], (length, 1))
        terms = map(row, [self.relation_key, np.eye(length), across_holders, *self.choices])
        logits = row(np.where(self.fits, 40.0, -40.0))
        orders, compared = map(row, (self.order_key, self.place)), row(np.eye(length))
        words = Words(logits, row(self.reads), *orders, Terms(*terms), compared)
        batch = SimpleNamespace(
            scene_index=torch.tensor([0]),
            region_mask=row([True] * regions),
            parents=row([-1 if parent is None else parent for parent in self.parents]),
        )
        lexicon = SimpleNamespace(likenesses=lambda _: row(self.likeness).flatten(2))
        scenes, rows = FeaturedScenes(batch, lexicon, Features(logits, logits)), np.array([0])
        forest = Forest(moves[None], np.array([length]), self.content[None])
        phrases = Phrases.of(words, forest, rows)
        decisions = Decisions(outright=True, exhaustive=exhaustive)
        execution = Execution(forest, rows, phrases, scenes, decisions)
        meanings = Meanings(*torch.ones(len(Meanings._fields), length, 1))
        return MarkedTrace(execution, words, meanings, Thresholds())

    def shown(self, trace, answer=None):
        names, scene = [str(word) for word in range(len(self.fits))], [{"x": 0}] * len(self.parents)
        formula, step = Steps(
            trace, Asked("", names, [], Scene(objects=scene), answer=answer)
        ).whole()
        return rewritten(formula, mark_order), step


def sharply(truths):
    return pytest.approx(np.array(truths, float), abs=1e-3)


def mark_order(part):
    return replace(part, order=ORDER + part.order) if isinstance(part, formulas.Ranked) else part


def is_determined(formula, exact):
    """The model takes the best-fitting rival or landmark, where the formula allows any."""
    if UNNAMED in to_text(formula):
        return False
    definite = [
        part.rivals if isinstance(part, formulas.Compared) else part.landmarks
        for part in formulas.subformulas(formula)
        if isinstance(part, formulas.Compared | formulas.Ranked)
    ]
    return all(things is None or exact.count(things) <= 1 for things in definite)


def checked_truth(draw, trace):
    (formula, tree), exact = draw.shown(trace), Evaluator(draw)
    case = f"seed {draw.seed}: {to_text(formula)}"
    truth = exact.truth(formula)
    assert trace.execution.truths.item() == sharply(truth), case
    referents = exact.membership(draw.shown(trace, answer=0)[0].things)
    assert trace.execution.referents[0].tolist() == sharply(referents), case

    parts = [part for part in formulas.subformulas(formula) if part != formulas.ANYTHING]
    steps = [step for step in tree.walk() if step.operator != "anything"]
    for part, step in zip(parts, steps, strict=True):
        if step.scores is None:
            assert step.score == sharply(exact.truth(part)), case
        else:
            assert step.scores == sharply(exact.membership(part)), case
    return truth


def test_every_step_equals_the_exact_value_of_the_formula_that_is_shown():
    truths, narrowing, effective = Counter(), set(), set()
    for seed in range(DRAWS):
        draw = Draw(seed)
        trace, exact = draw.trace(draw.moves), Evaluator(draw)
        formula, _ = draw.shown(trace)
        if not is_determined(formula, exact):
            continue
        truths[checked_truth(draw, trace)] += 1
        for run in trace.execution.runs:
            if 0.01 < run.found.get("fits", run.found.get("referents")).mean() < 0.99:
                narrowing.add(run.operator)
        for move in set(draw.moves.tolist()) - effective - {Move.NONE}:
            if draw.shown(draw.trace(draw.moves * (draw.moves != move)))[0] != formula:
                effective.add(move)
    assert min(truths[True], truths[False]) > DRAWS / 6
    assert narrowing == set(Operator) - {Operator.ARGUMENT}
    assert effective == set(Move) - {Move.NONE}


def test_a_holder_with_nothing_else_equals_the_formula_that_is_shown():
    objections = Counter()
    for draw in map(Draw, range(DRAWS // 2)):
        lists = np.where(draw.moves % 2, Move.ALSO, draw.moves)
        lists[1] = Move.HOLDS
        trace = draw.trace(lists, exhaustive=True)
        if is_determined(draw.shown(trace)[0], Evaluator(draw)):
            checked_truth(draw, trace)
            forest = trace.execution.forest
            links = np.bincount(forest.parent[forest.operator == Operator.HOLDS])
            objected = trace.execution.leftovers(np.arange(len(links)))[1].amax(1) > 0.5
            objections.update(links[objected.numpy()].tolist())
    assert min(objections[1], objections[2]) > 5


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        (Move.TOPIC, "[>=1](*, 4 & 0 3 4[>=1](0 & 1 2[>=1](2)))"),
        (Move.ALIKE, "[>=1](*, 0 & 0 1 2[>=1](2) & alike 0 1 2 3 4[>=1](4))"),
        (Move.OR_ELSE, "[>=1](*, (0 & 0 1 2 3 4[>=1](2)) | 4)"),
    ],
)
def test_some_moves_leave_a_relation_that_is_open(move, expected):
    """Words 0, 2 and 4 are nouns, and every word names each relation that it could."""
    draw = next(one for one in map(Draw, range(DRAWS)) if len(one.fits) == 5)
    draw.choices = [0 * logits for logits in draw.choices]
    draw.reads = draw.content = np.arange(5) % 2 == 0
    trace = draw.trace(np.array([0, Move.RELATE, 0, move, 0, 0]))
    assert to_text(draw.shown(trace)[0]) == expected


def keys_of(data):
    if isinstance(data, list | tuple):
        return [keys_of(one) for one in data[:1] if isinstance(one, dict)]
    if isinstance(data, dict) and "e1" not in data:
        return {key: keys_of(value) for key, value in data.items()}
    return None


def test_exists_over_and_keeps_the_first_versions_shape():
    conjunctive = Grounder.train(statements(5), config={"steps": 1, "attempts": 1})
    first_version = conjunctive.verify(scene_of((0, 0), (1, 1)), "a cup").explanation.to_dict()
    witnessed = 0
    for draw in map(Draw, range(60)):
        # With no cues, every quantifier is "at least one".
        draw.choices = [0 * logits for logits in draw.choices]
        length, regions = draw.fits.shape
        trace = draw.trace(Move.RELATE * (np.arange(length + 1) == 1))
        names, scene = [*map(str, range(length))], Scene(objects=[{"x": 0}] * regions)
        explanation = explain(trace, Asked("", names, [], scene))
        assert explanation.to_dict()["version"] == 1
        if regions > 1 and Evaluator(draw).truth(explanation.formula):
            assert keys_of(explanation.to_dict()) == keys_of(first_version)
            subject, other = explanation.tree.bindings.values()
            assert draw.related(" ".join(names), subject, other)
            assert (draw.fits[1:, other] | ~draw.reads[1:]).all()
            assert min(word.score for word in explanation.words) > 0.99
            witnessed += 1
    assert witnessed > 5


def test_soft_counts_are_those_above_a_threshold_drawn_at_random():
    torch.manual_seed(0)
    scores = torch.randint(11, (20, 5)) / 10
    above = (scores[..., None] > torch.arange(10) / 10 + 0.05).sum(1)
    expected = (above[:, None] == torch.arange(6)[:, None]).float().mean(-1)
    torch.testing.assert_close(counting.counts(scores), expected)


@pytest.mark.parametrize("regions", [1, 3, 6])
def test_every_count_is_compared_rightly_with_every_numeral(regions):
    scores = torch.tensor([*product([0.0, 1.0], repeat=regions)])
    for sides, number in product(product([0.0, 1.0], repeat=3), range(4)):
        accepted = counting.accepted_counts(torch.tensor([sides]), torch.eye(4)[[number]])
        expected = [sides[1 + np.sign(int(count) - number)] for count in scores.sum(1)]
        assert counting.count_is_accepted(scores[None], accepted)[0].tolist() == expected


def test_every_share_is_compared_rightly_with_every_fraction():
    for inside, outside in product(range(5), repeat=2):
        sets = ((torch.arange(4) < size).float()[None] for size in (inside, outside))
        found = counting.sides_of_fractions(*sets)[0]
        for sides, fraction in zip(found.tolist(), counting.FRACTIONS, strict=True):
            bound = Fraction(*fraction) * (inside + outside)
            assert sides == [inside < bound, inside == bound, inside > bound]
