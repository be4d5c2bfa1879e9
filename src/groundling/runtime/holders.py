"""Which regions hold others, from each region's parent."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

NO_PARENT = -1
Parents = Sequence[int | None] | None
"""A scene's own, as `Scene.parents` has them."""


def flat_parents(
    scenes: Sequence[Parents], region_counts: Sequence[int]
) -> NDArray[np.int64] | None:
    """Each region's holder within its scene, scene after scene. None if no scene has parents."""
    if not any(scenes):
        return None
    every = (
        one
        for own, count in zip(scenes, region_counts, strict=True)
        for one in own or [None] * count
    )
    return np.fromiter((NO_PARENT if parent is None else parent for parent in every), np.int64)


def holders_among(parents: Tensor | None, region_mask: Tensor) -> Tensor:
    """[scene, region]: those that hold something. A scene with none keeps all its regions."""
    if parents is None:
        return region_mask
    held = torch.zeros_like(parents).scatter_add(1, parents.clamp(min=0), (parents >= 0).long())
    return torch.where((held > 0).any(1, keepdim=True), held > 0, region_mask)
