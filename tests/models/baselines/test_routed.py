from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from groundling import GroundlingError
from groundling.models.baselines.routed import TrueNes
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.settings import Settings
from tests.models.baselines.random_models import random_batch, random_model
from tests.models.nes.batches import SIZES


def with_routing(*routing):
    return replace(random_batch([3], [len(routing)]), annotations={"routing": [list(routing)]})


@pytest.mark.parametrize("name", ["nes-true", "nes-paper-true"])
def test_the_true_routing_is_the_one_used(name):
    model = random_model(name)
    with torch.no_grad():
        reading = model.read(with_routing([1], [], [1, 0], [0]))
    background = 2
    expected = torch.tensor([[1, background], [background] * 2, [1, 0], [0, background]])
    assert_close(reading.conjunctions.routing()[0], torch.eye(3).double()[expected])


def test_the_ablation_restricts_attribute_words_only():
    model, batch = random_model("nes-paper-restricted"), random_batch([3], [4])
    free, restricted = PaperNes.routing(model, batch)[0], model.routing(batch)[0]
    assert_close(restricted[1::2], free[1::2])
    grounded = free[::2, 0, :2]
    assert_close(restricted[::2, 0, :2], grounded / grounded.sum(-1, keepdim=True))
    assert (restricted[::2, 0, 2] == 0).all()
    assert restricted[::2, 1].tolist() == [[0, 0, 1]] * 2


def test_a_restricted_word_cannot_be_negated_or_relate():
    model, batch = random_model("nes-restricted"), random_batch([3], [4])
    free, restricted = Nes.routes(model, batch), model.routes(batch)
    assert restricted.polarity[0, ::2].tolist() == [1, 1]
    assert restricted.weights[0][0, ::2].sum(-1).tolist() == pytest.approx([1, 1], abs=1e-12)
    assert not restricted.weights[1][0, ::2].any()
    assert_close(restricted.polarity[0, 1::2], free.polarity[0, 1::2])
    assert_close(restricted.weights[1][0, 1::2], free.weights[1][0, 1::2])


def test_three_variables_are_routed_if_the_model_has_them():
    batch = with_routing([2], [0, 1, 2])
    with pytest.raises(GroundlingError, match="`variables` of at least 3"):
        random_model("nes-true")(batch)
    model = TrueNes(SIZES, Settings(variables=3, slots=3)).double()
    one_place, _, three_places = model.routes(batch).weights
    assert one_place[0].tolist() == [[0, 0, 1], [0, 0, 0]]
    assert three_places[0].tolist() == [[0], [1]]
    with pytest.raises(GroundlingError, match="out of order"):
        model(with_routing([1, 0, 2]))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("nes-true", "0 1", "for each of the 2 words"),
        ("nes-true", [[0]], "has 1 entries"),
        ("nes-true", [0, 1], "has 0 for word 0"),
        ("nes-paper-true", [[0], [1, 1]], "different variables"),
        ("nes-paper-true", [[0], [-1]], "counted from 0"),
        ("nes-restricted", 1, "the words' indices"),
        ("nes-paper-restricted", [2], "from 0 to 1"),
    ],
)
def test_a_bad_annotation_is_explained(name, value, cause):
    model = random_model(name)
    with pytest.raises(GroundlingError, match=cause):
        model.check_annotation(model.needs[0], value, 2)
