"""A foothold for the words, and the search and the length of training that the text calls for."""

from dataclasses import replace

import numpy as np

from groundling.encoders.regions.base import Facet
from groundling.models.card import ModelCard
from groundling.models.nes.logic.lexicon import meaning_sizes
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.router import move_prior
from groundling.models.nes.logic.training.attempts import Attempts
from groundling.models.nes.logic.training.foothold import find_foothold
from groundling.models.nes.logic.training.sampling import content_words, pattern_sizes
from groundling.models.nes.logic.training.search import (
    EXACT_STEPS,
    FEW_PATTERNS,
    STEPS_BETWEEN_RACES,
    search_for,
)
from groundling.models.recipe import Attempt, Recipe, is_solved
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.optimiser import Schedule

_FOOTHOLD_STEPS = 400
_SHORT_STEPS = 600
_MOST_EXACT_STEPS, _STEPS_FOR_A_PATTERN = 2375, 0.8
_MOST_OPEN_STEPS = 4500  # slow classifiers need time to learn again what they forget
_EPOCHS = 40
_FEWEST_STEPS = 400


class LogicRecipe(Recipe):
    """The long attempt is made only if the short one reaches the `promising` accuracy."""

    def __init__(self, promising: float = 0.0) -> None:
        super().__init__(LogicNes)
        self._promising = promising

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        return sum(meaning_sizes(facets, card.numerals))

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return LogicNes(
            sizes,
            card.numerals,
            card.thresholds,
            holders=card.holders,
            exhaustive=card.exhaustive_holders,
        )

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return Cost(2)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        usual, random = self.schedule(run, card), np.random.default_rng(card.seed)
        steps = min(_FOOTHOLD_STEPS, usual.steps)
        lifts = find_foothold(network.move(run.device), run.task, steps, random, run.clock)
        sizes = pattern_sizes(run.task, content_words(network, run.task))
        search = replace(search_for(run.task, sizes), ablate=card.config.ablate)
        assert isinstance(network.model, LogicNes)
        network.model.router.prior.copy_(move_prior(holders=card.holders, varied=search.varied))
        network.model.router.word_dropout = search.word_dropout
        meanings = network.model.lexicon.meanings(network.embedding.table.weight.detach())
        footholds = meanings.classifier.any(1).cpu()
        attempts = Attempts(self, run, card, search, network, footholds, lifts)
        if card.config.steps:
            return attempts.fresh(usual, lifted=search.exact)

        schedule, short = _with_races(usual, len(sizes)) if search.exact else usual, None
        if schedule.steps > 2 * _SHORT_STEPS and (self._promising or len(sizes) <= FEW_PATTERNS):
            short = attempts.fresh(replace(usual, steps=_SHORT_STEPS), lifted=False)
            if short.accuracy < self._promising or not run.clock.allows_another_attempt():
                return short
            if is_solved(short):
                return attempts.settled(short)
        return attempts.best(schedule, short)

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        """A batch has three quarters of the usual rows, since each is read some twenty ways."""
        usual = super().schedule(run, card)
        size = max(3 * usual.batch_size // 4, 1)
        enough = max(_EPOCHS * len(run.task.training_rows) // size, _FEWEST_STEPS)
        most = _MOST_OPEN_STEPS if run.task.has_peoples_text else self.model.steps
        steps = card.config.steps or min(enough, most)
        return replace(usual, steps=steps, batch_size=size, delay=0, patient=True)


def _with_races(schedule: Schedule, patterns: int) -> Schedule:
    """A race follows each check, and reaches only so many of the patterns that go wrong."""
    enough = int(np.clip(_STEPS_FOR_A_PATTERN * patterns, EXACT_STEPS, _MOST_EXACT_STEPS))
    steps = min(schedule.steps, enough)
    return replace(schedule, steps=steps, checks=max(schedule.checks, steps // STEPS_BETWEEN_RACES))
