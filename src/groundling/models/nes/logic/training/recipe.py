"""A foothold for the words, attempts while validation is not solved, and one to settle them."""

import logging
import math
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from groundling.encoders.regions.base import Facet
from groundling.models.card import ModelCard
from groundling.models.nes.logic.lexicon import meaning_sizes
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.router import move_prior
from groundling.models.nes.logic.training.foothold import find_foothold, lift
from groundling.models.nes.logic.training.objective import LogicObjective
from groundling.models.nes.logic.training.resets import (
    false_properties,
    forget_idle_classifiers,
    forget_meanings,
    forget_needless_properties,
    with_new_router,
)
from groundling.models.nes.logic.training.sampling import content_words, pattern_sizes
from groundling.models.nes.logic.training.search import (
    EXACT_STEPS,
    FEW_PATTERNS,
    STEPS_BETWEEN_RACES,
    Search,
    search_for,
)
from groundling.models.recipe import Attempt, Recipe, is_solved
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.loop import Run
from groundling.training.optimiser import ParameterGroup, Schedule

logger = logging.getLogger(__name__)

_FOOTHOLD_STEPS = 400
_SHORT_STEPS = 600
_FADED, _STUCK = 0.9, 0.97
_SETTLING_STEPS, _SETTLING_CHECKS, _SETTLING_BEGINS = 400, 6, 0.6
_TOLERANCE = 0.002  # of validation accuracy, for truer readings
_FIRST_READER, _REREADING_BEGINS = 2 / 3, 0.1
_MOST_EXACT_STEPS, _STEPS_FOR_A_PATTERN = 2375, 0.8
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
        return LogicNes(sizes, card.numerals, card.thresholds, holders=card.holders)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return Cost(2)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        steps = min(_FOOTHOLD_STEPS, self.schedule(run, card).steps)
        random = np.random.default_rng(card.seed)
        lifts = find_foothold(network.move(run.device), run.task, steps, random, run.clock)
        schedule, kept = self.schedule(run, card), None
        sizes = pattern_sizes(run.task, content_words(network, run.task))
        search = search_for(run.task, sizes)
        assert isinstance(network.model, LogicNes)
        network.model.router.prior.copy_(move_prior(holders=card.holders, varied=search.varied))
        network.model.router.word_dropout = search.word_dropout
        meanings = network.model.lexicon.meanings(network.embedding.table.weight.detach())
        footholds = meanings.classifier.any(1).cpu()
        if search.exact and not card.config.steps:
            schedule = _with_races(schedule, len(sizes))

        def attempt(schedule: Schedule, *, lifted: bool) -> Attempt:
            own = deepcopy(network)
            if lifted or search.lifted:
                lift(own, lifts)
            return self._attempt(run, card, own, schedule, search, footholds)

        def settled(kept: Attempt) -> Attempt:
            can_go_on = search.exact and run.clock.allows_another_attempt()
            return self._settled(run, kept, search, footholds) if can_go_on else kept

        is_simple = self._promising or len(sizes) <= FEW_PATTERNS
        if not card.config.steps and schedule.steps > 2 * _SHORT_STEPS and is_simple:
            kept = attempt(replace(self.schedule(run, card), steps=_SHORT_STEPS), lifted=False)
            if _accuracy(kept) < self._promising or not run.clock.allows_another_attempt():
                return kept
            if is_solved(kept):
                return settled(kept)
        if search.rereads and not card.config.steps:
            steps = math.ceil(_FIRST_READER * schedule.steps)
            first = attempt(replace(schedule, steps=steps), lifted=True)
            kept = _better(kept or first, first)
            if is_solved(kept) or not run.clock.allows_another_attempt():
                return kept
            own, again = with_new_router(kept.network, network), _REREADING_BEGINS
            schedule = replace(schedule, begins=again)
            return _better(kept, self._attempt(run, card, own, schedule, search, footholds))
        # Faint first meanings can fade away. Clear ones can turn a mostly negated relation round.
        has_faded = kept is not None and _accuracy(kept) < _FADED
        lifted = search.exact and (has_faded or bool(card.config.steps))
        latest = attempt(schedule, lifted=lifted)
        kept = _better(kept or latest, latest)
        if not search.exact or card.config.steps:
            return kept
        if _accuracy(kept) < _STUCK and run.clock.allows_another_attempt():
            kept = _better(kept, attempt(schedule, lifted=not lifted))
        return settled(kept)

    def _settled(self, run: Run, kept: Attempt, search: Search, footholds: Tensor) -> Attempt:
        """Right answers come before true readings, so the races go on, unless validation objects.

        Where answers are still wrong, the false properties are first forgotten.
        """
        network, steps = deepcopy(kept.network), min(_SETTLING_STEPS, kept.schedule.steps)
        if not is_solved(kept) and (
            suspects := current_group().agree(false_properties, network, run.task, footholds)
        ):
            words = ", ".join(kept.card.words[row - 1] for row in suspects)
            logger.info(f"Often wrong when read as a property: {words}")
            forget_meanings(network, suspects)
        schedule = replace(
            kept.schedule,
            steps=steps,
            checks=_SETTLING_CHECKS,
            begins=_SETTLING_BEGINS,
            keeps_last=True,
        )
        latest = self._attempt(run, kept.card, network, schedule, search, footholds)
        kept = latest if _accuracy(latest) >= _accuracy(kept) - _TOLERANCE else kept
        forget_needless_properties(kept.network, run.task, footholds)
        return kept

    def _attempt(
        self,
        run: Run,
        card: ModelCard,
        network: Network,
        schedule: Schedule,
        search: Search,
        footholds: Tensor,
    ) -> Attempt:
        logger.info(f"Attempt {len(run.fits) + 1}, with the whole logic")
        objective = LogicObjective(run.task, card.seed, schedule, footholds, search)
        groups = _parameter_groups(network, search)
        attempt = self.attempt(run, card, network, schedule, objective, groups)
        forget_idle_classifiers(network, run.task)
        return attempt

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        """A batch has three quarters of the usual rows, since each is read some twenty ways."""
        usual = super().schedule(run, card)
        size = max(3 * usual.batch_size // 4, 1)
        enough = max(_EPOCHS * len(run.task.training_rows) // size, _FEWEST_STEPS)
        steps = card.config.steps or min(enough, self.model.steps)
        return replace(usual, steps=steps, batch_size=size, delay=0, patient=True)


def _parameter_groups(network: Network, search: Search) -> list[ParameterGroup]:
    assert isinstance(network.model, LogicNes)
    lexicon = network.model.lexicon
    features = [*lexicon.parameters(), *network.encoder.parameters()]
    paces = None
    if search.pace < 1:
        slowed = lexicon.columns("classifier", "threshold", "relation_key", "order_key")
        paces = torch.where(slowed, search.pace, 1.0)
    return [
        ParameterGroup([*network.embedding.parameters()], weight_decay=0.03, paces=paces),
        ParameterGroup(features, rate_factor=0.5, weight_decay=0.01),
    ]


def _accuracy(attempt: Attempt) -> float:
    return attempt.fit.best.validation_accuracy


def _better(*attempts: Attempt) -> Attempt:
    return min(attempts, key=lambda attempt: attempt.fit.best.validation_loss)


def _with_races(schedule: Schedule, patterns: int) -> Schedule:
    """A race follows each check, and reaches only so many of the patterns that go wrong."""
    enough = int(np.clip(_STEPS_FOR_A_PATTERN * patterns, EXACT_STEPS, _MOST_EXACT_STEPS))
    steps = min(schedule.steps, enough)
    return replace(schedule, steps=steps, checks=max(schedule.checks, steps // STEPS_BETWEEN_RACES))
