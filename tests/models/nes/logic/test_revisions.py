"""Relations and orders are moved to the words that name them, and the right way round."""

from itertools import product

import numpy as np
import pytest
import torch

from groundling import Example, Grounder
from groundling.models.nes.logic.cues import cue_columns
from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Move, Operator
from groundling.models.nes.logic.training.holders import likeliest_names
from groundling.models.nes.logic.training.revisions import (
    forget_false_properties,
    hand_over_keys,
    owned_keys,
    try_as_orders,
    turn_orders,
    turn_relations,
    wake_idle_words,
)
from groundling.models.nes.logic.training.usage import Usage
from groundling.models.preparation import further_task
from groundling.progress import progress_bars
from tests.small_world import scene_of

SCENE = scene_of((0, 0), (1, 1), (2, 2))
LEFT, RIGHT, UP = (-6.0, 0.0), (6.0, 0.0), (0.0, 6.0)


@pytest.mark.parametrize(
    ("links", "keys", "expected"),
    [
        (
            ["a to left", "a to right", "a above"],
            {"to": RIGHT, "left": (-12.0, 0.0), "above": UP},
            {"left": LEFT, "right": RIGHT, "above": UP},
        ),
        (
            ["a left", "a above"],
            {"a": UP, "left": (-6.0, -6.0)},
            {"left": LEFT, "above": UP},
        ),
        (["a to left", "a to right"], {"left": LEFT, "right": RIGHT}, None),
        (["is above", "is over", "is on"], {"above": UP, "over": UP, "on": UP}, None),
        (["left", "upper left", "upper right"], {"left": LEFT, "right": RIGHT, "upper": UP}, None),
    ],
)
def test_a_relation_goes_to_its_own_word_and_a_true_lexicon_stays(links, keys, expected):
    words = sorted({word for link in links for word in link.split()})
    uses = torch.tensor([[float(word in link.split()) for word in words] for link in links * 20])

    def table(named):
        return torch.tensor([named.get(word, (0.0, 0.0)) for word in words])

    owned = owned_keys(uses, table(keys), torch.ones(len(words), dtype=torch.bool))
    assert owned.tolist() == table(expected or keys).tolist()


class Reading:
    """An untrained model that makes these moves in every sentence, with words set by hand."""

    def __init__(self, texts, moves, **parts):
        rows = [
            Example(SCENE, text, label=label, split=split)
            for text, label, split in product(texts * 10, (True, False), ("train", "validation"))
        ]
        grounder = Grounder.train(rows, config={"semantics": "logic", "steps": 1})
        self.words, self.network = grounder.info.words, grounder._predictor.network
        self.network.requires_grad_(False)
        with progress_bars() as bars:
            self.task, _ = further_task(rows, grounder.info, self.network.encoder, 0, bars)
        model, table = self.network.model, self.network.embedding.table.weight
        model.router.draw = lambda gaps, *_: np.tile(moves, (len(gaps.logits), 1, 1))
        table[:, model.lexicon.sizes[0] :] = 0
        for part, values in parts.items():
            for word, (column, value) in values.items():
                change = torch.zeros_like(getattr(model.lexicon.meanings(table), part)[:1])
                change[0, column] = value
                model.lexicon.add(table, torch.tensor([1 + self.words.index(word)]), part, change)

    def usage(self):
        return Usage(self.network, self.task, self.task.training_rows)

    def nonzero(self, part):
        vectors = self.network.embedding.table.weight[1:]
        weights = getattr(self.network.model.lexicon.meanings(vectors), part)
        return {
            self.words[word]: (column, round(float(weights[word, column]), 3))
            for word, column in (weights.abs() > 1e-4).nonzero().tolist()
        }


def test_a_clause_lends_its_words_to_its_relation_but_not_to_its_order():
    usage = Reading(["a b c"], [0, Move.RELATE, Move.RELATE, 0]).usage()
    assert usage.in_links(Operator.RELATE).unique(dim=0).tolist() == [[0, 0, 1], [1, 1, 0]]
    usage = Reading(["a b c"], [0, 0, Move.SELECT, 0]).usage()
    assert usage.in_links(Operator.RANK).unique(dim=0).tolist() == [[1, 1, 0]]


def test_the_model_gets_the_keys_that_are_handed_over():
    keys = {"to": (0, 6), "left": (0, -12)}
    reading = Reading(["x to left", "x to right"], [0, Move.RELATE, 0, 0], relation_key=keys)
    hand_over_keys(reading.usage(), torch.zeros(len(reading.words) + 1, dtype=torch.bool))
    assert reading.nonzero("relation_key") == {"left": (0, -6), "right": (0, 6)}


@pytest.mark.parametrize(("place", "key"), [(PLACES + 1, -6), (1, 6)])
def test_an_order_comes_to_be_counted_from_its_front(place, key):
    parts = {"order_key": {"top": (0, 6)}, "place": {"second": (place, 3)}}
    reading = Reading(["second top x"], [0, 0, Move.SELECT, 0], **parts)
    turn_orders(reading.usage())
    assert reading.nonzero("order_key") == {"top": (0, key)}
    assert reading.nonzero("place") == {"second": (1, 3)}


@pytest.mark.parametrize(("errors", "orders"), [(0.5, {"top": (2, 6)}), (0.0, {})])
def test_a_relation_is_tried_as_an_order_only_if_it_goes_wrong(errors, orders):
    reading = Reading(["x top y"], [0, Move.RELATE, 0, 0], relation_key={"top": (2, 6)})
    usage = reading.usage()
    usage.error_rates.fill_(errors)
    try_as_orders(usage)
    assert reading.nonzero("order_key") == orders


def test_only_a_late_property_that_goes_wrong_is_forgotten():
    classifiers = {"faint": (0, 0.5), "first": (1, 3), "right": (2, 3), "wrong": (3, 3)}
    parts = {"classifier": classifiers, "threshold": {"right": (0, -1), "wrong": (0, -1)}}
    reading = Reading([" ".join(classifiers)], [0] * 5, **parts)
    usage = reading.usage()
    usage.error_rates = torch.where(usage.table_rows == 1 + reading.words.index("right"), 0.2, 0.5)
    forget_false_properties(usage, torch.tensor([w == "first" for w in ("", *reading.words)]))
    assert [*reading.nonzero("classifier")] == ["faint", "first", "right"]
    assert [*reading.nonzero("threshold")] == ["right"]


def test_only_a_word_that_is_no_property_has_a_raised_threshold_taken_back():
    thresholds = {"idle": (0, 1), "sinking": (0, -1), "wide": (0, 1)}
    parts = {"classifier": {"wide": (0, 3)}, "threshold": thresholds}
    reading = Reading([" ".join(thresholds)], [0] * 4, **parts)
    wake_idle_words(reading.usage())
    assert reading.nonzero("threshold") == {"sinking": (0, -1), "wide": (0, 1)}


def with_quantifiers(reading, every):
    """The usage, with the router saying "every" in the sentences that have one of these words."""
    usage, column = reading.usage(), cue_columns(Operator.RELATE, "counted").start + 1
    rows = reading.task.corpus.sentences(reading.task.training_rows)
    table_rows = rows[0][:, 0][rows[1]]
    cues = usage._sentences.words.cues.zero_()
    cues[..., column] = 9 * sum(table_rows == 1 + reading.words.index(word) for word in every)
    return usage


@pytest.mark.parametrize(
    ("texts", "every", "keys", "expected"),
    [
        (
            ["x on no", "x by a"],
            ["no"],
            {"on": (0, 6), "by": (1, 6)},
            {"on": (0, -6), "by": (1, 6)},
        ),
        (["x on all", "x on a"], ["all"], {"on": (0, 6)}, {"on": (0, 6)}),
        ([*["x on all"] * 5, "x on two"], ["all"], {"on": (0, 6)}, {"on": (0, 6)}),
        (
            ["x to left", "x to right", "x on a"],
            ["right"],
            {"to": (0, 6), "on": (1, 6)},
            {"to": (0, 6), "on": (1, 6), "right": (0, -12)},
        ),
    ],
)
def test_a_relation_is_turned_if_said_of_every_thing_and_never_counted(
    texts, every, keys, expected
):
    numerals = {"two": (2, 6)} if "x on two" in texts else {}
    reading = Reading(texts, [0, Move.RELATE, 0, 0], relation_key=keys, numeral=numerals)
    footholds = torch.tensor([word == "x" for word in ["", *reading.words]])
    turn_relations(with_quantifiers(reading, every), footholds)
    assert reading.nonzero("relation_key") == expected


@pytest.mark.parametrize(
    "moves", [[0, 0, 0, Move.HOLDS, 0, 0], [0, 0, Move.SHARE, Move.HOLDS, 0, 0]]
)
def test_the_few_words_in_most_phrases_for_holders_are_taken_to_name_them(moves):
    texts = [f"{one} box holds {other} x" for one, other in ("aa", "an", "na", "ea")]
    reading = Reading([*texts, "t boxes hold a x", "n boxes hold t x"], moves)
    names = likeliest_names(*reading.usage().in_holder_phrases(), 1 + len(reading.words))
    assert [reading.words[row - 1] for row in names.nonzero()[0]] == ["box", "boxes"]
