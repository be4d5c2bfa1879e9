"""Which attempts the logic makes, and which one it keeps."""

import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from groundling import Grounder
from groundling.models.nes.logic.training import attempts, objective, recipe
from groundling.training.task import Task
from tests.models.nes.logic.test_learning import rows


@pytest.fixture
def train_scoring(monkeypatch):
    """Trains with attempts of one step, which are given these validation accuracies in turn."""
    made, attempt = [], attempts.Attempts._train
    monkeypatch.setattr(attempts, "false_properties", lambda *_: [])
    monkeypatch.setattr(recipe, "_FOOTHOLD_STEPS", 2)

    def train(accuracies, steps=1500):
        def scripted(self, network, schedule):
            start = {name: one.clone() for name, one in network.state_dict().items()}
            real = attempt(self, network, replace(schedule, steps=1))
            accuracy = accuracies[len(made)]
            made.append(SimpleNamespace(start=start, end=network.state_dict()))
            scores = {"validation_accuracy": accuracy, "validation_loss": 1 - accuracy}
            self.run.fits[-1] = replace(real.fit, best=real.fit.best.model_copy(update=scores))
            return replace(real, fit=self.run.fits[-1])

        monkeypatch.setattr(attempts.Attempts, "_train", scripted)
        monkeypatch.setattr(recipe, "_FEWEST_STEPS", steps)
        weights = Grounder.train(rows(60))._predictor.network.state_dict()
        assert len(made) == len(accuracies)
        return next(n for n, one in enumerate(made, 1) if are_same(one.end, weights, "router"))

    train.made = made
    return train


def are_same(weights, others, part):
    names = [name for name in weights if part in name]
    assert names
    return all(torch.equal(weights[name], others[name]) for name in names)


@pytest.mark.parametrize(
    ("accuracies", "lifted"),
    [
        ([1.0, 1.0], []),
        ([0.95, 0.98, 1.0], []),
        ([0.5, 1.0, 1.0], [2]),
        ([0.95, 0.96, 1.0, 1.0], [3]),
        ([0.5, 0.6, 0.7, 0.7], [2]),
    ],
)
def test_a_stuck_attempt_is_followed_by_one_from_the_other_start(
    monkeypatch, train_scoring, accuracies, lifted
):
    lifts = []
    monkeypatch.setattr(attempts, "lift", lambda *_: lifts.append(len(train_scoring.made) + 1))
    train_scoring(accuracies)
    assert lifts == lifted


@pytest.mark.parametrize(("settled", "kept"), [(1.0, 2), (0.999, 2), (0.99, 1)])
def test_settling_is_kept_unless_validation_objects(train_scoring, settled, kept):
    assert train_scoring([1.0, settled]) == kept
    first, second = train_scoring.made
    assert are_same(first.end, second.start, "router")


def test_peoples_text_is_neither_tried_again_nor_settled(monkeypatch, train_scoring):
    monkeypatch.setattr(Task, "has_peoples_text", True)
    assert train_scoring([0.8], steps=1000) == 1


def test_an_unsolved_attempt_goes_on_without_its_false_properties(monkeypatch, caplog):
    seen, loss = [], objective.LogicObjective.loss

    def watched(self, network, batch):
        seen.append(network.model.progress)
        return loss(self, network, batch)

    monkeypatch.setattr(objective.LogicObjective, "loss", watched)
    monkeypatch.setattr(recipe, "_EPOCHS", 0)
    monkeypatch.setattr(recipe, "_FEWEST_STEPS", 4)
    monkeypatch.setattr(attempts, "false_properties", lambda *_: [1])
    monkeypatch.setattr(attempts, "_STUCK", 0)
    with caplog.at_level(logging.INFO, "groundling"):
        Grounder.train(rows(60))
    assert seen == pytest.approx([0.25, 0.5, 0.75, 1, 0.7, 0.8, 0.9, 1])
    assert "Often wrong when read as a property: bem" in caplog.text
