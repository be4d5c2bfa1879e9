"""The gradient of one batch, from one process or from several."""

from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from groundling.runtime.batching import Indices
from groundling.runtime.devices import seeded
from groundling.runtime.network import Network
from groundling.runtime.processes import ProcessGroup
from groundling.training.objective import Objective

_SCORES_AT_ONCE = 8_000_000


class _ObjectiveModule(nn.Module):
    """The objective as a module's forward pass, which DistributedDataParallel needs."""

    def __init__(self, network: Network, objective: Objective) -> None:
        super().__init__()
        self.network, self.objective = network, objective

    def forward(self, rows: Indices) -> tuple[Tensor, float]:
        loss = self.objective(self.network, rows)
        return loss.total, loss.supervised


class Gradients:
    """Cuts each batch into `passes`, which the processes take in turn.

    A pass has its own random numbers and batch statistics, so it gives the same wherever it runs.
    """

    def __init__(
        self, network: Network, objective: Objective, group: ProcessGroup, passes: int
    ) -> None:
        self._network, self._corpus = network, objective.task.corpus
        self._group, self._passes = group, passes
        self._loss: nn.Module = _ObjectiveModule(network, objective)
        if group.size > 1:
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
        own = range(self._group.rank, self._passes, self._group.size)
        for index in own:
            for buffer, value in zip(self._statistics, start, strict=True):
                buffer.copy_(value)
            # Every process must take part in every step, even with nothing to add.
            part, share = parts[index] if len(parts[index]) else rows, len(parts[index]) / len(rows)
            with seeded(seed + index, self._network.device):
                sums[0] += self._one_pass(part, share, last=index == own[-1])
            for total, buffer in zip(sums[1:], self._statistics, strict=True):
                total += buffer * share
        flat = torch.cat(sums)
        if self._group.size > 1:
            torch.distributed.all_reduce(flat)
        loss, *means = flat.split([len(total) for total in sums])
        for buffer, mean in zip(self._statistics, means, strict=True):
            buffer.copy_(mean)
        return float(loss)

    def _one_pass(self, rows: Indices, share: float, last: bool) -> float:
        """Add the gradient of these rows, in several chunks if the scenes are crowded."""
        total = 0.0
        chunks = self._corpus.in_batches(rows, self._network.cost, _SCORES_AT_ONCE)
        for chunk in chunks:
            waits = self._group.size > 1 and not (last and chunk is chunks[-1])
            with self._loss.no_sync() if waits else nullcontext():  # type: ignore[operator]
                objective, loss = self._loss(chunk)
                weight = share * len(chunk) / len(rows)
                # DistributedDataParallel averages over the processes, and a sum is wanted.
                (objective * (weight * self._group.size)).backward()
            total += loss * weight
        return total
