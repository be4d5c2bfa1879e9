"""Attempts while validation is not solved, and one more to settle the best."""

import logging
from copy import deepcopy
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from groundling.models.card import ModelCard
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.foothold import lift
from groundling.models.nes.logic.training.objective import LogicObjective
from groundling.models.nes.logic.training.resets import (
    false_properties,
    forget_idle_classifiers,
    forget_meanings,
    forget_needless_properties,
)
from groundling.models.nes.logic.training.search import Search
from groundling.models.recipe import Attempt, Recipe, is_solved
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.loop import Run
from groundling.training.optimiser import ParameterGroup, Schedule

logger = logging.getLogger(__name__)

_FADED, _STUCK = 0.9, 0.97
_SETTLING_STEPS, _SETTLING_CHECKS, _SETTLING_BEGINS = 400, 6, 0.6
_TOLERANCE = 0.002  # of validation accuracy, for truer readings


@dataclass(frozen=True)
class Attempts:
    """`start` has its foothold, and is only ever copied. `footholds` marks its content words."""

    recipe: Recipe
    run: Run
    card: ModelCard
    search: Search
    start: Network
    footholds: Tensor
    lifts: Tensor

    def fresh(self, schedule: Schedule, *, lifted: bool) -> Attempt:
        network = deepcopy(self.start)
        if lifted or self.search.lifted:
            lift(network, self.lifts)
        return self._train(network, schedule)

    def best(self, schedule: Schedule, short: Attempt | None) -> Attempt:
        """Of the long attempts that the text calls for, and the `short` one before them."""
        # Faint first meanings can fade away. Clear ones can turn a mostly negated relation round.
        lifted = self.search.exact and short is not None and short.accuracy < _FADED
        kept = _better(short, self.fresh(schedule, lifted=lifted))
        if self._can_go_on_racing() and kept.accuracy < _STUCK:
            kept = _better(kept, self.fresh(schedule, lifted=not lifted))
        return self.settled(kept)

    def settled(self, kept: Attempt) -> Attempt:
        """Right answers come before true readings, so the races go on, unless validation objects.

        Where answers are still wrong, the false properties are first forgotten.
        """
        if not (self._can_go_on_racing() and self.search.has("settling")):
            return kept
        network, task = deepcopy(kept.network), self.run.task
        if not is_solved(kept) and (
            suspects := current_group().agree(false_properties, network, task, self.footholds)
        ):
            words = ", ".join(self.card.words[row - 1] for row in suspects)
            logger.info(f"Often wrong when read as a property: {words}")
            forget_meanings(network, suspects)
        schedule = replace(
            kept.schedule,
            steps=min(_SETTLING_STEPS, kept.schedule.steps),
            checks=_SETTLING_CHECKS,
            begins=_SETTLING_BEGINS,
            keeps_last=True,
        )
        latest = self._train(network, schedule)
        kept = latest if latest.accuracy >= kept.accuracy - _TOLERANCE else kept
        forget_needless_properties(kept.network, task, self.footholds)
        return kept

    def _can_go_on_racing(self) -> bool:
        return self.search.exact and self.run.clock.allows_another_attempt()

    def _train(self, network: Network, schedule: Schedule) -> Attempt:
        run, card = self.run, self.card
        logger.info(f"Attempt {len(run.fits) + 1}, with the whole logic")
        objective = LogicObjective(run.task, card.seed, schedule, self.footholds, self.search)
        groups = _parameter_groups(network, self.search)
        attempt = self.recipe.attempt(run, card, network, schedule, objective, groups)
        forget_idle_classifiers(network, run.task)
        return attempt


def _better(earlier: Attempt | None, later: Attempt) -> Attempt:
    return min(earlier or later, later, key=lambda attempt: attempt.fit.best.validation_loss)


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
