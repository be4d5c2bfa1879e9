"""What a word can learn from a reading, before it means anything and after."""

from itertools import product

import numpy as np
import pytest
import torch

from groundling.models.nes.logic.counting import independent_counts
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.lexicon import meaning_sizes
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.training.holders import Naming
from groundling.models.nes.logic.training.links import (
    count_names,
    unnamed_link_costs,
    unused_name_costs,
)
from groundling.models.nes.logic.training.penalties import emptiness
from groundling.models.nes.logic.training.restraints import keep_to_things, yield_to_strongest
from groundling.models.nes.settings import Thresholds
from groundling.runtime.interface import Facet, ModelInput, Sizes

FACETS, NUMERALS, WORDS, REGIONS = (Facet("position", 2),), 5, 3, 5
SIZES = Sizes(8 + sum(meaning_sizes(FACETS, NUMERALS)), FACETS, 0)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return LogicNes(SIZES, NUMERALS, Thresholds(), holders=True)


def parts(model, vectors):
    """Views of the vectors, named as the parts of a meaning."""
    return model.lexicon.meanings(vectors)._make(vectors.split(model.lexicon.sizes, dim=1))


def sentence(vectors):
    """Each word once, about a scene in which the first region holds the second and the third."""
    return ModelInput(
        word_vectors=vectors.requires_grad_(),
        word_index=torch.arange(WORDS)[None],
        word_mask=torch.ones(1, WORDS, dtype=torch.bool),
        events=torch.randn(1, REGIONS, SIZES.event),
        region_mask=torch.ones(1, REGIONS, dtype=torch.bool),
        scene_index=torch.zeros(1, dtype=torch.long),
        parents=torch.tensor([[-1, 0, 0, -1, -1]]),
    )


def executed(heard, move):
    """With the move after the first word, and every choice left open."""
    rows = np.zeros(1, np.int64)
    forest, phrases = heard.phrases(rows, np.array([[0, move, 0, 0]]))
    return Execution(forest, rows, phrases, heard.scenes, Decisions(False, independent_rivals=True))


def test_independent_counts_add_up_every_outcome():
    chances = torch.rand(5, generator=torch.Generator().manual_seed(0))
    expected = torch.zeros(6)
    for outcome in product((False, True), repeat=5):
        expected[sum(outcome)] += chances.where(torch.tensor(outcome), 1 - chances).prod()
    for width in (2, 6):
        assert independent_counts(chances, width) == pytest.approx(expected[:width], abs=1e-6)


@pytest.mark.parametrize(("place", "ways"), [(0, 1), (1, 4), (2, 6), (6, 4)])
def test_every_place_has_a_chance_before_the_order_is_known(model, place, ways):
    vectors = torch.zeros(WORDS, SIZES.word)
    parts(model, vectors).threshold[:] = 1
    parts(model, vectors).place[0, place] = 5
    referents = executed(model.hear(sentence(vectors)), Move.SELECT).referents
    assert referents[0].tolist() == pytest.approx([ways / 16] * REGIONS, abs=1e-4)


@pytest.mark.parametrize(
    ("threshold", "is_foothold", "pull"), [(-1, False, 1), (-1, True, 0), (-0.1, False, -1)]
)
def test_a_holder_word_is_drawn_away_from_all_and_from_nothing(model, threshold, is_foothold, pull):
    vectors = torch.zeros(WORDS, SIZES.word)
    parts(model, vectors).threshold[0] = threshold
    heard = model.hear(sentence(vectors))
    naming = Naming(torch.ones(WORDS, dtype=torch.bool), torch.full((WORDS,), is_foothold))
    words, rows = np.arange(WORDS)[None], np.zeros(1, np.int64)
    naming.losses(executed(heard, Move.HOLDS), heard, words, rows).sum().backward()
    assert -parts(model, vectors.grad).threshold[0].round(decimals=2).sign() == pull


def test_a_word_beside_a_strong_relation_hardly_learns_one_unless_that_word_is_everywhere(model):
    def pulls(strength, frequency=0.1):
        torch.manual_seed(0)
        vectors = torch.zeros(WORDS, SIZES.word)
        parts(model, vectors).relation_key[2, -1] = strength
        heard = model.hear(batch := sentence(vectors))
        yield_to_strongest(heard, batch, torch.tensor([0.1, 0.1, frequency]))
        executed(heard, Move.RELATE).truths.sum().backward()
        return parts(model, vectors.grad).relation_key.norm(dim=1)

    assert pulls(0)[1] == pulls(0)[2] > 0
    assert pulls(1)[1] / pulls(1)[2] == pytest.approx(0.1, rel=1e-3)
    assert pulls(1, frequency=0.9)[1] == pulls(1, frequency=0.9)[2] > 0


def test_a_word_for_things_learns_no_numeral(model):
    vectors = torch.zeros(WORDS, SIZES.word)
    heard = model.hear(sentence(vectors))
    keep_to_things(heard.meanings, torch.tensor([False, False, True]), or_values=True)
    executed(heard, Move.NONE).truths.sum().backward()
    assert parts(model, vectors.grad).numeral.any(1).tolist() == [True, True, False]


@pytest.mark.parametrize(("present", "raised"), [(1, [True, False, False]), (0, [False] * 3)])
def test_only_the_threshold_of_a_word_that_fits_nothing_is_raised(model, present, raised):
    vectors = torch.zeros(WORDS, SIZES.word)
    parts(model, vectors).threshold[0] = -1
    heard = model.hear(sentence(vectors))
    things = heard.scenes.features, heard.scenes.present * present
    emptiness(model.lexicon, heard.meanings, *things).sum().backward()
    assert (parts(model, vectors.grad).threshold[:, 0] < 0).tolist() == raised
    assert vectors.grad.count_nonzero() == sum(raised)


def test_adjacent_words_name_one_link(model):
    vectors = torch.zeros(4, SIZES.word)
    parts(model, vectors).relation_key[1, 0] = parts(model, vectors).order_key[2, 0] = 2
    parts(model, vectors).likeness[3, 0] = 0.2
    words = torch.tensor([[1, 1, 0, 0], [1, 0, 2, 0], [0, 3, 0, 1]])
    mask = torch.arange(4) < torch.tensor([[4], [4], [3]])
    assert count_names(model.lexicon.meanings(vectors), words, mask).tolist() == [1, 2, 0]


def test_a_reading_pays_for_a_name_without_a_link_and_a_link_without_a_name():
    readings = [[Move.SHARE, 0], [Move.RELATE, 0], [Move.RELATE, Move.SELECT], [Move.HOLDS, 0]]
    moves, names = np.array([readings]), np.array([1])
    assert (unused_name_costs(moves, names) > 0).tolist() == [[True, False, False, True]]
    assert (unnamed_link_costs(moves, names) > 0).tolist() == [[False, False, True, False]]
