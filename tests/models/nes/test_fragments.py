"""The fragment loss: part of a sentence should group its words as the whole sentence does."""

from dataclasses import replace

import pytest
import torch

from groundling.models.nes.conjunctive.fragments import _fragment, fragment_loss
from groundling.models.nes.conjunctive.router import Router
from groundling.models.nes.settings import Settings
from tests.models.nes.batches import SIZES, random_batch, random_model

# As in "a red square is above a blue circle".
VARIABLES = [(), (0,), (0,), (), (0, 1), (), (1,), (1,)]
RED, SQUARE, BLUE, CIRCLE = 1, 2, 6, 7


class Lesson:
    """A new router, and many copies of one sentence with its true routing."""

    def __init__(self):
        torch.manual_seed(0)
        self.router = Router(SIZES, Settings())
        self.words = torch.randn(len(VARIABLES), SIZES.word).repeat(32, 1, 1)
        self.mask = torch.ones(self.words.shape[:2], dtype=torch.bool)
        self.weights = [
            torch.tensor([[float(own == role) for role in roles] for own in VARIABLES])
            .repeat(32, 1, 1)
            .requires_grad_()
            for roles in self.router.roles
        ]

    def loss(self, weights=None):
        routes = replace(self.router(self.words, self.mask), weights=weights or self.weights)
        meaningful = [one.sum(-1) > 0 for one in self.weights]
        return fragment_loss(self.router, self.words, self.mask, routes, meaningful)

    def sharing(self, *places):
        """How far the first and last words of this fragment have one variable."""
        words = self.words[:1, list(places)]
        weights = self.router(words, self.mask[:1, : len(places)]).weights[0][0]
        return (weights[0] @ weights[-1]).item()


def test_it_teaches_a_phrase_alone_the_grouping_that_it_has_in_the_sentence():
    lesson = Lesson()
    phrases = [(RED, SQUARE), (0, RED, SQUARE), (BLUE, CIRCLE)]
    # By position alone, a phrase's first and last words go to different variables.
    assert max(lesson.sharing(*phrase) for phrase in phrases) < 0.5
    optimiser = torch.optim.Adam(lesson.router.parameters(), 0.02)
    for _ in range(80):
        optimiser.zero_grad()
        lesson.loss().backward()
        optimiser.step()
    assert min(lesson.sharing(*phrase) for phrase in phrases) > 0.9
    assert lesson.sharing(*range(SQUARE, BLUE + 1)) < 0.1


def test_a_fragment_is_free_to_rename_the_variables():
    lesson, losses = Lesson(), []
    for weights in (lesson.weights, [one.flip(-1) for one in lesson.weights]):
        torch.manual_seed(1)
        losses.append(lesson.loss(weights).item())
    assert losses[0] == pytest.approx(losses[1]) and losses[0] > 0


def test_it_moves_neither_the_words_nor_the_routing_of_the_whole():
    lesson = Lesson()
    lesson.words.requires_grad_()
    lesson.loss().backward()
    assert lesson.router.head.weight.grad.any()
    assert all(one.grad is None for one in (lesson.words, *lesson.weights))


def test_a_fragment_is_a_span_that_loses_only_words_without_meaning():
    torch.manual_seed(0)
    places = torch.arange(9)
    mask = places < torch.randint(1, 10, (2000, 1))
    meaningful = mask & (torch.rand(mask.shape) < 0.5)
    kept = _fragment(mask, meaningful)
    assert kept.any(1).all() and not (kept & ~mask).any()
    inside = (kept.cumsum(1) > 0) & (kept.flip(1).cumsum(1).flip(1) > 0)
    assert not (inside & meaningful & ~kept).any()
    assert (inside & ~kept).any()
    cut_at_start, cut_at_end = (meaningful & ~kept)[:, 0], (meaningful & ~kept)[:, -1]
    assert cut_at_start.any() and cut_at_end.any() and (kept == mask).all(1).any()


@pytest.mark.parametrize(
    ("training", "progress", "applies"), [(True, 0.6, True), (True, 0.4, False), (False, 1, False)]
)
def test_it_joins_the_penalty_in_the_second_half_of_training(training, progress, applies):
    batch = random_batch(0, region_counts=[3, 2], lengths=[6, 5, 7, 4])
    penalties = []
    for ablate in ((), ("fragments",)):
        model = random_model("nes", 0, ablate=ablate).train(training)
        model.progress = progress
        penalties.append(model(batch).penalty.item())
    assert penalties[0] > penalties[1] if applies else penalties[0] == penalties[1]
