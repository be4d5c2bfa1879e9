"""The scenes of a batch as the operators need them. Each table is made when first used."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.layers import by_scene
from groundling.models.nes.logic.lexicon import Features, Lexicon
from groundling.runtime.interface import ModelInput


class Scenes:
    """`index` is [batch], and `present` and `parents` are [scene, region]."""

    def __init__(self, index: Tensor, present: Tensor, parents: Tensor | None) -> None:
        self.index, self.present = index, present
        self.has_holders = parents is not None
        nothing_held = torch.full_like(present, -1, dtype=torch.long)
        self.parents = nothing_held if parents is None else parents
        self.distinct = 1 - torch.eye(present.shape[1]).to(present)

    def likeness(self, weights: Tensor, scene: Tensor) -> Tensor:
        """[node, region, region], from each node's weights on the measures of a pair."""
        raise NotImplementedError

    @cached_property
    def siblings(self) -> Tensor:
        """[scene, region, region]: whether the two have the same holder, or none."""
        return self.parents[:, :, None] == self.parents[:, None]

    @cached_property
    def holdings(self) -> tuple[Tensor, Tensor]:
        """[scene, holder, item] regions, or -1; and [scene, region] each region's row there.

        Row 0 is empty, and stands for every region that holds nothing.
        """
        regions = torch.arange(self.parents.shape[1], device=self.parents.device)
        holds = self.parents[:, None] == regions[:, None]  # [scene, holder, region]
        is_holder = holds.any(-1)
        row = is_holder.cumsum(1) * is_holder
        scene, holder, item = holds.nonzero().unbind(1)
        column = holds.cumsum(-1)[scene, holder, item] - 1
        width = int(functional.pad(column, (0, 1)).max()) + 1
        table = row.new_full((len(row), int(row.max()) + 1, width), -1)
        table[scene, row[scene, holder], column] = item
        return table, row


class FeaturedScenes(Scenes):
    """A pair is measured by how alike the two are in each facet."""

    def __init__(self, batch: ModelInput, lexicon: Lexicon, features: Features) -> None:
        super().__init__(batch.scene_index, batch.region_mask.to(features.hidden), batch.parents)
        self._lexicon, self.features = lexicon, features

    def likeness(self, weights: Tensor, scene: Tensor) -> Tensor:
        pairs = by_scene(weights[:, None], self._likenesses.transpose(1, 2), scene)
        return pairs.view(len(weights), *self.distinct.shape)

    @cached_property
    def _likenesses(self) -> Tensor:
        return self._lexicon.likenesses(self.features)
