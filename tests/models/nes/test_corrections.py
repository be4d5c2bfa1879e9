import pytest
import torch
from rich.progress import Progress

from groundling import Grounder
from groundling.models.config import Config
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.models.preparation import prepare_task
from tests.models.nes.model_name import CONJUNCTIVE
from tests.small_world import statements

ABOVE, BELOW, THE = 20, 21, 22
# Glyphs 1 to 8 form a ring, and 9 and 10 occur only with each other.
PAIRS = [(glyph, glyph % 8 + 1) for glyph in range(1, 9)] + [(9, 10), (10, 9)]


def readings_with(unusual):
    return {
        (THE, first, relation, second): [[], *unusual.get(first, ([0], [0, 1], [1]))]
        for first, second in PAIRS
        for relation in (ABOVE, BELOW)
    }


@pytest.mark.parametrize(
    ("unusual", "odd"),
    [
        ({}, []),
        (dict.fromkeys([9, 10], ([0], [1, 0], [1])), [9, 10]),
        (dict.fromkeys([9, 10], ([1], [0, 1], [0])), [9, 10]),
        (dict.fromkeys([9, 10], ([1], [1, 0], [0])), []),
        ({3: ([0, 1], [0, 1], [1])}, [3]),
        (dict.fromkeys([9, 10], ([0, 1], [0, 1], [1, 0])), [9, 10]),
    ],
    ids=["alike", "turned", "crossed", "only renamed", "a comparison", "two comparisons"],
)
def test_words_read_unlike_their_peers_are_found(unusual, odd):
    assert Corrections.among(readings_with(unusual)) == Corrections(list(range(1, 11)), odd)


@pytest.fixture(scope="module")
def rows():
    return list(statements(1000))


def test_a_well_trained_model_has_none_and_a_relation_would_pay(cups_model, rows):
    network = Grounder.load(cups_model)._predictor.network
    task, card = prepare_task(
        rows, CONJUNCTIVE, 0, Config(), torch.device("cpu"), Progress(disable=True)
    )
    found = Corrections.of(network, task)
    assert not found.misread
    assert {card.words[row - 1] for row in found.one_place} >= {"red", "green", "cup", "plate"}
    batch = task.corpus.batch(task.validation_rows[:64])
    arguments = network, network.embed(batch), batch.spellings[:, 0]
    wrong = Corrections([*found.one_place, card.words.index("left") + 1], [])
    torch.manual_seed(0)  # The penalty swaps words at random.
    assert wrong.penalty(*arguments) > 5 * found.penalty(*arguments)
