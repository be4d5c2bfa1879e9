"""The gradient of one batch, from one process or from a team of them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from groundling.models.nes.conjunctive.model import Nes
from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.runtime.processes import Team
from groundling.training import contrast
from groundling.training.optimiser import Schedule
from groundling.training.supervision import CHOICE
from groundling.training.task import Task

_SCORES_AT_ONCE = 8_000_000
_TARGET_FITS = 0.02


class _Loss(nn.Module):
    def __init__(self, network: Network, task: Task, schedule: Schedule) -> None:
        super().__init__()
        self.network, self.task, self.schedule = network, task, schedule

    def forward(self, rows: Indices) -> tuple[Tensor, float]:
        """What is minimised, and the supervised part of it."""
        batch, supervision = self.task.corpus.batch(rows), self.task.supervision[rows]
        embedded = self.network.embed(batch)
        if open_text := self.schedule.open_text:
            embedded = _with_noise(embedded, open_text.noise)
        if self.schedule.contrast and self.network.model.progress < contrast.UNTIL:
            output = contrast.with_contrast(self.network, embedded, supervision.holds())
        else:
            output = self.network.run(embedded)
        losses = supervision.mark(output, batch.region_mask[batch.scene_index]).loss
        loss = losses.mean()
        if output.sample_log_probabilities is not None:
            # REINFORCE, with the batch's mean loss as its baseline.
            regret = (losses - loss).detach()
            loss = loss + (regret * output.sample_log_probabilities).mean()
        if open_text:
            ridge = open_text.ridge(self.network.model.progress)
            loss = loss + ridge * self.network.embedding.squared_drift().cpu()
        if isinstance(self.network.model, Nes) and (oddities := self.schedule.oddities):
            loss = loss + oddities.penalty(self.network.model, embedded, batch.spellings[:, 0])
        if isinstance(self.network.model, Nes) and (chosen := supervision.kind == CHOICE).any():
            # A choice fixes only the ratios of scores, which could otherwise all sink to 0.
            logits = output.candidate_logits
            targets = logits[supervision.referents[:, : logits.shape[1]] & chosen[:, None]]
            loss = loss + _TARGET_FITS * nn.functional.softplus(-targets).sum() / len(rows)
        return loss + output.penalty, losses.mean().item()


def _with_noise(batch: ModelInput, spread: float) -> ModelInput:
    def noisy(values: Tensor) -> Tensor:
        return values + spread * torch.randn_like(values)

    cells = None if batch.cells is None else noisy(batch.cells)
    return replace(batch, events=noisy(batch.events), cells=cells)


class Gradients:
    """Cuts each batch into `passes`, which the team's processes take in turn.

    A pass has its own random numbers and batch statistics, so it gives the same wherever it runs.
    """

    def __init__(self, network: Network, task: Task, team: Team, schedule: Schedule) -> None:
        self._network, self._corpus = network, task.corpus
        self._team, self._passes = team, schedule.passes
        self._loss: nn.Module = _Loss(network, task, schedule)
        if team.size > 1:
            self._loss = DistributedDataParallel(
                self._loss, broadcast_buffers=False, find_unused_parameters=True
            )
        self._statistics = [
            buffer
            for name, buffer in network.named_buffers()
            if name.endswith(("running_mean", "running_var"))
        ]

    def accumulate(self, rows: Indices) -> float:
        """Adds the batch's gradient to the parameters' own, and returns its mean loss."""
        if self._passes == 1 and self._network.device.type == "cpu":
            return self._one_pass(rows, 1.0, last=True)
        seed = int(torch.randint(2**62, ()))
        start = [buffer.clone() for buffer in self._statistics]
        sums = [torch.zeros(1).to(self._network.device), *map(torch.zeros_like, start)]
        parts = np.array_split(rows, self._passes)
        own = range(self._team.rank, self._passes, self._team.size)
        for index in own:
            for buffer, value in zip(self._statistics, start, strict=True):
                buffer.copy_(value)
            # Every process must take part in every step, even with nothing to add.
            part, share = parts[index] if len(parts[index]) else rows, len(parts[index]) / len(rows)
            with _seeded(seed + index):
                sums[0] += self._one_pass(part, share, last=index == own[-1])
            for total, buffer in zip(sums[1:], self._statistics, strict=True):
                total += buffer * share
        flat = torch.cat(sums)
        if self._team.size > 1:
            torch.distributed.all_reduce(flat)
        loss, *means = flat.split([len(total) for total in sums])
        for buffer, mean in zip(self._statistics, means, strict=True):
            buffer.copy_(mean)
        return float(loss)

    def _one_pass(self, rows: Indices, share: float, last: bool) -> float:
        """In several chunks if the scenes are crowded."""
        total = 0.0
        chunks = self._corpus.in_batches(rows, self._network.cost, _SCORES_AT_ONCE)
        for chunk in chunks:
            waits = self._team.size > 1 and not (last and chunk is chunks[-1])
            with self._loss.no_sync() if waits else nullcontext():  # type: ignore[operator]
                objective, loss = self._loss(chunk)
                weight = share * len(chunk) / len(rows)
                # DistributedDataParallel averages over the processes, and a sum is wanted.
                (objective * (weight * self._team.size)).backward()
            total += loss * weight
        return total


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """The CPU's generator goes on afterwards as if untouched, so it alone needs saving."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield
