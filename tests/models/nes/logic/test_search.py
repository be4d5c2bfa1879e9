"""How training finds the readings of sentences that are too long to share a pattern."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.moves import HOLDING_MOVES, Move
from groundling.models.nes.logic.router import move_prior
from groundling.models.nes.logic.training import search
from groundling.models.nes.logic.training.edits import Gains
from groundling.models.nes.logic.training.holders import held_word_costs
from groundling.models.nes.logic.training.proposals import (
    chained,
    with_closes,
    with_holding,
    with_shares,
    with_three_places,
)

TABLE_SIZE, SENTENCES, EDITS = 9, 12, 7
NOUN, THAN, THE, OF = 1, 2, 3, 4


def edited(gains, words, random):
    words = np.tile(words, (SENTENCES, 1))
    readings = np.zeros((SENTENCES, words.shape[1] + 1), np.int64)
    shares = np.tile(move_prior(holders=False).double().numpy(), (SENTENCES, 1))
    lengths = (words > 0).sum(1)
    return gains.edit(readings, words, words == NOUN, lengths, shares, EDITS, random)


def taught(worth, steps=60):
    """`worth` gives the gain of [sentence, edit] readings in each of some sentences."""
    gains, random = Gains(TABLE_SIZE), np.random.default_rng(0)
    for _ in range(steps):
        for words, gain in worth.items():
            edits = edited(gains, words, random)
            luck = 0.3 * random.normal(size=edits.proof.shape) - 0.1
            gains.record(edits, torch.tensor(gain(edits.readings) + luck), torch.ones(luck.shape))
        gains.update()
    return gains


def compares_at(gap):
    return lambda readings: readings[..., gap] == Move.COMPARE


def test_an_edit_that_paid_before_a_word_is_tried_in_other_sentences_that_have_it():
    gains = taught({(NOUN, THAN, THE, NOUN): lambda readings: 0.5 * compares_at(1)(readings)})
    edits = edited(gains, (THE, NOUN, OF, NOUN, OF, THAN, NOUN), np.random.default_rng(1))
    right = compares_at(5)(edits.readings)
    assert right.any(1).mean() > 0.9
    assert edits.proof[right].min() == 1 and edits.proof[~right].mean() < 0.05


def test_the_word_before_tells_two_uses_of_a_word_apart():
    pays, harms = (NOUN, OF, THAN, NOUN), (NOUN, THE, THAN, NOUN)
    gains = taught(
        {
            pays: lambda readings: 0.5 * compares_at(2)(readings),
            harms: lambda readings: -2.0 * compares_at(2)(readings),
        }
    )
    for words, proof in ((pays, 1), (harms, 0)):
        each = [edited(gains, words, np.random.default_rng(seed)) for seed in range(5)]
        assert {p for one in each for p in one.proof[compares_at(2)(one.readings)]} == {proof}


def test_the_words_ahead_tell_two_uses_of_a_word_apart():
    pays, harms = (NOUN, THAN, THE, OF, NOUN), (NOUN, THAN, THE, NOUN)
    gains = taught(
        {
            pays: lambda readings: 0.5 * compares_at(1)(readings),
            harms: lambda readings: -2.0 * compares_at(1)(readings),
        }
    )
    edits = edited(gains, pays, np.random.default_rng(0))
    assert edits.proof[compares_at(1)(edits.readings)].max() == 1


def test_only_a_comparison_of_counts_is_tried_with_each_side():
    edits = edited(Gains(TABLE_SIZE), (NOUN, THAN, NOUN), np.random.default_rng(0))
    compares = (edits.readings == Move.COMPARE).any(-1)
    assert set(edits.sides[compares]) == {-1, 0, 1, 2} and set(edits.sides[~compares]) == {-1}


def test_edits_stay_within_the_sentence_and_the_moves_allowed():
    readings = edited(Gains(TABLE_SIZE), (THE, NOUN, 0, 0), np.random.default_rng(0)).readings
    assert ((readings > 0).sum(-1) == 1).all()
    assert not readings[..., 2:].any() and not np.isin(readings, HOLDING_MOVES).any()


def test_a_chain_relates_each_run_of_content_words_to_the_next():
    content = np.array([[0, 1, 1, 0, 1, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0, 0, 0, 0]], bool)
    assert [np.flatnonzero(one).tolist() for one in chained(content)[:, 0]] == [[3, 5], []]


def test_only_a_chain_of_three_phrases_becomes_a_relation_of_three_places():
    content = np.array([[1, 0, 1, 0, 1, 0]] * 20 + [[1, 1, 0, 1, 0, 0]], bool)
    *framed, plain = with_three_places(chained(content), np.random.default_rng(0))[:, 0]
    assert {*map(tuple, framed)} == {
        (0, Move.RELATE, 0, Move.RIVAL, 0, 0, 0),
        (0, Move.LANDMARK, 0, Move.CLOSE, 0, 0, 0),
    }
    assert plain.tolist() == [0, 0, Move.RELATE, 0, 0, 0, 0]


def test_a_holder_word_costs_something_inside_what_it_holds():
    content = np.array([[0, 0, 0, 0, 1, 0]], bool)  # one box holds a circle .
    holds_in_each_gap = Move.HOLDS * np.eye(7, dtype=np.int64)[None, 1:5]
    assert held_word_costs(holds_in_each_gap, content).tolist() == [[1, 0.5, 0, 0]]
    assert not held_word_costs(np.full((1, 1, 7), Move.RELATE), content).any()


def test_only_a_reading_that_ends_inside_two_relations_is_closed_among_its_last_words():
    content = np.array([[1, 1, 0, 1, 0, 1, 0, 0, 0, 0, 0]] * 2 + [[1, 0, 1] + [0] * 8], bool)
    readings = chained(content).repeat(200, axis=1)
    closed = with_closes(readings, content, np.array([10, 7, 10]), np.random.default_rng(0))
    closes = closed == Move.CLOSE
    assert (np.where(closes, Move.NONE, closed) == readings).all()
    assert [np.flatnonzero(one.any(0)).tolist() for one in closes] == [[7, 8], [], []]
    assert 0.4 < closes[0].sum(1).mean() < 0.6


def test_a_relation_is_also_tried_as_holding_only_where_things_are_held():
    readings = np.tile([Move.SHARE, Move.RELATE], (2, 50, 1))
    shares = np.stack([move_prior(holders=held).double().numpy() for held in (True, False)])
    tried = with_holding(readings, shares, np.random.default_rng(0))
    assert (tried[..., 0] == Move.SHARE).all()
    assert [{*own} for own in tried[..., 1]] == [
        {Move.RELATE, Move.HOLDS, Move.WITHIN},
        {Move.RELATE},
    ]


def test_a_share_is_put_just_before_a_first_link():
    readings = np.zeros((3, 400, 6), np.int64)
    readings[0, :, 2], readings[1, :, 4], readings[2, :, 2] = Move.HOLDS, Move.RELATE, Move.SELECT
    shared = with_shares(readings, np.array([5, 4, 5]), np.random.default_rng(0))
    share, holds, relate = Move.SHARE, Move.HOLDS, Move.RELATE
    assert [{*map(tuple, own[:, 1:5])} for own in shared] == [
        {(0, holds, 0, 0), (share, holds, 0, 0), (0, share, holds, 0)},
        {(0, 0, 0, relate), (0, 0, share, relate)},
        {(0, Move.SELECT, 0, 0)},
    ]


def test_a_plain_reading_takes_the_usual_choice_and_teaches_it():
    decide = Decisions(outright=False, plain=torch.tensor([True, False]))
    chances = torch.tensor([[0.5, 0.5], [0.5, 0.5]])
    assert decide.unless_plain(torch.arange(2), chances, (0, 1)).tolist() == [
        [0, 1],
        [0.5, 0.5],
    ]
    assert decide.trial_losses[0][1].tolist() == pytest.approx([2 * np.log(2), 0])


def test_a_value_costs_more_only_among_many_patterns():
    task = SimpleNamespace(has_peoples_text=False)
    few, many = (search.search_for(task, np.full(patterns, 20)) for patterns in (500, 3000))
    assert few.exact and many.exact and few.value_cost < many.value_cost
