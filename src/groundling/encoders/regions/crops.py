"""Event values from pixels, by a small CNN that is trained with the model."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from groundling.data.schema import Scene
from groundling.encoders.boxes.finding import centres_and_extents, pictures_with_boxes
from groundling.encoders.regions.appearance import (
    CROP_SIDE,
    FORM_CHANNELS,
    Appearance,
    Floats,
    appearance,
    on_log_scale,
)
from groundling.encoders.regions.base import Encoder, Facet, RegionArrays, Standardiser
from groundling.encoders.regions.tightening import tightened

_PLAIN = 0.06
_TEXTURE = ("background", "shading", "intricacy")
_FORM = Facet("form", 48)
_MEASURED = (Facet("position", 2), Facet("size", 3), Facet("colour", 3), Facet("accent", 3))


class CropEncoder(Encoder):
    """With `tightens`, a box on a plain background is first drawn in to what it holds."""

    def __init__(self, *, tightens: bool = False) -> None:
        super().__init__()
        self.tightens = tightens
        self.facets = (*_MEASURED, _FORM)
        self.standardise = Standardiser(_MEASURED)
        self.convolutions = nn.Sequential(
            *_block(FORM_CHANNELS, 16, kernel=4, stride=2, padding=1),
            *_block(16, 32, kernel=3, stride=2, padding=1),
            *_block(32, 48, kernel=3, stride=1, padding=0),
        )
        self.project = nn.Linear(4 * 4 * 48, _FORM.size)

    def read(self, scene: Scene) -> RegionArrays:
        forms = [np.empty((0, FORM_CHANNELS, CROP_SIDE, CROP_SIDE), np.uint8)]
        measured = [np.empty((0, len(self.standardise.mean)), np.float32)]
        textures = [np.empty((0, len(_TEXTURE)), np.float32)]
        for picture, xyxy in pictures_with_boxes(scene):
            look = appearance(picture, xyxy)
            if self.tightens and scene.image is not None and look.unevenness < _PLAIN:
                given, xyxy = xyxy, tightened(look.form, xyxy)
                look = look if np.array_equal(given, xyxy) else appearance(picture, xyxy)
            geometry = centres_and_extents(xyxy, picture.size)
            # Unlike the box, the area that a thing covers does not change as it turns.
            root_area = np.sqrt(geometry[:, 2] * geometry[:, 3] * look.fill)[:, None]
            forms.append(look.form)
            measured.append(np.hstack([geometry, root_area, look.main_colour, look.other_colour]))
            textures.append(_texture(look))
        parts: dict[str, list[NDArray[Any]]] = {
            "form": forms,
            "measured": measured,
            "texture": textures,
        }
        return {name: np.concatenate(arrays) for name, arrays in parts.items()}

    def measures(self, regions: RegionArrays) -> dict[str, Floats]:
        return dict(zip(_TEXTURE, on_log_scale(regions["texture"]).T, strict=True))

    def adapt(self, regions: dict[str, Tensor]) -> None:
        self.standardise.adapt(regions["measured"])

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        measured = self.standardise(regions["measured"])
        form = regions["form"].to(measured.dtype) / 255
        if self.training and len(form):
            form = _jitter(form)
        maps = self.convolutions(form.contiguous(memory_format=torch.channels_last))
        # Flattening with the channels last keeps the gradient in the same, faster, layout.
        return torch.cat([measured, self.project(maps.permute(0, 2, 3, 1).flatten(1))], dim=1)


def _block(inputs: int, outputs: int, *, kernel: int, stride: int, padding: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _jitter(form: Tensor) -> Tensor:
    """Shift and scale a little, as boxes drawn by another hand would. Never flip or turn."""
    scale = 1 + 0.1 * (2 * torch.rand(len(form), 1, 1, device=form.device) - 1)
    shift = 0.07 * (2 * torch.rand(len(form), 2, 1, device=form.device) - 1)
    transform = torch.cat([torch.eye(2, device=form.device) * scale, shift], dim=2)
    grid = functional.affine_grid(transform, list(form.shape), align_corners=False)
    return functional.grid_sample(form, grid, align_corners=False)


def _texture(look: Appearance) -> Floats:
    """[region, measure]: the picture's, by its middling region, so that no odd one decides."""
    texture = np.empty((count := len(look.form), len(_TEXTURE)), np.float32)
    if count:
        shading, intricacy = np.sort([look.shading, look.intricacy])[:, (count - 1) // 2]
        texture[:] = look.unevenness, shading, intricacy
    return texture
