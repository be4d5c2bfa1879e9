"""What training minimises on a batch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelInput, ModelOutput
from groundling.runtime.network import Batch, Network
from groundling.training.open_text import OpenText
from groundling.training.sampling import shuffled_batches
from groundling.training.supervision import Supervision
from groundling.training.task import Task


@dataclass(frozen=True)
class TrainingBatch:
    inputs: ModelInput  # on the network's device
    supervision: Supervision  # on the CPU
    table_rows: Tensor  # [spelling]: each word's own row of the embedding table

    @property
    def candidate_mask(self) -> Tensor:
        """[batch, region], on the CPU."""
        return self.inputs.candidate_mask.cpu()


@dataclass(frozen=True)
class Loss:
    total: Tensor  # a scalar on the CPU, which is minimised
    supervised: float  # its part without penalties, which is reported


class Objective:
    """The supervised loss plus the model's penalty. A recipe's subclass overrides `loss`."""

    def __init__(self, task: Task, open_text: OpenText | None) -> None:
        self.task, self.open_text = task, open_text

    def __call__(self, network: Network, rows: Indices) -> Loss:
        """`loss` on these rows, with the noise and the ridge that open text gets."""
        batch = self.batch(network, rows)
        inputs = network.embed(batch)
        if self.open_text:
            inputs = _with_noise(inputs, self.open_text.noise)
        supervision = self.task.supervision[rows]
        loss = self.loss(network, TrainingBatch(inputs, supervision, batch.spellings[:, 0]))
        if not self.open_text:
            return loss
        ridge = self.open_text.ridge(network.model.progress)
        return replace(loss, total=loss.total + ridge * network.embedding.squared_drift().cpu())

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        """The rows of each step after the first `start`, without end."""
        batches = shuffled_batches(self.task.corpus, self.task.training_rows, batch_size, random)
        # Drawing the earlier batches again leaves the generator as it was.
        next(islice(batches, start, start), None)
        return batches

    def after_step(self) -> None:
        """Every process calls this, once all of them have made their passes."""

    def after_check(self) -> None:
        """Forget whatever a run that resumed from this check would not know."""

    def tensors(self) -> dict[str, Tensor]:
        """What it has learned itself, for the checkpoint."""
        return {}

    def load(self, tensors: dict[str, Tensor]) -> None:
        """Go on from what `tensors` gave."""

    def batch(self, network: Network, rows: Indices) -> Batch:
        return self.task.corpus.batch(rows)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        """The mean over the batch's rows."""
        return supervised_loss(network.run(batch.inputs), batch)


def supervised_loss(output: ModelOutput, batch: TrainingBatch) -> Loss:
    losses = batch.supervision.metrics(output, batch.candidate_mask).loss
    total = mean = losses.mean()
    if output.sample_log_probabilities is not None:
        # REINFORCE, with the batch's mean loss as its baseline.
        total = total + ((losses - mean).detach() * output.sample_log_probabilities).mean()
    return Loss(total + output.penalty, mean.item())


def _with_noise(batch: ModelInput, spread: float) -> ModelInput:
    def noisy(values: Tensor) -> Tensor:
        return values + spread * torch.randn_like(values)

    cells = None if batch.cells is None else noisy(batch.cells)
    return replace(batch, events=noisy(batch.events), cells=cells)
