"""The clock here is made up: each step takes a second, and nothing else takes any time."""

import logging

import pytest

from groundling import Grounder, GroundlingError
from groundling.training import clock, loop
from groundling.training.optimiser import Optimiser
from tests.small_world import statements

ROWS = list(statements(12))
CONFIG = {"batch_size": 8}


@pytest.fixture
def positions(monkeypatch):
    taken, step = [], Optimiser.step

    def counted(self, number):
        taken.append(number)
        step(self, number)

    monkeypatch.setattr(Optimiser, "step", counted)
    for module in (clock, loop):
        monkeypatch.setattr(module, "monotonic", lambda: len(taken))
    return taken


@pytest.mark.parametrize("model", ["nes", "poe"])
def test_a_short_budget_is_used_and_the_schedule_still_ends(positions, model, caplog, monkeypatch):
    monkeypatch.setattr(loop, "_PATIENCE", 99)
    grounder = Grounder.train(ROWS, model=model, config=CONFIG | {"steps": 5000}, minutes=0.5)
    assert 27 <= len(positions) <= 31
    assert positions[-1] == 5000 and positions == sorted(positions)
    last = grounder.info.history[-1]
    assert (last.attempt, last.step) == (1, len(positions))
    assert f"allowed {len(positions)} of this attempt's 5,000 steps" in caplog.text


def test_an_ample_budget_changes_nothing_and_the_time_is_foretold(positions, caplog):
    caplog.set_level(logging.INFO, "groundling")
    config = CONFIG | {"steps": 26, "attempts": 1}
    free, limited = (Grounder.train(ROWS, config=config, minutes=one) for one in (None, 5))
    assert free.info == limited.info
    assert caplog.text.count("This attempt should take about 20 seconds") == 2
    assert "0:19 left" in caplog.text


def test_a_spent_budget_still_gives_a_model(positions):
    assert Grounder.train(ROWS, config=CONFIG, minutes=1e-9).info.validation is not None
    assert len(positions) <= 2


@pytest.mark.parametrize("minutes", [0, -1, float("nan"), float("inf"), "5"])
def test_a_budget_is_a_positive_number(minutes):
    with pytest.raises(GroundlingError, match="`minutes` must be a number above 0"):
        Grounder.train(ROWS, minutes=minutes)
