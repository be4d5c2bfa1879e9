"""A foothold for the words, then one run of the training loop."""

from dataclasses import replace

import numpy as np

from groundling.encoders.regions.base import Facet
from groundling.models.card import ModelCard
from groundling.models.nes.logic.lexicon import meaning_sizes
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.foothold import find_foothold
from groundling.models.nes.logic.training.objective import LogicObjective
from groundling.models.recipe import Attempt, Recipe
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Objective
from groundling.training.optimiser import ParameterGroup, Schedule

_FOOTHOLD_STEPS = 400
_EPOCHS = 40
_FEWEST_STEPS = 400


class LogicRecipe(Recipe):
    def __init__(self) -> None:
        super().__init__(LogicNes)

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        return sum(meaning_sizes(facets, card.numerals))

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return LogicNes(sizes, card.numerals, card.thresholds, holders=card.holders)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return Cost(2)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        steps = min(_FOOTHOLD_STEPS, self.schedule(run, card).steps)
        find_foothold(network.move(run.device), run.task, steps, np.random.default_rng(card.seed))
        return self.attempt(run, card, network)

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        """A batch has three quarters of the usual rows, since each is read some twenty ways."""
        usual = super().schedule(run, card)
        size = max(3 * usual.batch_size // 4, 1)
        enough = max(_EPOCHS * len(run.task.training_rows) // size, _FEWEST_STEPS)
        steps = card.config.steps or min(enough, self.model.steps)
        return replace(usual, steps=steps, batch_size=size, delay=0, patient=True)

    def parameter_groups(self, network: Network, schedule: Schedule) -> list[ParameterGroup]:
        assert isinstance(network.model, LogicNes)
        features = [*network.model.lexicon.parameters(), *network.encoder.parameters()]
        return [
            ParameterGroup([*network.embedding.parameters()], weight_decay=0.03),
            ParameterGroup(features, rate_factor=0.5, weight_decay=0.01),
        ]

    def objective(self, run: Run, card: ModelCard) -> Objective:
        return LogicObjective(run.task, card.seed, self.schedule(run, card).steps)
