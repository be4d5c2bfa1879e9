"""Hidden features of regions and of pairs of them, with no path from one facet to another."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.interface import Facet

_CODE_SIZE = 16


class FacetFeatures(nn.Module):
    """Each facet's features are normalised, so that the size of a weight means something."""

    def __init__(self, facets: tuple[Facet, ...]) -> None:
        super().__init__()
        self.facet_sizes = [facet.size for facet in facets]
        self.region_size = max(32, 128 // len(facets))
        self.pair_size = max(16, 64 // len(facets))
        self.regions = nn.ModuleList(nn.Linear(size, self.region_size) for size in self.facet_sizes)
        self.codes = nn.ModuleList(_code_layer(size) for size in self.facet_sizes)
        self.pair_weights = nn.Parameter(
            0.2 * torch.randn(len(facets), 2 * _CODE_SIZE, self.pair_size)
        )
        self.pair_biases = nn.Parameter(0.3 * torch.randn(len(facets), 1, self.pair_size))

    def of_regions(self, events: Tensor) -> Tensor:
        """[scene, region, facet * feature]"""
        hidden = torch.stack(self._apply_each(self.regions, events), dim=2).relu()
        return functional.layer_norm(hidden, [self.region_size]).flatten(2)

    def of_pairs(self, events: Tensor) -> Tensor:
        """[scene, region * region, facet * feature], from the difference of the two alone."""
        codes = torch.stack(self._apply_each(self.codes, events))  # [facet, scene, region, code]
        differences = (codes[:, :, :, None] - codes[:, :, None]).flatten(1, 3)
        inputs = torch.cat([differences, differences.abs()], dim=-1)
        hidden = torch.baddbmm(self.pair_biases, inputs, self.pair_weights).relu()
        hidden = functional.layer_norm(hidden, [self.pair_size])
        return hidden.transpose(0, 1).reshape(len(events), events.shape[1] ** 2, -1)

    def _apply_each(self, layers: nn.ModuleList, events: Tensor) -> list[Tensor]:
        facets = events.split(self.facet_sizes, dim=-1)
        return [layer(facet) for layer, facet in zip(layers, facets, strict=True)]


def _code_layer(size: int) -> nn.Linear:
    """Starts by passing a small facet through, so that its own axes are the first compared."""
    layer = nn.Linear(size, _CODE_SIZE, bias=False)
    if size <= _CODE_SIZE:
        with torch.no_grad():
            layer.weight.mul_(0.3)[:size] = torch.eye(size)
    return layer
