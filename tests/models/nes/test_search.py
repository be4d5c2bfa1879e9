from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from groundling.errors import GroundlingError
from groundling.models.nes.conjunctive import pruning, search
from groundling.models.nes.conjunctive.search import Factor, best_assignments
from groundling.models.nes.settings import Thresholds
from groundling.runtime.probabilities import RULED_OUT
from tests.models.nes.batches import SIZES, alone, random_batch, random_model

seeds = st.integers(0, 10_000)
both_models = pytest.mark.parametrize("name", ["nes", "nes-paper"])


def total(factors, assignment):
    return sum(table[tuple(assignment[v] for v in variables)] for _, variables, table in factors)


@settings(max_examples=150)
@given(seeds, st.integers(1, 5), st.integers(0, 2), st.integers(0, 7), st.booleans())
def test_search_equals_enumeration_on_any_factor_graph(seed, variables, spare, count, ties):
    random, regions = np.random.default_rng(seed), variables + spare
    # All the variables want the same regions, so that being distinct matters.
    factors = [Factor(0, (v,), -3.0 * np.arange(regions)) for v in range(variables) if count % 2]
    for word in range(count):
        scope = random.permutation(variables)[: random.integers(1, 4)].tolist()
        table = -random.exponential(2, [regions] * len(scope))
        factors.append(Factor(word, tuple(scope), table.round() if ties else table))
    subject = int(random.integers(variables))
    expected = np.full(regions, -np.inf)
    for one in permutations(range(regions), variables):
        expected[one[subject]] = max(expected[one[subject]], total(factors, one))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_BRANCHES_AT_ONCE", 3)
        scores, assignments = best_assignments(factors, subject, variables, regions)
    np.testing.assert_allclose(scores, expected, atol=1e-9)
    for region, one in enumerate(assignments.tolist()):
        assert one[subject] == region
        assert len(set(one)) == variables
        assert total(factors, one) == pytest.approx(expected[region])


def with_discrete_routing(model):
    head = model.router.head if hasattr(model, "router") else model.route[-1]
    with torch.no_grad():
        head.weight.mul_(1e6)
    return model


@both_models
@given(seeds, st.sampled_from([(3, 1), (3, 2), (3, 3), (4, 2), (4, 3)]), st.booleans())
def test_models_search_to_what_they_enumerate_on_discrete_routings(name, seed, shape, labels):
    model = with_discrete_routing(random_model(name, seed, *shape, saw_labels=labels))
    batch = random_batch(seed, [6, 4], [5, 2, 4])
    searched, enumerated = model.search(batch), model.enumerate(batch)
    assert_close(searched.output.sentence_logits, enumerated.output.sentence_logits)
    assert_close(searched.output.candidate_logits, enumerated.output.candidate_logits)
    for region in range(6):
        assignment = searched.assignment(0, region)
        assert_close(searched.log_scores[0, region], enumerated.log_scores[0][assignment])
        by_word = (r.conjunctions.word_log_scores(0, assignment) for r in (searched, enumerated))
        assert_close(*by_word)


@both_models
def test_weights_that_matter_stay_soft(name):
    model = random_model(name, 3, 3, 3, thresholds=Thresholds(negligible_routing=0))
    batch = random_batch(3, [5], [4, 3])
    searched, enumerated = model.search(batch), model.enumerate(batch)
    assert_close(searched.output.candidate_logits, enumerated.output.candidate_logits)


@both_models
def test_crowded_scenes_are_searched_and_training_enumerates(name):
    model = with_discrete_routing(random_model(name, 0, 4, 2))
    assert model.read(random_batch(0, [120], [6])).log_scores.shape == (1, 120)
    assert model.read(random_batch(0, [5], [6])).log_scores.shape == (1, 5, 5, 5, 5)
    assert model.train().read(random_batch(0, [11], [2])).searched is None


def test_a_word_that_reads_too_many_regions_at_once_is_refused(monkeypatch):
    monkeypatch.setattr(pruning, "MAX_WORD_SCORES", 1000)
    with pytest.raises(GroundlingError, match="read 4 of 12 regions"):
        random_model("nes-paper", 0, 4, 2).read(random_batch(0, [12], [3]))


@both_models
def test_a_repeated_sentence_is_routed_once(name):
    model, batch = random_model(name, 0), random_batch(0, [3, 4], [4, 4, 4, 2])
    batch = replace(batch, word_index=batch.word_index[[0, 1, 0, 0]])
    routed = []
    context = model.router.context if name == "nes" else model.context
    context.register_forward_hook(lambda _, inputs, __: routed.append(len(inputs[0])))
    together = model(batch).sentence_logits
    assert routed == [3]
    assert_close(together, torch.cat([model(alone(batch, i)).sentence_logits for i in range(4)]))


@pytest.mark.parametrize("variables", [2, 3])
def test_later_variables_bind_other_regions_or_the_subjects_own_cells(variables):
    model = random_model("nes", 0, variables, 2, saw_labels=True)
    batch = random_batch(0, [3, 2, 0], [4, 4, 4])
    batch = replace(batch, cells=torch.randn(3, 3, 4, SIZES.event).double())
    reading = model.read(batch)
    for row, count in enumerate([3, 2, 0]):
        expected = {
            (subject, *others)
            for subject in range(count)
            for others in permutations(
                {*range(count), *range(3 + 4 * subject, 7 + 4 * subject)} - {subject}, variables - 1
            )
        }
        assert set(map(tuple, (reading.log_scores[row] > RULED_OUT).nonzero().tolist())) == expected
    assert reading.output.candidate_logits.shape == (3, 3)
    assert reading.output.sentence_logits[2] < -100
