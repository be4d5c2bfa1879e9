"""Event values of each region and of the cells of its feature grid, for NES+."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.data.schema import Scene
from groundling.encoders.boxes.finding import pictures_with_boxes
from groundling.encoders.regions.appearance import on_log_scale, unevenness
from groundling.encoders.regions.base import Encoder, Facet, RegionArrays, Standardiser
from groundling.encoders.regions.frozen import DROPOUT, LOOK
from groundling.encoders.regions.photos import MEASURED, FrozenNetwork, measure
from groundling.encoders.regions.pretrained import Floats

_PART = Facet("part", 3)
"""1 for a cell and -1 for a whole, then x and y within the region, from -1 to 1."""


class GridEncoder(Encoder):
    """A cell is measured as any box is, so its position and size are fractions of the picture.

    Wholes and cells share one projection, so that a word can mean the same of both.
    """

    parts: Tensor

    def __init__(
        self, name: str, size: int, identity: str, grid: int, revision: str | None = None
    ) -> None:
        super().__init__()
        self.network = FrozenNetwork(name, identity, revision)
        self.grid = grid
        self.cell_count = grid**2
        self.facets = (*MEASURED, _PART, LOOK)
        self.standardise = Standardiser(MEASURED)
        self.standardise_wholes = Standardiser((Facet("features", size),))
        self.standardise_cells = Standardiser((Facet("features", size),))
        self.project = nn.Linear(size, LOOK.size, bias=False)
        steps = torch.linspace(-1, 1, grid).tolist()
        parts = [(-1.0, 0.0, 0.0), *((1.0, x, y) for y in steps for x in steps)]
        self.register_buffer("parts", torch.tensor(parts), persistent=False)

    def use_device(self, device: torch.device) -> None:
        self.network.device = device

    def read(self, scene: Scene) -> RegionArrays:
        features, width = self.network.features, len(self.standardise.mean)
        measured = [np.empty((0, 1 + self.cell_count, width), np.float32)]
        wholes = [np.empty((0, features.size), np.float32)]
        cells = [np.empty((0, self.cell_count, features.cell_size), np.float32)]
        backgrounds = [np.empty(0, np.float32)]
        for picture, xyxy in pictures_with_boxes(scene):
            boxes = np.concatenate([xyxy[:, None], cell_boxes(xyxy, self.grid)], axis=1)
            measured.append(measure(picture, boxes.reshape(-1, 4)).reshape(*boxes.shape[:2], width))
            of_wholes, of_cells = features.encode_grid(picture, xyxy.tolist(), self.grid)
            wholes.append(of_wholes)
            cells.append(of_cells)
            backgrounds.append(np.full(len(xyxy), unevenness(picture), np.float32))
        return {
            "measured": np.concatenate(measured),
            "wholes": np.concatenate(wholes),
            "cells": np.concatenate(cells),
            "background": np.concatenate(backgrounds),
        }

    def measures(self, regions: RegionArrays) -> dict[str, Floats]:
        look = self.standardise_wholes.remoteness(regions["wholes"], self.project.in_features)
        return {"background": on_log_scale(regions["background"]), "look": look}

    def adapt(self, regions: dict[str, Tensor]) -> None:
        self.standardise.adapt(regions["measured"].flatten(0, 1))
        self.standardise_wholes.adapt(regions["wholes"])
        sample = regions["cells"][:: 1 + len(regions["cells"]) * self.cell_count // 20_000]
        self.standardise_cells.adapt(self._widened(sample).flatten(0, 1))

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        wholes = self.standardise_wholes(regions["wholes"])  # [region, feature]
        # One mask for a region and all its cells: drawing one each would take most of a step.
        kept = functional.dropout(torch.ones_like(wholes), DROPOUT, self.training)
        scale = self.standardise_cells
        cells = (self._widened(regions["cells"]) - scale.mean).mul_((kept / scale.spread)[:, None])
        look = torch.cat([self.project(wholes * kept)[:, None], self.project(cells)], dim=1)
        look = functional.layer_norm(look, [LOOK.size])
        parts = self.parts.expand(len(look), -1, -1)
        return torch.cat([self.standardise(regions["measured"]), parts, look], dim=-1)

    def _widened(self, cells: Tensor) -> Tensor:
        """A cell has no class token, so DINOv2's patch tokens stand in its place too."""
        is_wide = cells.shape[-1] == self.project.in_features
        return cells if is_wide else cells.repeat(1, 1, 2)


def cell_boxes(xyxy: Floats, grid: int) -> Floats:
    """[region, xyxy] -> [region, cell, xyxy], row by row."""
    rows, columns = np.divmod(np.arange(grid**2), grid)
    fractions = np.stack([columns, rows, columns + 1, rows + 1], axis=1) / grid
    origins, extents = np.tile(xyxy[:, :2], 2), np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    boxes: Floats = (origins[:, None] + fractions * extents[:, None]).astype(np.float32)
    return boxes
