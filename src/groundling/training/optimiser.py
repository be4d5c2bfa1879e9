"""AdamW, with a warm-up, a delay for a model's late parameters, and a cooling at the end."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from groundling.runtime.network import Network

_WARM_UP_STEPS = 30
_LATE_WARM_UP_STEPS = 100
_COOLING_SHARE = 0.4


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int
    passes: int
    learning_rate: float
    weight_decay: float
    checks: int = 12
    """How many times the network is scored on validation, at even intervals."""
    delay: int = 0
    """Steps for which the `late` groups of parameters stand still."""
    patient: bool = False
    """Whether to go on to the last step even when validation no longer improves."""
    keeps_last: bool = False
    """Whether to end with the last weights, whatever validation makes of the earlier ones."""
    begins: float = 0.0
    """The model's `progress` before the first step, for an attempt that goes on from another."""


@dataclass(frozen=True)
class ParameterGroup:
    parameters: Sequence[nn.Parameter]
    rate_factor: float = 1.0  # a multiple of the schedule's learning rate
    weight_decay: float | None = None  # in place of the schedule's
    late: bool = False
    paces: Tensor | None = None  # [column]: the share of each of Adam's steps that it takes


class Optimiser:
    """Parameters in none of the `groups` follow the schedule as it is."""

    def __init__(
        self, network: Network, schedule: Schedule, groups: Sequence[ParameterGroup]
    ) -> None:
        grouped = {id(one) for group in groups for one in group.parameters}
        rest = ParameterGroup([one for one in network.parameters() if id(one) not in grouped])
        self._schedule, self._groups = schedule, [rest, *groups]
        self._adam = torch.optim.AdamW(
            [{"params": group.parameters} for group in self._groups],
            betas=(0.9, 0.98),
            weight_decay=schedule.weight_decay,
            fused=True,
        )

    def step(self, number: float) -> None:
        """`number` is the place in the schedule, from 1."""
        schedule = self._schedule
        cooling = (1 - (number - 1) / schedule.steps) / _COOLING_SHARE + 0.01
        rate = late_rate = min(1, number / _WARM_UP_STEPS, cooling)
        if schedule.delay:
            late_rate = min(rate, max(number - schedule.delay, 0) / _LATE_WARM_UP_STEPS)
        for options, group in zip(self._adam.param_groups, self._groups, strict=True):
            share = late_rate if group.late else rate
            options["lr"] = schedule.learning_rate * share * group.rate_factor
            if group.weight_decay is not None:
                options["weight_decay"] = group.weight_decay
        paced = [
            (one.detach(), one.detach().clone(), group.paces)
            for group in self._groups
            if group.paces is not None
            for one in group.parameters
        ]
        self._adam.step()
        for weights, before, paces in paced:
            weights.lerp_(before, 1 - paces.to(weights))

    def tensors(self) -> dict[str, Tensor]:
        state = self._adam.state_dict()["state"]
        return {f"{index}/{name}": one for index in state for name, one in state[index].items()}

    def load(self, tensors: dict[str, Tensor]) -> None:
        whole = self._adam.state_dict()
        for key, tensor in tensors.items():
            index, name = key.split("/")
            whole["state"].setdefault(int(index), {})[name] = tensor.clone()
        self._adam.load_state_dict(whole)
