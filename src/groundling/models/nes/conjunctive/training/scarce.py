"""Training on few labelled sentences, with each word's classifier held to its first meaning."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.models.nes.exemplars import FirstMeanings
from groundling.models.nes.settings import ramp
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective, TrainingBatch, supervised_loss
from groundling.training.optimiser import Schedule

_MOST_ROWS = 2500
_STEPS = 500
_REGIONS_PER_STEP = 256
_HOLD, _OFFSETS = 4.0, 0.05
_HELD_UNTIL = 0.2
_CERTAIN = 10.0  # in nats
_MOST_PENALTY = 6.0


def is_scarce(run: Run, card: ModelCard) -> bool:
    """Only attributes are near or far before any training."""
    task = run.task
    has_regions = task.corpus.region_counts[task.training_scenes].any()
    is_plain = card.encoder.kind == "objects" and card.supervision == ("label",)
    return bool(is_plain and has_regions and len(task.training_rows) <= _MOST_ROWS)


def scarce_schedule(usual: Schedule, card: ModelCard) -> Schedule:
    """To the last step: a few validation rows cannot tell two models apart."""
    steps = card.config.steps or _STEPS
    size, delay = max(usual.batch_size // 2, 1), bool(usual.delay) * (steps // 10)
    return replace(usual, steps=steps, batch_size=size, delay=delay, keeps_last=True)


class ScarceObjective(Objective):
    def __init__(self, run: Run, network: Network) -> None:
        super().__init__(run.task, run.open_text)
        rows = run.task.training_rows
        self._meanings = FirstMeanings.of(network.move(run.device), run.task, rows)
        self._plain = self._meanings.sure
        self._corrections = Corrections(self._meanings.spellings[self._plain, 0].tolist(), [])
        self._penalty = min(_MOST_ROWS / len(rows), _MOST_PENALTY)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        output = network.run(batch.inputs)
        # Relations are learned last, and would not start at all against the whole penalty.
        weight = 1 + (self._penalty - 1) * ramp(network.model.progress, 0.4, 0.8)
        loss = supervised_loss(replace(output, penalty=weight * output.penalty), batch)
        alike = self._corrections.penalty(network, batch.inputs, batch.table_rows)
        return replace(loss, total=loss.total + alike + self._straying(network).cpu())

    def _straying(self, network: Network) -> Tensor:
        """A word may have its first meaning, or none, or a part of it, but no other.

        The evidence sets the degree at first. Then, unless it is certain, the labels do.
        """
        model, meanings = network.model, self._meanings
        assert isinstance(model, Nes)
        chosen = torch.randperm(len(meanings.events))[:_REGIONS_PER_STEP]
        vectors, unfit = network.embedding(meanings.spellings), 1 - meanings.fits[:, chosen]
        logits = model.lexicon.alone(vectors, meanings.events[chosen]).logits[0]
        degrees = ((-logits.detach()).sigmoid() * unfit).sum(1) / (unfit.square().sum(1) + 1e-6)
        least = (meanings.evidence - _CERTAIN * (model.progress > _HELD_UNTIL)).sigmoid()
        targets = 1 - degrees.clamp(max=1).maximum(least)[:, None] * unfit
        # Negation spares a word's offset, so only a word without one is wholly turned round.
        offsets = model.lexicon.offset(vectors[self._plain], 1).square().sum()
        held = functional.binary_cross_entropy_with_logits(logits, targets)
        return _HOLD * held + _OFFSETS * offsets / self._plain.sum().clamp(min=1)
