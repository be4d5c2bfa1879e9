"""Hidden features of regions and of pairs of them, with no path from one facet to another."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.encoders.regions.base import Facet
from groundling.models.nes.layers import region_layer

_CODE_SIZE = 16


class FacetFeatures(nn.Module):
    """Each facet's features are normalised, so that the size of a weight means something."""

    def __init__(self, facets: tuple[Facet, ...]) -> None:
        super().__init__()
        self.facet_sizes = [facet.size for facet in facets]
        self.region_size = max(32, 128 // len(facets))
        self.pair_size = max(16, 64 // len(facets))
        self.regions = nn.ModuleList(
            region_layer(size, self.region_size) for size in self.facet_sizes
        )
        self.codes = nn.ModuleList(_Anchored(_first_code(size)) for size in self.facet_sizes)
        self.pair_weights = _Anchored(
            0.2 * torch.randn(len(facets), 2 * _CODE_SIZE, self.pair_size)
        )
        self.pair_biases = _Anchored(0.3 * torch.randn(len(facets), 1, self.pair_size))

    def of_regions(self, events: Tensor) -> Tensor:
        """[scene, region, facet * feature]"""
        facets = zip(self.regions, events.split(self.facet_sizes, dim=-1), strict=True)
        hidden = torch.stack([layer(facet) for layer, facet in facets], dim=2).relu()
        return functional.layer_norm(hidden, [self.region_size]).flatten(2)

    def of_pairs(self, events: Tensor) -> Tensor:
        """[scene, region * region, facet * feature], from the difference of the two alone."""
        facets = zip(self.codes, events.split(self.facet_sizes, dim=-1), strict=True)
        codes = torch.stack(
            [facet @ code() for code, facet in facets]
        )  # [facet, scene, region, code]
        differences = (codes[:, :, :, None] - codes[:, :, None]).flatten(1, 3)
        inputs = torch.cat([differences, differences.abs()], dim=-1)
        hidden = torch.baddbmm(self.pair_biases(), inputs, self.pair_weights()).relu()
        hidden = functional.layer_norm(hidden, [self.pair_size])
        return hidden.transpose(0, 1).reshape(len(events), events.shape[1] ** 2, -1)


class _Anchored(nn.Module):
    """Weights that decay towards their start, not towards zero.

    Otherwise, once "left" is learned, the pairs' features forget the vertical before "above" is.
    """

    start: Tensor

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.register_buffer("start", start)
        self.change = nn.Parameter(torch.zeros_like(start))

    def forward(self) -> Tensor:
        return self.start + self.change


def _first_code(size: int) -> Tensor:
    """A small facet passes through, so that its own axes are the first to be compared."""
    if size <= _CODE_SIZE:
        return torch.eye(size, _CODE_SIZE)
    return torch.randn(size, _CODE_SIZE) / math.sqrt(3 * size)
