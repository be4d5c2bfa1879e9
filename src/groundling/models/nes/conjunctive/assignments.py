"""Assignments of regions to variables, and the existential closure over them (equations 7 and 8).

A table of assignments has one region axis for each variable: [batch, region, ..., region].
A scene with fewer regions than variables is topped up with vacancies. A word routed to a vacancy
is false, so a variable needs a region only if some word uses it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from groundling.runtime.interface import ModelInput
from groundling.runtime.probabilities import RULED_OUT


@dataclass(frozen=True)
class Domain:
    """The events that variables range over, with at least one place for each variable."""

    events: Tensor  # [scene, region, event_feature], zero where there is no region
    real: Tensor  # [scene, region]
    variable_count: int
    has_vacancies: bool
    owners: Tensor | None = None  # [region]: for a cell the region it is in, else the region itself

    @classmethod
    def of(cls, batch: ModelInput, variable_count: int) -> "Domain":
        """With cells, the regions come first and then each one's cells in turn."""
        events, real, owners = batch.events, batch.region_mask, None
        if batch.cells is not None:
            regions = torch.arange(real.shape[1], device=real.device)
            owners = torch.cat([regions, regions.repeat_interleave(batch.cells.shape[2])])
            events, real = torch.cat([events, batch.cells.flatten(1, 2)], dim=1), real[:, owners]
        elif (missing := variable_count - real.shape[1]) > 0:
            events, real = pad(events, (0, 0, 0, missing)), pad(real, (0, missing))
        has_vacancies = owners is None and not bool(real[:, :variable_count].all())
        events = events if real.all() else torch.where(real[..., None], events, 0)
        return cls(events, real, variable_count, has_vacancies, owners)

    def allowed(self) -> Tensor:
        """[scene, region, ..., region]: the assignments that exist.

        With cells, the first variable binds a region, and the rest other regions or its own cells.
        """
        count = self.variable_count
        places = torch.arange(self.real.shape[1], device=self.real.device)
        usable = self.real | (places < count) if self.has_vacancies else self.real
        different = (places[:, None] != places)[None]
        allowed = spread(usable, [0], count)
        for variable in range(1, count):
            allowed = allowed & spread(usable, [variable], count)
            for earlier in range(variable):
                allowed = allowed & spread(different, [earlier, variable], count)
        if self.owners is not None:
            whole = self.owners == places
            in_reach = whole | (self.owners == places[:, None])
            allowed = allowed & spread(whole[None], [0], count)
            for variable in range(1, count):
                allowed = allowed & spread(in_reach[None], [0, variable], count)
        return allowed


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
    weights = (beta * below).exp().masked_fill(log_scores <= RULED_OUT, 0) + 1e-30
    return best[..., 0] + ((weights * below.exp()).sum(-1) / weights.sum(-1)).log()
