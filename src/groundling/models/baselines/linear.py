"""A logistic regression on word-and-feature pairs: the first thing to try on people's data."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from groundling.encoders.regions.base import Facet
from groundling.models.baselines.parts import for_sentences, true_of_some
from groundling.models.card import ModelCard
from groundling.models.recipe import Recipe
from groundling.runtime.interface import Model, ModelInput, ModelOutput, Sizes
from groundling.runtime.network import Network
from groundling.runtime.probabilities import RULED_OUT, logit_of
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective, TrainingBatch
from groundling.training.optimiser import Schedule

_RIDGE = 1.0
_EPOCHS = 15


class Linear(Model):
    """A word's vector ends in its weights: one for each feature of an event, and then a bias.

    With `choices_only` it is a conditional logit: a softmax over the candidates' scores.
    """

    steps = 300
    learning_rate = 0.02
    weight_decay = 0.0

    def __init__(self, sizes: Sizes, *, choices_only: bool = False) -> None:
        super().__init__()
        self.width, self.choices_only = sizes.event + 1, choices_only

    def forward(self, batch: ModelInput) -> ModelOutput:
        words = batch.at_words(batch.word_vectors[:, -self.width :])
        weights = (words * batch.word_mask[..., None]).sum(1)
        features = for_sentences(batch, _features(_with_held(batch)))
        scores, mask = (features * weights[:, None]).sum(-1), batch.candidate_mask
        if self.choices_only:
            scores = logit_of(scores.masked_fill(~mask, RULED_OUT).log_softmax(1))
        return true_of_some(scores, mask, self.training)

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        return (_features(events) @ word_vector[-self.width :]).sigmoid()


def _features(events: Tensor) -> Tensor:
    return functional.pad(events, (0, 1), value=1.0)


def _with_held(batch: ModelInput) -> Tensor:
    """[scene, region, event_feature]: a holder also has the mean of what it holds."""
    if batch.parents is None:
        return batch.events
    regions = torch.arange(batch.parents.shape[1], device=batch.parents.device)
    holds = (batch.parents[:, None] == regions[:, None]).to(batch.events)
    return batch.events + holds @ batch.events / holds.sum(-1, keepdim=True).clamp(min=1)


class LinearRecipe(Recipe):
    """The ridge alone keeps it from memorising, so it runs to convergence."""

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        return sum(facet.size for facet in facets) + 1

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return Linear(sizes, choices_only=not card.has_verdicts)

    def schedule(self, run: Run, card: ModelCard) -> Schedule:
        usual = super().schedule(run, card)
        enough = _EPOCHS * len(run.task.training_rows) // usual.batch_size
        steps = card.config.steps or max(enough, self.model.steps)
        return replace(usual, steps=steps, keeps_last=True)

    def objective(self, run: Run, card: ModelCard) -> Objective:
        return _WithRidge(run.task, None)


class _WithRidge(Objective):
    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        assert isinstance(network.model, Linear)
        loss = super().loss(network, batch)
        size = network.embedding.table.weight[:, -network.model.width :].square().sum().cpu()
        return replace(loss, total=loss.total + _RIDGE * size / len(self.task.training_rows))
