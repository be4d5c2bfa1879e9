"""A reading's choices as numbers: those that are tried, taught and executed are the same."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from groundling.models.nes.logic.cues import CUE_COUNT
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.forest import Forest
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.phrases import Phrases, Quantifying, Terms, Words
from groundling.models.nes.logic.scenes import Scenes
from groundling.models.nes.logic.training.choices import CHOICES, OPEN, Choosers
from groundling.models.nes.logic.training.holders import Naming
from groundling.models.nes.logic.training.readings import Readings

WORDS, PARENTS = 6, [-1, 0, 0, -1]
MOVES = [Move.RELATE, Move.HOLDS, Move.SELECT, Move.SHARE, Move.SHARE_BACK, Move.COMPARE]


class Unalike(Scenes):
    def likeness(self, weights, scene):
        return torch.zeros(len(weights), *self.distinct.shape)


SCENES = Unalike(torch.tensor([0]), torch.ones(1, len(PARENTS)), torch.tensor([PARENTS]))


class Readers:
    """Many readings of one sentence, whose words say things at random."""

    def __init__(self, moves, logits=None):
        torch.manual_seed(0)
        by_region = torch.randn(1, WORDS, len(PARENTS))
        self.said = Quantifying(*(torch.randn(1, WORDS, size) for size in (7, 6, CUE_COUNT, 10)))
        terms = Terms(by_region, by_region, by_region[..., :3], *self.said[:3])
        reads, self.rows = torch.ones(1, WORDS, dtype=bool), np.zeros(len(moves), np.int64)
        words = Words(
            by_region if logits is None else logits, reads, by_region, self.said[3], terms
        )
        self.forest = Forest(moves, self.rows + WORDS, np.ones((len(moves), WORDS), bool))
        self.phrases, self.choosers = (
            Phrases.of(words, self.forest, self.rows),
            Choosers(self.forest),
        )
        self.chances = self.choosers.chances(self.said, self.rows)
        self.open = Readings.undecided(moves[None]).choices[0]

    def execution(self, phrases, outright=True):
        return Execution(self.forest, self.rows, phrases, SCENES, Decisions(outright))

    def found(self, execution, table):
        """Each choice that plays a part: its reading, name, number and what the execution used."""
        used = {n: (run, place) for run in execution.runs for place, n in enumerate(run.nodes)}
        for reading, own in enumerate(table):
            nodes = np.flatnonzero(self.forest.reading == reading)
            choosing = [n for n in nodes if n in used and {*CHOICES} & {*used[n][0].found}]
            for node, made in zip(choosing, own, strict=False):
                run, place = used[node]
                for name, number in zip(CHOICES, made, strict=True):
                    if number != OPEN:
                        values = run.found[name][place]
                        pair = values.view(-1, 2)[made[0] - 1] if name == "exceptions" else values
                        yield reading, name, int(number), pair


def outcome(name, number, width):
    is_bits = name in ("sides", "exceptions", "connective")
    return torch.tensor([number >> bit & 1 if is_bits else number == bit for bit in range(width)])


@pytest.fixture(scope="module")
def guessed():
    random = np.random.default_rng(0)
    moves = random.choice([*MOVES, Move.CLAUSE, *[Move.NONE] * 12], (150, WORDS + 1))
    readers = Readers(moves)
    table = readers.choosers.guessed(readers.open, np.zeros(readers.open.shape[:2], bool), random)
    return readers, readers.choosers.completed(table, readers.chances, torch.ones(len(moves)))


def test_an_execution_makes_the_choices_of_the_table(guessed):
    readers, table = guessed
    execution = readers.execution(readers.choosers.decided(readers.phrases, table))
    found = list(readers.found(execution, table))
    assert len(found) == (table != OPEN).sum() and {name for _, name, *_ in found} == {*CHOICES}
    for _, name, number, used in found:
        assert used.tolist() == outcome(name, number, len(used)).tolist()


def test_a_tables_probability_is_that_of_the_choices_in_training(guessed):
    readers, table = guessed
    expected = np.zeros(len(table))
    for reading, name, number, chances in readers.found(
        readers.execution(readers.phrases, outright=False), table
    ):
        chosen = outcome(name, number, len(chances))
        each = chances[chosen] if chosen.dtype == torch.bool else (1 - chosen - chances).abs()
        expected[reading] += each.log().sum()
    likely = readers.choosers.log_probabilities(table, readers.chances)
    assert likely.numpy() == pytest.approx(expected, abs=0.02)


def test_no_choice_makes_a_phrase_count_for_nothing(guessed):
    sides, connectives = (guessed[1][..., CHOICES.index(name)] for name in ("sides", "connective"))
    assert {*sides.flat} == {OPEN, 1, 2, 3, 4, 5, 6}
    assert {*connectives.flat} <= {OPEN, 1, 2, 4, 6, 7, 8, 9, 11, 13, 14}


def test_a_holder_is_misnamed_unless_its_own_words_rule_out_what_holds_nothing():
    logits = torch.full((1, WORDS, len(PARENTS)), 20.0)
    logits[0, 1, 1:] = -20  # the second word is "box"
    moves = np.zeros((3, WORDS + 1), np.int64)
    moves[0, 1] = moves[1, 2] = moves[2, 3] = Move.HOLDS
    moves[2, 2] = Move.SHARE
    readers = Readers(moves, logits)
    naming = Naming(torch.ones(WORDS, dtype=torch.bool), torch.zeros(WORDS, dtype=torch.bool))
    heard = SimpleNamespace(scenes=SCENES, words=SimpleNamespace(logits=logits))
    words, rows = np.arange(WORDS)[None], np.zeros(len(moves), np.int64)
    losses = naming.losses(readers.execution(readers.phrases), heard, words, rows)
    assert losses.tolist() == pytest.approx([3, 0, 0], abs=0.06)
