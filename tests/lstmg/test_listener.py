"""The grounding task's encoding and scoring."""

import numpy as np
import pytest

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.lstmg.config import configure
from groundling.lstmg.listener import Listener
from groundling.lstmg.trainers import learning_rate
from groundling.lstmg.training.scores import compare, score
from groundling.worlds.microworld.phonemes import ARPABET
from groundling.worlds.microworld.reading import read_trials
from groundling.worlds.microworld.sampling import sample
from groundling.worlds.microworld.scenes import scene_from_text
from groundling.worlds.microworld.world import World

WORLD = World()
INTENTION = ["(small 1+2)", "(pyramid 1+2)", "(on 1+2 4)", "(blue 4)", "(block 4)"]
FIGURE_2 = Example(
    scene_from_text(
        "small red pyramid, small green pyramid, medium red cylinder, large blue block"
    ),
    "The small pyramids are on the blue block",
    annotations={"order": [1, 4, 3, 2], "intention": INTENTION},
)


@pytest.fixture
def listener():
    return Listener.untrained(WORLD, configure(), seed=0)


def active(rows, names):
    return [" ".join(name for name, on in zip(names, row, strict=True) if on > 0) for row in rows]


def test_figure_2_becomes_its_three_streams(listener):
    steps = listener.encode(read_trials([FIGURE_2], WORLD))
    names, features = WORLD.language.predicates, WORLD.language.features
    assert active(steps.inputs[:4, :13], [*names[:9], *"1234"]) == [
        "small red pyramid 1",
        "large blue block 4",
        "medium red cylinder 3",
        "small green pyramid 2",
    ]
    speech = "DH AH S M AO L P IH R AH M IH D Z AA R AA N DH AH B L UW B L AA K"
    heard = [" ".join(sorted(ARPABET[symbol])) for symbol in speech.split()]
    assert active(steps.inputs[4:-6, 13:], features) == heard
    assert active(steps.targets[steps.has_target], [*names, *"1234", "1'", "2'", "3'", "4'"]) == [
        *("small 1 2", "pyramid 1 2", "on 1 2 4'", "blue 4", "block 4", "")
    ]
    assert not steps.inputs[-6:].any() and steps.has_target[-6:].all()


@pytest.mark.parametrize("max_objects", [4, 5, 6])
def test_the_default_network_has_about_the_papers_weights(max_objects):
    network = Listener.untrained(World(max_objects=max_objects), configure(), seed=0).network
    assert 57_000 < network.weight_count < 63_000
    assert network.masks["integration.forward"].mean() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize(
    ("step", "unit", "value", "predicates_right", "phrases_right"),
    [
        (0, 0, 0.5, False, [True, True]),
        (0, 0, np.nan, False, [True, True]),
        (5, 3, 0.6, False, [True, True]),  # The stream does not end.
        (1, 14, 0.6, True, [False, True]),
        (2, 19, 0.4, True, [True, False]),
        (4, 15, np.nan, True, [True, False]),
    ],
)
def test_one_wrong_unit_fails_the_trial(
    listener, step, unit, value, predicates_right, phrases_right
):
    trials = read_trials([FIGURE_2], WORLD)
    steps = listener.encode(trials)
    targets = steps.targets[steps.has_target]
    outputs = 0.45 + 0.1 * targets
    assert compare(outputs, targets, trials).correct.all()
    outputs[step, unit] = value
    scores = compare(outputs, targets, trials)
    assert not scores.correct[0]
    assert scores.predicates_right[0] == predicates_right
    assert scores.phrase_right.tolist() == phrases_right
    assert scores.phrase_referents.tolist() == [2, 1]
    assert scores.phrase_objects.tolist() == [4, 4]


def test_answers_do_not_depend_on_the_targets(listener):
    steps = listener.encode(sample(WORLD, "test", 20))
    flipped = steps._replace(targets=1 - steps.targets)
    np.testing.assert_array_equal(listener.respond(steps), listener.respond(flipped))
    assert not score(listener, sample(WORLD, "test", 20)).correct.any()


def test_the_learning_rate_warms_down():
    config = configure({"trials": 100, "learning_rate": 0.2, "warm_down": 0.5})
    assert [learning_rate(config, trial) for trial in (0, 50, 75)] == pytest.approx([0.2, 0.2, 0.1])
    assert learning_rate(configure({"learning_rate": 0.2, "warm_down": 0}), 2_999_999) == 0.2


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"trails": 5}, "trails"),
        ({"visual": {"cells": 0}}, "visual.cells"),
        ({"trainer": 1}, "trainer"),
    ],
)
def test_a_bad_setting_is_named(settings, name):
    with pytest.raises(GroundlingError, match=f"`{name}`"):
        configure(settings)
