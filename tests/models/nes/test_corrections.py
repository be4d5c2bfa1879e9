import logging

import pytest
import torch

from groundling import Grounder
from groundling.models.config import Config
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.models.preparation import prepare_task
from groundling.progress import progress_bars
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
    task, card = prepare_task(rows, "nes", 0, Config(), torch.device("cpu"), progress_bars())
    found = Corrections.of(network, task)
    assert not found.misread
    assert {card.words[row - 1] for row in found.one_place} >= {"red", "green", "cup", "plate"}
    batch = task.corpus.batch(task.validation_rows[:64])
    arguments = network, network.embed(batch), batch.spellings[:, 0]
    wrong = Corrections([*found.one_place, card.words.index("left") + 1], [])
    assert wrong.penalty(*arguments) > 5 * found.penalty(*arguments)


@pytest.mark.parametrize(("words", "kept"), [(["red"], 2), (["left", "right"], 1)])
def test_a_correction_is_kept_unless_it_harms_the_words(
    cups_model, rows, monkeypatch, caplog, words, kept
):
    trained = Grounder.load(cups_model)
    odd = [trained.info.words.index(word) + 1 for word in words]
    verdicts = iter([Corrections(odd, odd), Corrections(odd, [])])
    monkeypatch.setattr(
        "groundling.models.train.build_network", lambda _: trained._predictor.network
    )
    monkeypatch.setattr(Corrections, "of", lambda *_: next(verdicts))
    monkeypatch.setattr(
        "groundling.models.nes.conjunctive.training.corrections._RELATION_COST", 100
    )
    with caplog.at_level(logging.INFO, "groundling"):
        info = Grounder.train(rows, config={"steps": 200, "batch_size": 64}).info
    assert f"in the same place: {', '.join(words)}" in caplog.text
    assert f"Kept attempt {kept}" in caplog.text
    assert info.history[-1].attempt == 2 and info.validation.accuracy > 0.99
