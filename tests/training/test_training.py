import logging
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.data.splits import for_training, scene_keys
from groundling.models import recipe
from groundling.models.config import Config
from groundling.models.nes.conjunctive.training import restarts
from groundling.models.preparation import prepare_task
from groundling.progress import progress_bars
from groundling.runtime.interface import ModelOutput
from groundling.training import gradients, loop
from groundling.training.calibration import calibrate
from groundling.training.sampling import shuffled_batches
from groundling.training.supervision import Supervision
from groundling.training.task import Scored
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from tests.small_world import references, scene_of, statements

BRIEF = {"steps": 6, "attempts": 1}


def task_of(rows):
    with progress_bars() as bars:
        return prepare_task(list(rows), "nes", 0, Config(), torch.device("cpu"), bars)


def test_unseen_pairs_and_negation_are_learned_from_labels():
    options = ShapeWorldOptions(
        task="b",
        negation=True,
        input="objects",
        scenes=5000,
        validation_scenes=100,
        test_scenes=150,
    )
    rows = list(generate(options))
    grounder = Grounder.train(rows)
    assert grounder.evaluate(rows).accuracy > 0.98
    explanation = grounder.verify(rows[0].scene, "there is a square that is not red .").explanation
    assert explanation.logical_form == "∃ e1. square(e1) ∧ ¬red(e1)"


def test_each_kind_of_supervision_has_its_own_loss():
    scene = scene_of((0, 0), (1, 1))
    rows = [
        Example(scene, "x", label=False),
        *(Example(scene, "x", target=t) for t in (0, [0], [])),
    ]
    fits = torch.tensor([0.8, 0.6, 0.99]).logit().expand(4, 3)
    output = ModelOutput(torch.full((4,), 0.8).logit(), fits)
    metrics = Supervision.of(rows, 3).metrics(
        output, torch.tensor([True, True, False]).expand(4, 3)
    )
    expected = [0.2, 0.8 / 1.4, 0.8 * 0.4, 0.2 * 0.4]
    assert (-metrics.loss).exp().tolist() == pytest.approx(expected, abs=1e-5)
    assert metrics.correct.tolist() == [False, True, False, False]


def test_calibration_recovers_a_known_distortion():
    torch.manual_seed(0)
    logits = 2 * torch.randn(6000)
    scene = scene_of((0, 0))
    rows = [Example(scene, "x", label=bool(label)) for label in logits.sigmoid().bernoulli()]
    output = ModelOutput(3 * logits + 1.5, torch.zeros(6000, 1))
    calibration = calibrate(
        Scored(output, torch.ones(6000, 1) > 0, Supervision.of(rows, 1), np.arange(6000))
    )
    assert calibration.scale == pytest.approx(1 / 3, abs=0.02)
    assert calibration.shift == pytest.approx(-0.5, abs=0.1)


def test_calibration_finds_how_often_a_choice_is_a_guess():
    torch.manual_seed(0)
    logits, scene = -10 * torch.rand(8000, 3) - 5, scene_of((0, 0), (0, 0), (0, 0))
    targets = torch.multinomial(0.85 * (2 * logits).softmax(1) + 0.05, 1)[:, 0].tolist()
    truth = Supervision.of([Example(scene, "x", target=target) for target in targets], 3)
    calibration = calibrate(
        Scored(ModelOutput(torch.zeros(8000), logits), logits < 0, truth, np.arange(8000))
    )
    assert calibration.choice_scale == pytest.approx(2, abs=0.2)
    assert calibration.lapse == pytest.approx(0.15, abs=0.02)


def test_an_epoch_has_each_row_once_and_keeps_a_scenes_sentences_together():
    task, _ = task_of(statements(100))
    batches = shuffled_batches(task.corpus, task.training_rows, 54, np.random.default_rng(0))
    epoch = [next(batches) for _ in range(10)]
    assert sorted(np.concatenate(epoch)) == sorted(task.training_rows)
    assert max(len(set(task.corpus.scene_of_row[rows])) for rows in epoch) <= 10


def test_crowded_batches_are_split_without_changing_the_gradient(monkeypatch):
    config = BRIEF | {"ablate": ["contrast", "fragments"]}
    rows = list(statements(40))
    whole = Grounder.train(rows, config=config)
    monkeypatch.setattr(gradients, "_SCORES_AT_ONCE", 50_000)
    parts = Grounder.train(rows, config=config)
    assert parts.info.validation.loss == pytest.approx(whole.info.validation.loss, abs=1e-3)


def test_training_stops_early_and_keeps_the_best_weights(caplog):
    """Validation contradicts training, so the more that is learned, the worse it scores."""
    rows = [replace(row, split="train") for row in references(100, forced=True)]
    rows += [replace(row, split="validation", target=(row.target + 1) % 3) for row in rows]
    config = {"steps": 120, "attempts": 1, "ablate": ["sparsity"], "learning_rate": 1e-3}
    with caplog.at_level(logging.INFO, "groundling"):
        info = Grounder.train(rows, config=config).info
    best = min(info.history, key=lambda check: check.validation_loss)
    assert best.step < info.history[-1].step < 120
    assert info.validation.loss == pytest.approx(best.validation_loss, abs=1e-5)
    assert "near chance" in caplog.text


def test_an_overfitted_attempt_is_followed_by_more_weight_decay(monkeypatch):
    decays = []

    def fit(run, network, schedule, *others):
        decays.append(schedule.weight_decay)
        return loop.fit(run, network, schedule, *others)

    monkeypatch.setattr(recipe, "fit", fit)
    random = Random(0)
    rows = [
        replace(row, text=f"word{index}", target=random.randrange(3))
        for index, row in enumerate(references(60, forced=True))
    ]
    config = {"steps": 60, "attempts": 2, "learning_rate": 0.02, "ablate": ["open-text"]}
    Grounder.train(rows, config=config | {"semantics": "conjunctive"})
    assert decays == [0.5, 4.0]


def test_a_word_met_once_is_not_memorised_and_a_choices_target_keeps_a_high_score():
    rows = [replace(row, split="train") for row in references(300, forced=True)]
    wrong = [
        replace(row, text=f"word{index}", target=index % 3) for index, row in enumerate(rows[:30])
    ]
    # With forced choices alone it would be a game, where one use of a word counts as evidence.
    sets = [replace(row, split="train") for row in references(5, forced=False)]
    grounder = Grounder.train(rows + wrong + sets, config={"attempts": 1, "batch_size": 32})
    assert grounder.info.history[-1].step == 400
    answers = grounder.predict(wrong)
    chances = [a.candidate_probabilities[r.target] for a, r in zip(answers, wrong, strict=True)]
    assert np.mean(chances) < 0.6
    found = [grounder.find(row.scene, row.text) for row in rows[:20]]
    assert [answer.referent for answer in found] == [row.target for row in rows[:20]]
    assert np.median([answer.explanation.tree.score for answer in found]) > 0.3


def test_a_stuck_run_redraws_idle_words_and_those_that_go_with_errors(cups_model):
    grounder = Grounder.load(cups_model)
    rows = [replace(row, label=row.label != ("left" in row.text)) for row in statements(300)]
    task, card = task_of(rows)
    assert card.words == grounder.info.words
    earlier = grounder._predictor.network
    network = restarts.restarted(card, earlier, restarts.stuck_words(earlier, task))
    changed = (network.embedding.table.weight != earlier.embedding.table.weight).any(1)[1:]
    redrawn = {word for word, new in zip(card.words, changed, strict=True) if new}
    assert redrawn >= {"is", "left"}
    assert redrawn.isdisjoint(["red", "cup", "right"])


def test_a_non_finite_loss_stops_training():
    with pytest.raises(GroundlingError, match="loss is not finite"):
        Grounder.train(statements(20), config={"steps": 30, "learning_rate": 1e30})


def test_an_unsolved_task_gets_further_attempts_and_a_third_variable(caplog):
    with caplog.at_level(logging.INFO, "groundling"):
        info = Grounder.train(statements(20), config={"steps": 3, "semantics": "conjunctive"}).info
    assert {check.attempt for check in info.history} == {1, 2, 3}
    assert "Attempt 2, with 3 variables" in caplog.text


@pytest.mark.parametrize("model", ["nes", "nes-paper"])
@pytest.mark.parametrize(("variables", "slots"), [(1, 1), (3, 2), (4, 3)])
def test_variables_and_slots_are_options(model, variables, slots):
    config = {"steps": 3, "batch_size": 8, "variables": variables, "slots": slots}
    grounder = Grounder.train(statements(10), model=model, config=config)
    assert (grounder.info.variables, grounder.info.slots) == (variables, slots)
    word = grounder.verify(scene_of((0, 0), (1, 1)), "a cup").explanation.words[0]
    assert len(word.routing[0]) == variables + 1
    assert sum(word.routing[0].values()) == pytest.approx(1, abs=1e-5)


def test_true_sentences_alone_get_made_negatives(caplog):
    grounder = Grounder.train([row for row in statements(60) if row.label], config=BRIEF)
    assert "negatives were made" in caplog.text
    assert grounder.info.validation.chance < 0.7


def test_words_start_from_given_vectors(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("3 2\nCup 1 0\nbowl 0 1\nunused 1 1\n")
    config = {"steps": 1, "attempts": 1, "word_vectors": str(path)}
    grounder = Grounder.train(statements(10), model="nes-paper", config=config)
    table = grounder._predictor.network.embedding.table.weight
    assert table[1 + grounder.words.index("cup")].tolist() == pytest.approx([4, 0], abs=0.01)
    path.write_text("cup 1 0\nbowl 0 nan\n")
    with pytest.raises(GroundlingError, match=r"vectors\.txt, row 2"):
        Grounder.train(statements(10), config=config)


def test_validation_is_carved_by_group_or_else_by_scene():
    rows = list(statements(100))
    by_scene = for_training(rows, seed=0)
    sides = set(zip(scene_keys(by_scene), (row.split for row in by_scene), strict=True))
    assert set(Counter(key for key, _ in sides).values()) == {1}
    assert {split for _, split in sides} == {"train", "validation"}
    grouped = for_training([replace(row, group=i % 20) for i, row in enumerate(rows)], seed=0)
    held = {row.group for row in grouped if row.split == "validation"}
    assert len(held) == 2 and not held & {row.group for row in grouped if row.split == "train"}


@pytest.mark.parametrize(
    ("rows", "config", "message"),
    [
        ([], {}, "nothing to train on"),
        ([Example(scene_of((0, 0)), "a cup", label=True)], {}, "too few"),
        (
            [replace(row, label=False) for row in statements(5)],
            {},
            "every training sentence is false",
        ),
        ([*statements(5), Example(Scene(image="a.png"), "a", label=True)], {}, "example 31"),
        (list(statements(5)), {"step": 5}, "`step`: Extra inputs"),
        (list(statements(5)), {"slots": 3, "variables": 2}, "cannot be more"),
    ],
)
def test_what_cannot_be_trained_is_refused(rows, config, message):
    with pytest.raises(GroundlingError, match=message):
        Grounder.train(rows, config=config)
