from dataclasses import replace
from itertools import permutations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import logsigmoid
from torch.testing import assert_close

from groundling.models.nes.conjunctive import fused, paper
from groundling.models.nes.conjunctive.assignments import bounded_max
from groundling.models.nes.conjunctive.semantics import arguments
from groundling.runtime.probabilities import RULED_OUT, logit_of
from tests.models.nes import direct
from tests.models.nes.batches import alone, random_batch, random_model

seeds = st.integers(0, 10_000)
lengths = st.lists(st.integers(1, 6), min_size=1, max_size=5)
shapes = st.sampled_from([(1, 1), (2, 1), (2, 2), (3, 2), (3, 3)])
any_counts = st.lists(st.integers(0, 5), min_size=1, max_size=3)
ample_counts = st.lists(st.integers(3, 5), min_size=1, max_size=3)
both_models = pytest.mark.parametrize("name", ["nes", "nes-paper"])


def assert_same_scores_and_gradients(model, batch, fast, slow):
    assert_close(fast, slow, atol=1e-6, rtol=1e-6)
    inputs = [batch.events, batch.word_vectors, *model.parameters()]
    weights = torch.arange(1.0, len(fast) + 1)
    gradients = [
        torch.autograd.grad((scores * weights).sum(), inputs, materialize_grads=True)
        for scores in (fast, slow)
    ]
    assert gradients[0][0].abs().sum() > 0
    assert_close(*gradients, atol=1e-6, rtol=1e-5)


def differentiable(batch):
    batch.events.requires_grad_()
    batch.word_vectors.requires_grad_()
    return batch


@given(seeds, shapes, ample_counts, lengths, st.booleans())
def test_the_fast_path_equals_the_papers_equations(seed, shape, counts, lengths, training):
    model = random_model("nes-paper", seed, *shape).train(training)
    batch = differentiable(random_batch(seed, counts, lengths))
    # Most hidden units start off, and in so small a model all might.
    model.from_word.bias.data.zero_()
    fast, slow = model(batch).sentence_logits, logit_of(direct.log_score(model, batch))
    assert_same_scores_and_gradients(model, batch, fast, slow)


def default_model_by_hand(model, batch):
    """The formula in docs/how-it-works.md, for one sentence, an assignment at a time."""
    lexicon, words, events = model.lexicon, batch.words[0], batch.events
    routes, count = model.router(batch.words, batch.word_mask), events.shape[1]
    regions = lexicon.features.of_regions(events)[0]
    pairs = lexicon.features.of_pairs(events)[0].view(count, count, lexicon.facet_count, -1)

    def logits(bound):
        weights, offset = lexicon._weights(words, len(bound)), lexicon.offset(words, len(bound))
        if len(bound) == 1:
            evidence = weights.flatten(1) @ regions[bound] + 4 * lexicon.threshold(words)[:, 0]
            return routes.polarity[0] * evidence + offset[:, 0]
        if len(bound) == 2:
            by_facet = (weights * pairs[bound]).sum(-1) * routes.facet_gates[0]
            return by_facet.sum(-1) + offset[:, 0]
        i, j, k = bound
        features = torch.cat([pairs[i, j], pairs[i, k], pairs[j, k]], dim=-1)
        return (weights * features).sum((1, 2)) + offset[:, 0]

    scores = []
    for assignment in permutations(range(count), model.variable_count):
        mixed, log_score = 1 - routes.weights[0][0].sum(-1), 0
        for weights, roles in zip(routes.weights, model.router.roles, strict=True):
            for weight, role in zip(weights[0].T, roles, strict=True):
                verdicts = logits(tuple(assignment[variable] for variable in role))
                if len(role) == 1:
                    mixed = mixed + weight * (verdicts.sigmoid() * (1 - 1e-6) + 1e-6)
                else:
                    log_score = log_score + (weight * logsigmoid(verdicts)).sum()
        scores.append((log_score + mixed.log().sum()).exp())
    scores = torch.stack(scores)
    return logit_of(((scores**3).sum() / (scores**2).sum()).log())


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (2, 2), (3, 2), (3, 3)])
def test_the_default_models_tables_equal_its_formula(shape):
    model = random_model("nes", 1, *shape).train()
    batch = differentiable(random_batch(2, [4, 3], [3, 5, 2]))
    slow = torch.stack([default_model_by_hand(model, alone(batch, row)) for row in range(3)])
    assert_same_scores_and_gradients(model, batch, model(batch).sentence_logits, slow)


@both_models
@given(seeds, shapes, any_counts, lengths, st.booleans())
def test_padding_and_batching_change_nothing(name, seed, shape, counts, lengths, training):
    model = random_model(name, seed, *shape).train(training)
    batch = random_batch(seed, counts, lengths)
    together = model(batch)
    assert together.sentence_logits.isfinite().all()
    for row in range(len(lengths)):
        single = model(alone(batch, row))
        count = counts[row % len(counts)]
        assert_close(single.sentence_logits[0], together.sentence_logits[row])
        assert_close(single.candidate_logits[0, :count], together.candidate_logits[row, :count])


@both_models
@given(seeds, shapes, st.permutations(range(4)), lengths)
def test_the_order_of_regions_changes_nothing(name, seed, shape, order, lengths):
    model = random_model(name, seed, *shape, saw_labels=True, saw_targets=False)
    batch = random_batch(seed, [4, 4], lengths)
    before, after = model(batch), model(replace(batch, events=batch.events[:, order]))
    assert_close(after.sentence_logits, before.sentence_logits)
    assert_close(after.candidate_logits, before.candidate_logits[:, order])
    assert_close(after.candidate_logits.amax(1), after.sentence_logits)


@both_models
@given(seeds, shapes, st.integers(1, 4))
def test_word_scores_multiply_to_the_assignments_score(name, seed, shape, count):
    model = random_model(name, seed, *shape)
    reading = model.read(random_batch(seed, [count], [4]))
    for assignment in (reading.log_scores[0] > RULED_OUT).nonzero().tolist()[:6]:
        assert len(set(assignment)) == len(assignment)
        total = reading.conjunctions.word_log_scores(0, tuple(assignment)).sum()
        length = 4 if name == "nes-paper" else 1
        assert_close(total / length, reading.log_scores[0][tuple(assignment)])


def test_the_papers_model_needs_a_region_for_each_variable_that_it_uses():
    model = random_model("nes-paper", 0)
    batch = random_batch(0, [1], [3])
    last_layer = model.route[-1]
    with torch.no_grad():
        last_layer.weight.zero_()
        model.output.bias.fill_(9)
        for slots, verdict in (([0, 2], True), ([1, 2], True), ([0, 1], False)):
            last_layer.bias.copy_(20 * torch.eye(3)[slots].flatten())
            assert arguments(model.routing(batch))[0, 0].tolist() == [
                s if s < 2 else -1 for s in slots
            ]
            assert bool(model(batch).sentence_logits > 0) is verdict


@given(st.lists(st.floats(-40, 0), min_size=1, max_size=8), st.floats(0.5, 4))
def test_the_bounded_max_is_equation_8_and_never_exceeds_the_max(log_scores, beta):
    values = torch.tensor(log_scores).double()
    expected = ((beta + 1) * values).logsumexp(0) - (beta * values).logsumexp(0)
    padded = torch.cat([values, torch.full((3,), RULED_OUT)])
    assert_close(bounded_max(padded, beta), expected, atol=1e-7, rtol=0)
    assert bounded_max(padded, beta) <= values.max() + 1e-12


def test_the_fused_layer_has_the_right_gradient_across_chunks(monkeypatch):
    monkeypatch.setattr(fused, "_ELEMENTS_IN_CACHE", 50)
    torch.manual_seed(0)
    shapes = [(5, 2, 4), (5, 3, 4), (4,)]
    left, right, weight = (torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes)
    expected = (left[:, :, None] + right[:, None]).relu() @ weight
    assert_close(fused.pairwise_relu_dot(left, right, weight), expected)
    assert torch.autograd.gradcheck(fused.pairwise_relu_dot, (left, right, weight))


def test_mixing_a_sentence_at_a_time_changes_nothing(monkeypatch):
    model = random_model("nes-paper", 0, 2, 2)
    batch = differentiable(random_batch(0, [3, 4], [2, 5, 3]))
    together = model(batch).sentence_logits
    monkeypatch.setattr(paper, "_MIXED_AT_ONCE", 1)
    assert_same_scores_and_gradients(model, batch, model(batch).sentence_logits, together)


@pytest.mark.parametrize("slots", [[0, 2], [2, 0], [0, 0]], ids=["first", "second", "both"])
def test_a_word_alone_gets_the_region_in_every_slot_that_it_fills(monkeypatch, slots):
    model, batch = random_model("nes-paper", 0, 2, 2).eval(), random_batch(0, [4], [1])
    routing = torch.eye(3).to(batch.events)[slots][None, None]
    monkeypatch.setattr(model, "routing", lambda _: routing)
    in_a_sentence = model.read(batch).conjunctions.log_scores[0, :, 0].exp()
    assert_close(model.word_scores(batch.words[0, 0], batch.events[0]), in_a_sentence)
