"""How a kind of model is built and trained. A model with other needs brings a subclass."""

import math
from dataclasses import dataclass

from groundling.encoders.regions.base import Facet
from groundling.encoders.regions.specs import CropEncoderSpec
from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Fit, Run, fit
from groundling.training.objective import Objective
from groundling.training.optimiser import ParameterGroup, Schedule
from groundling.training.task import Task

_STEPS_FOR_A_NEW_CNN = 3000
_SOLVED = 0.995
_FIRST_DELAY, _LATER_DELAY = 0.1, 0.03


@dataclass(frozen=True)
class Attempt:
    """A trained network, with the card that describes it."""

    card: ModelCard
    network: Network
    schedule: Schedule
    fit: Fit

    @property
    def accuracy(self) -> float:
        """On the validation rows, with the weights that were kept."""
        return self.fit.best.validation_accuracy


def is_solved(attempt: Attempt) -> bool:
    return attempt.accuracy >= _SOLVED


class Recipe:
    """The default: `Model(sizes)`, trained once on the supervised loss.

    `registry.py` says which models have a recipe of their own.
    """

    epochs, fewest_steps = 25, 400
    """The length of an attempt on people's own text."""

    def __init__(self, model: type[Model]) -> None:
        self.model = model

    def shape(self, config: Config) -> tuple[int, int]:
        """The card's `variables` and `slots`."""
        variables = config.variables or max(config.slots or 2, 2)
        return variables, config.slots or min(variables, 2)

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        """How many columns of the model's own follow each word's vector. They start at zero."""
        return 0

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        """An untrained model. Whatever decides its answers must come from the card."""
        return self.model(sizes)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        """How the work grows with a scene. The card may not have its words yet."""
        return Cost(1, cell_count)

    def prepare(self, network: Network, task: Task) -> None:
        """Set a new network up from the whole task, once, on the CPU, before the first step."""
        network.encoder.adapt(task.corpus.sample_regions(task.training_rows))

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        """Make one or more attempts, and return the one to keep."""
        return self.attempt(run, card, network)

    def for_every_row(self, run: Run, kept: ModelCard) -> "Recipe | None":
        """A recipe to learn the model again, with the rows that were carved off to validate."""
        return None

    def attempt(
        self,
        run: Run,
        card: ModelCard,
        network: Network,
        schedule: Schedule | None = None,
        objective: Objective | None = None,
        groups: list[ParameterGroup] | None = None,
    ) -> Attempt:
        """Train the network in place. What is not given is the recipe's own."""
        network.move(run.device)
        schedule = schedule or self.schedule(run, card)
        groups = groups or self.parameter_groups(network, schedule)
        result = fit(run, network, schedule, objective or self.objective(run, card), groups)
        return Attempt(card, network, schedule, result)

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        """For the run's next attempt: the configuration, over the model's own defaults."""
        config, model, first = card.config, self.model, not run.fits
        new_cnn = isinstance(card.encoder, CropEncoderSpec) and first
        usual = model.steps
        if run.open_text:
            usual = run.open_text.steps(config.batch_size, self.epochs, self.fewest_steps)
        steps = config.steps or max(usual, _STEPS_FOR_A_NEW_CNN * new_cnn)
        delay = math.ceil(steps * (_FIRST_DELAY if first else _LATER_DELAY))
        return Schedule(
            steps=steps,
            batch_size=config.batch_size,
            passes=config.passes or 1,
            learning_rate=config.learning_rate or model.learning_rate,
            weight_decay=model.weight_decay if config.weight_decay is None else config.weight_decay,
            delay=0 if "delay" in config.ablate else delay,
        )

    def parameter_groups(self, network: Network, schedule: Schedule) -> list[ParameterGroup]:
        """The parameters that learn otherwise than the rest."""
        return [ParameterGroup(network.model.late_parameters(), late=True)]

    def objective(self, run: Run, card: ModelCard) -> Objective:
        return Objective(run.task, run.open_text)
