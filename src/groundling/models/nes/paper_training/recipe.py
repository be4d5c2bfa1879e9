"""`nes-paper` meets small scenes first, and starts again if validation stays poor."""

import logging
from collections.abc import Iterator
from itertools import count

import numpy as np

from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.conjunctive.training.recipe import PaperRecipe
from groundling.models.recipe import Attempt
from groundling.runtime.batching import Indices
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Objective
from groundling.training.optimiser import ParameterGroup, Schedule
from groundling.training.sampling import shuffled_batches

logger = logging.getLogger(__name__)

_ROUTER_SIZE, _HIDDEN_SIZE = 48, 128
"""The widths of the baselines' BiLSTM and of their MLP."""
_OUTPUT_RATE = 8.0
_GOOD_ENOUGH = 0.95
_SMALL_SCENES_UNTIL = 0.4
_SMALL_SHARE = 0.3


class PaperNesRecipe(PaperRecipe):
    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        model = super().build(card, sizes)
        if isinstance(model, PaperNes):
            model.draw_weights(_ROUTER_SIZE, _HIDDEN_SIZE)
        return model

    def parameter_groups(self, network: Network, schedule: Schedule) -> list[ParameterGroup]:
        """Equation 6 divides by the length, so one false word needs a logit of -20 or so."""
        assert isinstance(network.model, PaperNes)
        return [ParameterGroup(list(network.model.output.parameters()), _OUTPUT_RATE)]

    def objective(self, run: Run, card: ModelCard) -> Objective:
        if run.open_text:
            return super().objective(run, card)
        return _SmallScenesFirst(run, self.schedule(run, card).steps)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        kept = self.attempt(run, card, network)
        # People's text is never nearly solved, so a low score there is no sign of a bad start.
        for _ in range(0 if run.open_text else card.config.attempts - 1):
            solved = kept.accuracy >= _GOOD_ENOUGH
            if solved or not run.clock.allows_another_attempt():
                break
            logger.info(f"Attempt {len(run.fits) + 1}")
            latest = self.attempt(run, card, _with_new_model(card, kept.network))
            kept = min(kept, latest, key=lambda attempt: attempt.fit.best.validation_loss)
        return kept


class _SmallScenesFirst(Objective):
    """They have few assignments, so each step is cheaper and says more clearly what was meant."""

    def __init__(self, run: Run, steps: int) -> None:
        super().__init__(run.task, run.open_text)
        self._steps = steps

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        corpus, rows = self.task.corpus, self.task.training_rows
        regions = corpus.region_counts[corpus.scene_of_row[rows]]
        is_small = regions <= max(np.quantile(regions, _SMALL_SHARE), 3)
        small = shuffled_batches(corpus, rows[is_small], batch_size, random)
        every = shuffled_batches(corpus, rows, batch_size, random)

        def draw(step: int, progress: float) -> Indices:
            return next(small if max(step / self._steps, progress) < _SMALL_SCENES_UNTIL else every)

        # Drawing the earlier batches again leaves the generator as it was.
        for step in range(1, start + 1):
            draw(step, 0)
        return (draw(step, network.model.progress) for step in count(start + 1))


def _with_new_model(card: ModelCard, earlier: Network) -> Network:
    """The word vectors and the encoder go on from where they were."""
    network = build_network(card)
    network.embedding.load_state_dict(earlier.embedding.state_dict())
    network.embedding.given = earlier.embedding.given
    network.encoder.load_state_dict(earlier.encoder.state_dict())
    return network
