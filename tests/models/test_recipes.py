"""What a model's own recipe can change about its training."""

import logging
from dataclasses import replace

import numpy as np
import pytest
import torch

from groundling import Grounder
from groundling.models import registry
from groundling.models.building import build_network
from groundling.models.config import Config
from groundling.models.nes.conjunctive.training.objective import NesObjective
from groundling.models.preparation import prepare_task
from groundling.models.recipe import Recipe
from groundling.progress import progress_bars
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective
from groundling.training.optimiser import ParameterGroup
from tests.small_world import statements

CPU = torch.device("cpu")


class RaiseEverything(Objective):
    def loss(self, network, batch):
        return Loss(-sum(one.sum() for one in network.model.parameters()), 7.0)


class OwnRecipe(Recipe):
    def prepare(self, network, task):
        super().prepare(network, task)
        for one in network.model.parameters():
            torch.nn.init.constant_(one, len(task.training_rows))

    def parameter_groups(self, network, schedule):
        _, fast, decayed, *_ = network.model.parameters()
        return [ParameterGroup([fast], rate_factor=3), ParameterGroup([decayed], weight_decay=0.1)]

    def objective(self, run, card):
        return RaiseEverything(run.task, run.open_text)


def test_a_recipe_sets_the_start_the_objective_and_each_groups_rate_and_decay(monkeypatch):
    monkeypatch.setattr(
        "groundling.models.train.recipe_of", lambda name: OwnRecipe(registry.model_class(name))
    )
    rows = [replace(row, split="train") for row in statements(5)]
    rows += [replace(row, split="validation") for row in statements(2, seed=1)]
    # The first step has a thirtieth of the learning rate, and Adam's first step has that length.
    config = {"steps": 1, "learning_rate": 30, "weight_decay": 0}
    grounder = Grounder.train(rows, model="lstm", config=config)
    plain, fast, decayed, *_ = (
        one.mean().item() for one in grounder._predictor.network.model.parameters()
    )
    assert (plain, fast, decayed) == pytest.approx((30 + 1, 30 + 3, 30 - 3 + 1), abs=0.01)
    assert grounder.info.history[0].training_loss == 7


def test_a_pass_with_one_scene_is_contrasted_with_another_training_scene():
    with progress_bars() as bars:
        task, card = prepare_task(list(statements(20)), "nes", 0, Config(), CPU, bars)
    network, run = build_network(card), Run(task, None, CPU, None, None, None)
    network.model.progress = 0.1
    true_rows = task.training_rows[task.supervision[task.training_rows].holds().numpy()]
    without, contrasted = (
        NesObjective(run, contrasts=on, corrections=None)(network, true_rows[:1])
        for on in (False, True)
    )
    assert contrasted.supervised == pytest.approx(without.supervised, abs=1e-5)
    # An untrained model scores both scenes alike.
    assert (contrasted.total - without.total).item() == pytest.approx(np.log(2), abs=0.3)


def test_a_single_training_scene_is_said_to_have_no_contrast(caplog):
    rows = list(statements(3))
    rows = [replace(row, split="train" if i < 6 else "validation") for i, row in enumerate(rows)]
    with caplog.at_level(logging.WARNING, "groundling"):
        Grounder.train(rows, config={"steps": 1, "attempts": 1})
    assert "`contrast` loss is left out" in caplog.text
