"""Corrections at work on a network that really reads one word unlike its peers.

"bigger" stands where "cup" or "jug" can, as in "bigger before bowl", and is first learned as a
comparison with the other thing.
"""

from copy import deepcopy
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from rich.progress import Progress

from groundling import Example, Grounder, Scene
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.models.nes.conjunctive.training.restarts import harms, restarted
from groundling.models.preparation import prepare_task
from groundling.models.registry import recipe_of
from groundling.runtime.processes import current_group
from groundling.training.checkpoints import Checkpoint
from groundling.training.loop import Run
from tests.models.nes.model_name import CONJUNCTIVE

KINDS = ["cup", "bowl", "plate", "jug"]
ANY_SIZES = [(one, other) for one in (0, 0.5, 1) for other in (0, 0.5, 1)]
AT_MOST_ONE_LARGE = [(0, 0), (0, 1), (1, 0)]
"""With these, "bigger" might as well mean "large"."""
CONFIG = {"steps": 200, "batch_size": 64, "learning_rate": 0.01, "variables": 2}
NO_LEARNING = {"steps": 1, "learning_rate": 1e-9}
CPU = torch.device("cpu")


def sentences(sizes):
    random = Random(0)
    for number in range(500):
        things = [
            {"kind": random.choice(KINDS), "size": size, "x": x}
            for size, x in zip(random.choice(sizes), (0.25, 0.75), strict=True)
        ]
        scene, split = Scene(objects=things), "train" if number % 5 else "validation"
        for _ in range(4):
            relation = random.choice(["before", "after"])
            one, other = things if relation == "before" else things[::-1]
            first = random.choice([*[one["kind"]] * 3, "bigger", "bigger", random.choice(KINDS)])
            second = random.choice([*[other["kind"]] * 4, random.choice(KINDS)])
            fits = one["size"] > other["size"] if first == "bigger" else one["kind"] == first
            label = fits and other["kind"] == second
            yield Example(scene, f"{first} {relation} {second}", label=label, split=split)


@pytest.fixture(scope="module")
def comparing():
    grounder = Grounder.train(
        sentences(ANY_SIZES), model=CONJUNCTIVE, config=CONFIG | {"attempts": 1}
    )
    assert grounder.info.validation.accuracy > 0.995 and places_of_bigger(grounder) == 2
    return grounder


def places_of_bigger(grounder):
    scene = next(sentences(ANY_SIZES)).scene
    return len(grounder.verify(scene, "bigger before cup").explanation.words[0].arguments)


def run_on(grounder, rows):
    config, bars = grounder.info.config, Progress(disable=True)
    task, _ = prepare_task(list(rows), CONJUNCTIVE, 0, config, CPU, bars)
    checkpoint = Checkpoint(None, "", current_group())
    return Run(task, None, CPU, np.random.default_rng(0), checkpoint, bars)


def corrected(grounder, rows, **schedule):
    """The model that the recipe keeps, its attempt, and the correction's validation accuracy."""
    recipe, run = recipe_of(CONJUNCTIVE), run_on(grounder, rows)

    def card(**changes):
        return grounder.info.updated(config=grounder.info.config.updated(**changes))

    torch.manual_seed(1)  # With the seed of training, the word could get its first vector back.
    unchanged = recipe.attempt(run, card(**NO_LEARNING), deepcopy(grounder._predictor.network))
    kept = recipe._with_corrections(run, replace(unchanged, card=card(attempts=2, **schedule)))
    _, correction = run.fits
    accuracy = correction.best.validation_accuracy
    return Grounder(kept.card, kept.network), kept.fit.best.attempt, accuracy


def test_the_word_is_found_among_its_peers(comparing):
    found = Corrections.of(
        comparing._predictor.network, run_on(comparing, sentences(ANY_SIZES)).task
    )
    assert [comparing.words[row - 1] for row in found.misread] == ["bigger"]
    assert {comparing.words[row - 1] for row in found.one_place} == {"bigger", *KINDS}


def test_it_is_relearned_as_a_plain_word_if_the_data_allow(comparing):
    grounder, attempt, accuracy = corrected(comparing, sentences(AT_MOST_ONE_LARGE), steps=100)
    assert attempt == 2 and accuracy > 0.995 and places_of_bigger(grounder) == 1


def test_a_correction_that_validation_refutes_is_dropped(comparing):
    grounder, attempt, accuracy = corrected(comparing, sentences(ANY_SIZES), **NO_LEARNING)
    assert attempt == 1 and accuracy < 0.995 and places_of_bigger(grounder) == 2


def test_a_correction_that_harms_a_rare_word_is_dropped_though_validation_is_solved(comparing):
    rows = list(sentences(ANY_SIZES))
    with_it = [row for row in rows if "bigger" in row.text]
    rare = [*[row for row in with_it if row.label][:5], *[r for r in with_it if not r.label][:5]]
    held_out = rare + 2 * [row for row in rows if row not in with_it][:1100]
    rows = [replace(row, split="train") for row in rows[:200]]
    rows += [replace(row, split="validation") for row in held_out]
    _, attempt, accuracy = corrected(comparing, rows, **NO_LEARNING)
    assert attempt == 1 and accuracy > 0.995


def test_the_comparison_is_charged_for_while_a_correction_trains(comparing):
    network, run = deepcopy(comparing._predictor.network), run_on(comparing, sentences(ANY_SIZES))
    found, recipe = Corrections.of(network, run.task), recipe_of(CONJUNCTIVE)
    torch.manual_seed(0)
    usual, correcting = (
        recipe.objective(run, comparing.info, corrections)(network, run.task.training_rows[:64])
        for corrections in (None, found)
    )
    assert correcting.supervised == usual.supervised and correcting.total > usual.total + 0.01


def test_forgetting_the_word_harms_it_and_leaves_the_others(comparing):
    network, task = comparing._predictor.network, run_on(comparing, sentences(ANY_SIZES)).task
    row = comparing.words.index("bigger") + 1
    torch.manual_seed(1)
    forgetful = restarted(comparing.info, network, [row], keep_router=True).eval()
    assert harms(forgetful, network, [row], task) and not harms(network, forgetful, [row], task)
    after = Grounder(comparing.info, forgetful)
    others = [one for one in sentences(ANY_SIZES) if "bigger" not in one.text][:50]
    assert [*after.predict(others)] == [*comparing.predict(others)]


def test_training_tries_a_correction_and_a_true_comparison_survives_it(caplog):
    with caplog.at_level("INFO", "groundling"):
        config = CONFIG | {"attempts": 2}
        grounder = Grounder.train(sentences(ANY_SIZES), model=CONJUNCTIVE, config=config)
    assert "in the same place: bigger\n" in caplog.text and grounder.info.history[-1].attempt == 2
    assert grounder.info.validation.accuracy > 0.995 and places_of_bigger(grounder) == 2


def test_a_few_wrong_validation_rows_do_not_prevent_a_correction(comparing):
    rows = list(sentences(AT_MOST_ONE_LARGE))
    rows[::300] = [replace(row, label=not row.label) for row in rows[::300]]
    recipe, run = recipe_of(CONJUNCTIVE), run_on(comparing, rows)
    card = comparing.info.updated(config=comparing.info.config.updated(**NO_LEARNING))
    torch.manual_seed(1)
    first = recipe.attempt(run, card, deepcopy(comparing._predictor.network))
    assert 0.97 < first.fit.best.validation_accuracy < 0.995
    first = replace(first, card=card.updated(config=card.config.updated(**CONFIG, attempts=2)))
    kept = recipe._improved(run, [first, first])
    assert places_of_bigger(Grounder(kept.card, kept.network)) == 1
