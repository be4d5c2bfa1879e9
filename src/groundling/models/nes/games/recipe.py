"""Trains a listener: one attempt, to its last step."""

import logging
from dataclasses import replace

import torch

from groundling.encoders.regions.base import Facet
from groundling.encoders.regions.objects import ObjectEncoder
from groundling.models.card import ModelCard
from groundling.models.nes.games.lexicon import meaning_size
from groundling.models.nes.games.model import Listener
from groundling.models.nes.games.objective import GameObjective
from groundling.models.nes.games.settings import FOR_HOLDERS, FOR_THINGS
from groundling.models.recipe import Attempt, Recipe
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.optimiser import ParameterGroup, Schedule
from groundling.training.task import Task

logger = logging.getLogger(__name__)


def is_game(run: Run, card: ModelCard) -> bool:
    """Holders that have looks of their own, or are not the candidates, need the logic."""
    is_simple = not card.holders or (card.only_holders and card.plain_holders)
    return run.open_text is not None and card.supervision == ("choice",) and is_simple


class GameRecipe(Recipe):
    epochs, fewest_steps = 18, 320

    def __init__(self) -> None:
        super().__init__(Listener)

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        return meaning_size(facets)

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return Listener(sizes, card.thresholds, pretrained=card.config.word_vectors is not None)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return Cost(2)

    @torch.no_grad()
    def prepare(self, network: Network, task: Task) -> None:
        super().prepare(network, task)
        assert isinstance(network.model, Listener)
        if isinstance(encoder := network.encoder, ObjectEncoder):
            events = encoder(task.corpus.sample_regions(task.training_rows))
            unordered = [facet.name in encoder.unordered for facet in encoder.facets]
            network.model.lexicon.adapt(events, unordered)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        logger.info(f"Attempt {len(run.fits) + 1}, with phrases")
        settings = FOR_HOLDERS if card.only_holders else FOR_THINGS
        objective = GameObjective(run, card, settings)
        words = [*network.move(run.device).embedding.parameters()]
        groups = [ParameterGroup(words, rate_factor=settings.word_rate)]
        return self.attempt(run, card, network, objective=objective, groups=groups)

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        """A few validation rows cannot tell two sets of weights apart."""
        return replace(super().schedule(run, card), keeps_last=True)
