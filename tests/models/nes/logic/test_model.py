"""The model with random weights, so that its readings use many kinds of move."""

from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from groundling.models.nes.logic.lexicon import meaning_sizes
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.moves import HOLDING_MOVES, Move
from groundling.models.nes.logic.router import Router
from groundling.models.nes.settings import Thresholds
from groundling.runtime.interface import Facet, ModelInput, Sizes

FACETS = (Facet("position", 2), Facet("look", 3))
NUMERALS, ANSWER_WORDS, SPELLINGS = 5, 2, 12
SIZES = Sizes(8 + sum(meaning_sizes(FACETS, NUMERALS)), FACETS, ANSWER_WORDS)


def shaken(module, by):
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(by * torch.randn_like(parameter))
    return module.double().eval().requires_grad_(False)


@pytest.fixture(scope="module")
def case():
    """A model, and rows of words, events and parents."""
    torch.manual_seed(0)
    model = LogicNes(SIZES, NUMERALS, Thresholds(), holders=True)
    shaken(model.router, 0.25)
    model.router.prior.fill_(1 / len(Move))[Move.NONE] = 0
    model.router.stop.weight.zero_()
    model.router.stop.bias.fill_(-0.5)
    vectors = 0.08 * torch.randn(SPELLINGS + ANSWER_WORDS, SIZES.word).double()
    vectors[:, :8] *= 20
    rows = []
    for length, regions in product((1, 3, 6, 9), (1, 2, 4, 7, 7, 7)):
        parents = torch.randint(-1, 2, (regions,)).masked_fill(torch.arange(regions) < 2, -1)
        events = torch.randn(regions, SIZES.event).double()
        rows.append((torch.randint(SPELLINGS, (length,)), events, parents))
    return shaken(model, 0), vectors, rows


def batch_of(vectors, rows):
    def padded(parts, value):
        return pad_sequence(list(parts), batch_first=True, padding_value=value)

    words, events, parents = zip(*rows, strict=True)
    return ModelInput(
        word_vectors=vectors[:SPELLINGS],
        word_index=padded(words, 3),
        word_mask=padded(words, -1) >= 0,
        events=padded(events, 0.7),
        region_mask=padded(parents, -2) > -2,
        scene_index=torch.arange(len(rows)),
        parents=padded(parents, -1),
        answer_vectors=vectors[SPELLINGS:],
    )


def chances(output, row, regions):
    return {
        "truth": output.sentence_logits[row].sigmoid(),
        "fits": output.candidate_logits[row, :regions].sigmoid(),
        "answers": output.answer_logits[row, : ANSWER_WORDS + regions + 1].exp(),
        "kinds": output.kind_logits[row],
    }


def test_a_row_is_answered_alike_alone_and_padded_among_others(case):
    model, vectors, rows = case
    batch = batch_of(vectors, rows)
    assert len(np.unique(model.router.draw(model.hear(batch).gaps))) > 4
    together = model(batch)
    for number, row in enumerate(rows):
        alone, regions = model(batch_of(vectors, [row])), len(row[1])
        expected = chances(alone, 0, regions)
        torch.testing.assert_close(chances(together, number, regions), expected, atol=1e-4, rtol=0)


def test_the_order_of_regions_plays_no_part(case):
    model, vectors, rows = case
    turned = [
        (words, events.flip(0), torch.where(parents < 0, -1, len(parents) - 1 - parents).flip(0))
        for words, events, parents in rows
    ]
    before, after = (model(batch_of(vectors, some)) for some in (rows, turned))
    for number, (_, events, _) in enumerate(rows):
        expected, found = (chances(output, number, len(events)) for output in (before, after))
        found["fits"] = found["fits"].flip(0)
        if (expected["fits"] == expected["fits"].max()).sum() > 1:
            # Of several things that fit equally well, a question is about the first.
            found["answers"][:ANSWER_WORDS] = expected["answers"][:ANSWER_WORDS]
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def tiny_router(holders):
    """With its view of a one-word sentence, padded beside a two-word one."""
    torch.manual_seed(1)
    router = shaken(Router(4, 1, 0, 1, holders=holders), 0.08)
    mask = torch.tensor([[True, False], [True, True]])
    return router, router(torch.randn(2, 2, 4).double(), mask, mask & False)[1]


EVERY_READING = np.tile([*product(range(len(Move)), repeat=3)], (2, 1, 1))


@pytest.mark.parametrize("holders", [False, True])
def test_the_probabilities_of_all_readings_sum_to_one(holders):
    router, gaps = tiny_router(holders)
    shares = router.log_probabilities(gaps, EVERY_READING).exp().numpy()
    assert shares.sum(1) == pytest.approx([1, 1])
    assert shares[0, EVERY_READING[0, :, 2] > 0].sum() == 0
    assert (shares[np.isin(EVERY_READING, HOLDING_MOVES).any(-1)].sum() > 0) == holders


def test_readings_are_drawn_as_often_as_their_probabilities_say():
    router, gaps = tiny_router(holders=True)
    count, expected = 20_000, router.log_probabilities(gaps, EVERY_READING).exp().numpy()
    for drawn, shares in zip(router.draw(gaps, count), expected, strict=True):
        seen = np.bincount(np.ravel_multi_index(drawn.T, [len(Move)] * 3), minlength=len(shares))
        assert (abs(seen - count * shares) < 5 * np.sqrt(count * shares) + 3).all()
