"""`nes` restarts until validation is solved, then corrects words."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.search import worth_searching
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.models.nes.conjunctive.training.objective import NesObjective
from groundling.models.nes.conjunctive.training.restarts import harms, restarted, stuck_words
from groundling.models.nes.conjunctive.training.scarce import (
    ScarceObjective,
    is_scarce,
    scarce_schedule,
)
from groundling.models.nes.settings import Settings
from groundling.models.recipe import Attempt, Recipe, is_solved
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.loop import Run
from groundling.training.objective import Objective
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_STUCK = 0.97
_MOST_LOST = 0.005
"""The validation accuracy that a correction may cost."""
_WORTH_A_VARIABLE = 0.9
"""A third variable is kept only if it brings the validation loss down to this share."""
_AFFORDABLE_TRIPLES = 1500
_AFFORDABLE_REGIONS = 24
_OVERFITTING = 0.4
"""A training loss below this share of the validation loss."""
_DECAY_AGAINST_OVERFITTING = 4.0


@dataclass(frozen=True, kw_only=True)
class _SearchCost(Cost):
    most_enumerated: int

    def searched(self, region_counts: NDArray[Any]) -> NDArray[np.bool_]:
        worth = worth_searching(region_counts.astype(float), self.variables, self.most_enumerated)
        return np.asarray(worth & (not self.training) & (not self.cells))


class PaperRecipe(Recipe):
    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        settings = Settings(
            variables=card.variables,
            slots=card.slots,
            beta=card.config.beta,
            ablate=card.config.ablate,
            saw_labels="label" in card.supervision,
            saw_targets=card.supervision != ("label",),
            thresholds=card.thresholds,
        )
        return self.model(sizes, settings)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        most = card.thresholds.most_enumerated
        return _SearchCost(card.variables, cell_count, most_enumerated=most)


class NesRecipe(PaperRecipe):
    def shape(self, config: Config) -> tuple[int, int]:
        variables, _ = super().shape(config)
        return variables, config.slots or min(variables, 3)

    def objective(
        self, run: Run, card: ModelCard, corrections: Corrections | None = None
    ) -> Objective:
        contrasts = "contrast" not in card.config.ablate
        return NesObjective(run, contrasts=contrasts, corrections=corrections)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        is_small = self.model is Nes and card.config.attempts > 1 and is_scarce(run, card)
        untrained = deepcopy(network) if is_small else None
        first = self._attempt(run, card, network, self.schedule(run, card).weight_decay)
        # Whatever is trained next then starts alike, however many restarts there were.
        with torch.random.fork_rng(devices=[]):
            memorised = _overfits(first) and not is_solved(first)
            if untrained is None or not memorised or not run.clock.allows_another_attempt():
                return self._improved(run, [first])
            simple = self._scarce_attempt(run, card, untrained)
            if not _is_stuck(simple) and _beats(simple, first):
                return simple
            return self._improved(run, [first, simple])

    def _scarce_attempt(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        logger.info(f"Attempt {len(run.fits) + 1}, with simple meanings, since the rows are few")
        schedule = scarce_schedule(self.schedule(run, card), card)
        return self.attempt(run, card, network, schedule, ScarceObjective(run, network))

    def _improved(self, run: Run, attempts: list[Attempt]) -> Attempt:
        kept = self._with_restarts(run, attempts)
        # A part's word is a relation that stands where plain words do.
        if not (_is_stuck(kept) or run.open_text or self.model.reads_cells):
            kept = self._with_corrections(run, kept)
        return kept

    def _attempt(
        self,
        run: Run,
        card: ModelCard,
        network: Network,
        weight_decay: float,
        corrections: Corrections | None = None,
    ) -> Attempt:
        logger.info(f"Attempt {len(run.fits) + 1}, with {card.variables} variables")
        schedule = replace(self.schedule(run, card), weight_decay=weight_decay)
        return self.attempt(run, card, network, schedule, self.objective(run, card, corrections))

    def _with_restarts(self, run: Run, attempts: list[Attempt]) -> Attempt:
        """Further attempts with a new router, until one solves validation."""
        kept = min(attempts, key=lambda attempt: attempt.fit.best.validation_loss)
        while len(attempts) < kept.card.config.attempts:
            # People's text is never wholly solved, so there one vain attempt is enough.
            if is_solved(kept) or (run.open_text and kept is not attempts[-1]):
                break
            if not run.clock.allows_another_attempt():
                break
            card, decay, redrawn = kept.card, kept.schedule.weight_decay, []
            stuck = len(attempts) > 1 and _is_stuck(kept)
            if not run.open_text and _needs_more_decay(attempts):
                decay = _DECAY_AGAINST_OVERFITTING
            elif not run.open_text and stuck:
                redrawn = stuck_words(kept.network, run.task)
                if attempts[-1].card.variables == attempts[0].card.variables:
                    card = _with_third_variable(kept, run.task)
            else:
                card = _with_third_variable(kept, run.task)
            attempts.append(self._attempt(run, card, restarted(card, kept.network, redrawn), decay))
            kept = attempts[-1] if _beats(attempts[-1], kept) else kept
        return kept

    def _with_corrections(self, run: Run, kept: Attempt) -> Attempt:
        """Relearn the words that are read unlike their peers, unless validation objects."""
        agree = current_group().agree
        for _ in range(kept.card.config.attempts - 1):
            if not run.clock.allows_another_attempt():
                break
            card, earlier = kept.card, kept.network
            found = Corrections(*agree(lambda one: astuple(Corrections.of(one, run.task)), earlier))
            if not found.misread:
                break
            words = [card.words[row - 1] for row in found.misread]
            logger.info(f"Read unlike other words in the same place: {', '.join(words)}")
            network = restarted(card, earlier, found.misread, keep_router=True)
            latest = self._attempt(run, card, network, kept.schedule.weight_decay, found)
            lost = kept.accuracy - latest.accuracy
            if lost > _MOST_LOST or agree(harms, network, earlier, found.misread, run.task):
                break
            kept = latest
        return kept


def _is_stuck(attempt: Attempt) -> bool:
    return attempt.accuracy < _STUCK


def _beats(one: Attempt, other: Attempt) -> bool:
    share = _WORTH_A_VARIABLE if one.card.variables > other.card.variables else 1
    return one.fit.best.validation_loss < share * other.fit.best.validation_loss


def _overfits(attempt: Attempt) -> bool:
    return attempt.fit.history[-1].training_loss < _OVERFITTING * attempt.fit.best.validation_loss


def _needs_more_decay(attempts: Sequence[Attempt]) -> bool:
    first = attempts[0]
    return _overfits(first) and len(attempts) == 1 and first.card.config.weight_decay is None


def _with_third_variable(kept: Attempt, task: Task) -> ModelCard:
    """The card with a third variable, if the user left that open and the scenes allow it."""
    counts = task.corpus.region_counts[task.corpus.scene_of_row].astype(float)
    card, counts = kept.card, counts * (1 + kept.network.encoder.cell_count)
    crowded = counts.max() > _AFFORDABLE_REGIONS or (counts**3).mean() > _AFFORDABLE_TRIPLES
    if card.config.variables is not None or counts.max() < 3 or crowded:
        return card
    return card.updated(variables=3, slots=card.config.slots or 3)
