"""AdamW, with a warm-up, a delay for a model's late parameters, and a cooling at the end."""

from dataclasses import dataclass

import torch
from torch import Tensor

from groundling.runtime.network import Network
from groundling.training.oddities import Oddities
from groundling.training.open_text import OpenText

_WARM_UP_STEPS = 30
_LATE_WARM_UP_STEPS = 100
_COOLING_SHARE = 0.4


@dataclass(frozen=True)
class Schedule:
    attempt: int
    steps: int
    batch_size: int
    passes: int
    learning_rate: float
    weight_decay: float
    delay: int
    """Steps for which the model's `late_parameters` stand still."""
    contrast: bool
    open_text: OpenText | None
    oddities: Oddities | None = None
    """What an earlier attempt got wrong, and this one is kept from."""


class Optimiser:
    def __init__(self, network: Network, schedule: Schedule) -> None:
        late = network.model.late_parameters()
        early = [one for one in network.parameters() if not any(one is other for other in late)]
        self._schedule = schedule
        self._adam = torch.optim.AdamW(
            [{"params": early}, {"params": late}],
            betas=(0.9, 0.98),
            weight_decay=schedule.weight_decay,
            fused=True,
        )

    def step(self, number: int) -> None:
        """`number` counts from 1."""
        schedule = self._schedule
        cooling = (1 - (number - 1) / schedule.steps) / _COOLING_SHARE + 0.01
        rate = late_rate = min(1, number / _WARM_UP_STEPS, cooling)
        if schedule.delay:
            late_rate = min(rate, max(number - schedule.delay, 0) / _LATE_WARM_UP_STEPS)
        for group, share in zip(self._adam.param_groups, (rate, late_rate), strict=True):
            group["lr"] = schedule.learning_rate * share
        self._adam.step()

    def tensors(self) -> dict[str, Tensor]:
        state = self._adam.state_dict()["state"]
        return {f"{index}/{name}": one for index in state for name, one in state[index].items()}

    def load(self, tensors: dict[str, Tensor]) -> None:
        whole = self._adam.state_dict()
        for key, tensor in tensors.items():
            index, name = key.split("/")
            whole["state"].setdefault(int(index), {})[name] = tensor.clone()
        self._adam.load_state_dict(whole)
