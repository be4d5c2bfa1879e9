"""`linear` is the regression that it claims to be."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from groundling import Example, Grounder, Scene
from groundling.models.baselines.linear import Linear
from groundling.runtime.interface import Sizes
from groundling.runtime.probabilities import UNCALIBRATED
from tests.models.nes.batches import SIZES, SPELLINGS, random_batch


def test_choices_are_a_softmax_over_sums_of_word_and_feature_pairs():
    weights = torch.randn(SPELLINGS, SIZES.event + 1, generator=torch.manual_seed(0)).double() / 4
    batch = replace(random_batch(0, [4, 2], [3, 5]), word_vectors=weights)
    output = Linear(Sizes(SIZES.event + 1, SIZES.facets), choices_only=True).eval()(batch)
    chances = UNCALIBRATED.of_choice(output.candidate_logits, batch.candidate_mask).exp()
    for row, (regions, length) in enumerate([(4, 3), (2, 5)]):
        words, things = batch.word_index[row, :length], batch.events[row, :regions]
        scores = [sum(float(weights[word, :-1] @ thing) for word in words) for thing in things]
        expected = np.exp(scores) / np.exp(scores).sum()
        assert chances[row, :regions].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_holder_is_chosen_by_what_it_holds():
    def row(target, word, other):
        held = [{"kind": word if tray == target else other} for tray in range(2)]
        scene = Scene(objects=[{"kind": "tray"}] * 2 + held, parents=[None, None, 0, 1])
        return Example(scene, word, target=target)

    rows = [row(target, *words) for target in range(2) for words in ("ab", "ba")]
    checked = [replace(one, split="validation") for one in rows]
    grounder = Grounder.train(rows + checked, model="linear", config={"steps": 30})
    assert grounder.evaluate(rows).accuracy == 1
