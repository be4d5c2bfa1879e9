"""How the words of every semantics read the features of regions."""

import torch
from torch import Tensor, nn

_BANDS = 16


def region_layer(size: int, outputs: int) -> nn.Module:
    if size > 1:
        return nn.Linear(size, outputs)
    return nn.Sequential(_WithBands(), nn.Linear(1 + _BANDS, outputs))


class _WithBands(nn.Module):
    """A standardised quantity beside its nearness to each of a row of values.

    From the number alone, a word for a middle band, as "green" is among hues, is slow to learn.
    """

    def forward(self, quantity: Tensor) -> Tensor:
        centres = torch.linspace(-2.25, 2.25, _BANDS, device=quantity.device).to(quantity.dtype)
        distances = ((quantity - centres) / 0.3).square().clamp(max=30)
        return torch.cat([quantity, 2 * torch.exp(-distances)], dim=-1)


def by_scene(weights: Tensor, features: Tensor, scene_index: Tensor) -> Tensor:
    """[batch, word, feature] by [scene, tuple, feature], without copying any scene's features."""
    scene_count, tuple_count, size = features.shape
    scenes, order = scene_index.sort(stable=True)
    rank = torch.arange(len(order), device=order.device) - torch.searchsorted(scenes, scenes)
    depth = int(rank.max()) + 1
    places = torch.empty_like(order).index_copy(0, order, scenes * depth + rank)
    grid = weights.new_zeros(scene_count * depth, *weights.shape[1:]).index_copy(0, places, weights)
    products = torch.bmm(grid.view(scene_count, -1, size), features.transpose(1, 2))
    return products.view(scene_count * depth, -1, tuple_count).index_select(0, places)


def squared_distances(points: Tensor) -> Tensor:
    """[..., region, feature] -> [..., region, region]"""
    lengths = points.square().sum(-1)
    products = points @ points.transpose(-1, -2)
    return (lengths[..., :, None] + lengths[..., None, :] - 2 * products).clamp(min=0)
