"""A frozen ResNet's conv4 features of small shapes."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from groundling.encoders.hub import HubModel
from groundling.encoders.precision import has_fast_bfloat16
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.errors import GroundlingError

_CROP_PIXELS = 64
"""About twice the largest shape, for a third of the work that a photograph's crop takes."""
_STAGES_TO_CONV4 = 3

Boxed = tuple[Image.Image, Sequence[Sequence[float]]]


class Conv4:
    def __init__(self, name: str | Path) -> None:
        self._checkpoint = HubModel(name)
        if self._checkpoint.model_type != "resnet":
            raise GroundlingError(f"{name} is not a ResNet; the paper's set-up needs one")
        self._dtype = torch.bfloat16 if has_fast_bfloat16() else torch.float32
        self.identity = f"{self._checkpoint.fingerprint}:black-{_CROP_PIXELS}:conv4:{self._dtype}"
        self._cache = ArrayCache(self.identity)

    def of(self, pictures: Sequence[Boxed]) -> NDArray[np.float32]:
        """[region, channel]: the mean of the map, for each box of each picture in turn."""
        key = " ".join(f"{image_digest(picture)} {boxes}" for picture, boxes in pictures)
        if (features := self._cache.get(key)) is None:
            crops = [_square(picture, box) for picture, boxes in pictures for box in boxes]
            pixels = torch.stack([self._checkpoint.pixels(crop) for crop in crops])
            with torch.inference_mode():
                maps = self._network(pixels.to(self._dtype, memory_format=torch.channels_last))
            features = maps.float().mean((2, 3)).numpy()
            self._cache.put(key, features)
        return features.reshape(sum(len(boxes) for _, boxes in pictures), -1)

    @cached_property
    def _network(self) -> torch.nn.Module:
        resnet = self._checkpoint.load("ResNetModel")
        resnet = resnet.to(self._dtype, memory_format=torch.channels_last)
        return torch.nn.Sequential(resnet.embedder, *resnet.encoder.stages[:_STAGES_TO_CONV4])


def _square(picture: Image.Image, box: Sequence[float]) -> Image.Image:
    """The box at its own aspect, on the pictures' black ground with a margin of a pixel."""
    x0, y0, x1, y1 = box
    crop = picture.crop((math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)))
    side = max(crop.size) + 2
    square = Image.new("RGB", (side, side))
    square.paste(crop, ((side - crop.width) // 2, (side - crop.height) // 2))
    return square.resize((_CROP_PIXELS, _CROP_PIXELS), Image.Resampling.BICUBIC)
