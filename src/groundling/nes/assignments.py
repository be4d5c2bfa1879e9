"""Assignments of regions to variables, and the existential closure over them (equations 7 and 8).

A table of assignments has one region axis for each variable: [batch, region, ..., region].
A scene with fewer regions than variables is topped up with vacancies. A word routed to a vacancy
is false, so a variable needs a region only if some word uses it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

IMPOSSIBLE = -1e4
"""The log score of an assignment that does not exist. Finite, so that gradients stay so."""
VACANCY = -12.0
"""The log score of a word whose argument has no region."""


@dataclass(frozen=True)
class Domain:
    """The events that variables range over, with at least one place for each variable."""

    events: Tensor  # [scene, region, event_feature], zero where there is no region
    real: Tensor  # [scene, region]
    allowed: Tensor  # [scene, region, ..., region]
    has_vacancies: bool

    @classmethod
    def of(cls, events: Tensor, region_mask: Tensor, variable_count: int) -> "Domain":
        missing = max(variable_count - region_mask.shape[1], 0)
        real = torch.nn.functional.pad(region_mask, (0, missing))
        events = torch.nn.functional.pad(events, (0, 0, 0, missing)) if missing else events
        places = torch.arange(real.shape[1], device=real.device)
        usable = real | (places < variable_count)
        different = (places[:, None] != places)[None]
        allowed = spread(usable, [0], variable_count)
        for variable in range(1, variable_count):
            allowed = allowed & spread(usable, [variable], variable_count)
            for earlier in range(variable):
                allowed = allowed & spread(different, [earlier, variable], variable_count)
        has_vacancies = not bool(real[:, :variable_count].all())
        return cls(torch.where(real[..., None], events, 0), real, allowed, has_vacancies)


def spread(table: Tensor, variables: Sequence[int], variable_count: int) -> Tensor:
    """View a table whose last axes belong to `variables` as one over all the variables."""
    leading = table.dim() - len(variables)
    order = sorted(range(len(variables)), key=variables.__getitem__)
    table = table.permute(*range(leading), *(leading + axis for axis in order))
    axes = [slice(None) if variable in variables else None for variable in range(variable_count)]
    return table[(..., *axes)]


def at(table: Tensor, regions: Sequence[int]) -> Tensor:
    """[word, region, ..., region] -> [word], for one choice of regions."""
    for region in regions:
        table = table[:, region]
    return table


def bounded_max(log_scores: Tensor, beta: float) -> Tensor:
    """Equation 8 over the last axis, in log space. It never exceeds the max."""
    best = log_scores.detach().amax(-1, keepdim=True)
    # The floor keeps exp out of the denormal range, where it is many times slower.
    below = (log_scores - best).clamp(min=-60 / (beta + 1))
    weights = (beta * below).exp().masked_fill(log_scores <= IMPOSSIBLE, 0) + 1e-30
    return best[..., 0] + ((weights * below.exp()).sum(-1) / weights.sum(-1)).log()


def logit_of(log_probability: Tensor) -> Tensor:
    return log_probability - torch.log(1e-6 - torch.expm1(log_probability.clamp(max=0)))
