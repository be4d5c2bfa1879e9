"""What all encoders of regions have in common."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groundling.data.schema import Scene

RegionArrays: TypeAlias = dict[str, NDArray[np.float32] | NDArray[np.uint8]]
"""Named arrays whose first axis is the region."""


@dataclass(frozen=True)
class Facet:
    """A run of an event's features that belong together, such as its position."""

    name: str
    size: int


class Encoder(nn.Module):
    """Turns regions into event values in two stages: `read` once, `forward` at every step."""

    facets: tuple[Facet, ...]
    cell_count: int = 0
    unordered: frozenset[str] = frozenset()  # the names of the facets that are categories

    def read(self, scene: Scene) -> RegionArrays:
        """All that does not depend on learned weights. A picture must have its boxes by now."""
        raise NotImplementedError

    def measures(self, regions: RegionArrays) -> dict[str, NDArray[np.float32]]:
        """Numbers that stay within a range in scenes of one kind, from what `read` gave."""
        return {}

    def use_device(self, device: torch.device) -> None:
        """Where `read` runs a frozen network, if it has one."""

    def adapt(self, regions: dict[str, Tensor]) -> None:
        """Take the scale of the features from the training regions."""
        raise NotImplementedError

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        """[region, event_feature], facet after facet.

        With cells it is [region, 1 + cell, event_feature]: the whole, then its grid row by row.
        """
        raise NotImplementedError


class Standardiser(nn.Module):
    """Centres each feature and gives each facet unit spread, keeping its proportions."""

    mean: Tensor
    spread: Tensor

    def __init__(self, facets: tuple[Facet, ...]) -> None:
        super().__init__()
        self.sizes = [facet.size for facet in facets]
        self.register_buffer("mean", torch.zeros(sum(self.sizes)))
        self.register_buffer("spread", torch.ones(sum(self.sizes)))

    def adapt(self, values: Tensor) -> None:
        sample = values[:: 1 + len(values) // 50_000].cpu().double()  # MPS has no float64
        self.mean.copy_(sample.mean(0))
        variances = sample.var(0, correction=0).split(self.sizes)
        spread = torch.cat([part.mean().sqrt().expand(len(part)) for part in variances])
        self.spread.copy_(torch.where(spread > 1e-12, spread, 1.0))

    def remoteness(self, values: NDArray[Any], size: int) -> NDArray[np.float32]:
        """[region]: how far the last `size` features are from their mean, on a log scale."""
        mean, spread = (one[-size:].cpu().numpy() for one in (self.mean, self.spread))
        squares = np.square((values[:, -size:] - mean) / spread).mean(1)
        return np.asarray(np.log(squares.clip(1e-6, 1e30)) / 2, np.float32)

    def forward(self, values: Tensor) -> Tensor:
        # The bound keeps a wild value in new data from overflowing into NaN.
        return ((values - self.mean) / self.spread).clamp(-1e4, 1e4)
