"""Event values from features that training does not change."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groundling.encoders.regions.base import Encoder, Facet, RegionArrays, Standardiser

LOOK = Facet("look", 64)
DROPOUT = 0.3


class FrozenEncoder(Encoder):
    """`read` gives `values`: the measured facets, then `size` features to project to a look."""

    def __init__(self, measured: tuple[Facet, ...], size: int) -> None:
        super().__init__()
        self.facets = (*measured, LOOK)
        self.standardise = Standardiser((*measured, Facet("features", size)))
        self.project = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(size, LOOK.size, bias=False))
        self.feature_size = size

    def measures(self, regions: RegionArrays) -> dict[str, NDArray[np.float32]]:
        return {"look": self.standardise.remoteness(regions["values"], self.feature_size)}

    def adapt(self, regions: dict[str, Tensor]) -> None:
        self.standardise.adapt(regions["values"])

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        values = self.standardise(regions["values"])
        look = self.project(values[:, -self.feature_size :])
        look = nn.functional.layer_norm(look, [LOOK.size])
        return torch.cat([values[:, : -self.feature_size], look], dim=1)
