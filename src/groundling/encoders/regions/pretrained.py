"""Features of regions from a frozen pretrained encoder."""

import math
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from groundling.data.schema import Box
from groundling.encoders.hub import HubModel
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.errors import GroundlingError

RESNET = "microsoft/resnet-50"
DINOV2 = "facebook/dinov2-small"
DEFAULT_ENCODER = RESNET
"""It names as many pieces as DINOv2 in the probe of `reproduce chess`, in half the time."""
CROP_PIXELS = 112
"""Half the usual 224 and a quarter of the work. Both DINOv2's 14 and conv4's 16 divide it."""
_CROPS_PER_BATCH = 16
_CONV4 = 2  # transformers' `stage3`, counted from 0

Floats = NDArray[np.float32]


class PretrainedFeatures:
    """One vector for each box, from a DINOv2 or a ResNet, by hub name or local folder.

    DINOv2 gives its class token beside the mean of its patch tokens. A ResNet gives the mean of
    its conv4 map. A cell of a grid is the mean of the patch tokens, or of the map, under it.
    The model is loaded when the cache first misses, and runs on `device`. Threads may share an
    instance.
    """

    def __init__(self, name: str | Path = DEFAULT_ENCODER, revision: str | None = None) -> None:
        self.name = str(name)
        self._checkpoint = HubModel(name, revision)
        self.revision = self._checkpoint.revision
        self._is_resnet = self._checkpoint.model_type == "resnet"
        if self._checkpoint.model_type not in ("dinov2", "resnet"):
            raise GroundlingError(
                f"{name} is a {self._checkpoint.model_type!r} model, but an encoder must be a "
                f"DINOv2 or a ResNet, such as {DINOV2} or {RESNET}"
            )
        config = self._checkpoint.config
        try:
            self.size = int(
                config["hidden_sizes"][_CONV4] if self._is_resnet else 2 * config["hidden_size"]
            )
        except (LookupError, TypeError) as error:
            raise self._checkpoint.unreadable(ValueError("no width in its config")) from error
        self.cell_size = self.size if self._is_resnet else self.size // 2
        self.device = torch.device("cpu")
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> str:
        """Equal identities give equal features: the name, the weights and the preprocessing."""
        readout = "conv4-mean" if self._is_resnet else "class+patch-mean"
        return f"{self.name}@{self._checkpoint.fingerprint}:padded-{CROP_PIXELS}:{readout}"

    def encode(self, image: Image.Image, boxes: Sequence[Box]) -> Floats:
        """Features as [region, size]. A box that is partly outside the picture is clipped."""
        return self._encode(image, boxes, grid=0)

    def encode_grid(
        self, image: Image.Image, boxes: Sequence[Box], grid: int
    ) -> tuple[Floats, Floats]:
        """What `encode` gives, and each box's cells row by row, as [region, cell, cell_size]."""
        wholes, cells = np.split(self._encode(image, boxes, grid), [self.size], axis=1)
        return wholes, cells.reshape(len(boxes), grid**2, self.cell_size)

    def _encode(self, image: Image.Image, boxes: Sequence[Box], grid: int) -> Floats:
        """For each region, the whole's features and then those of each cell, end to end."""
        image = image.convert("RGB")
        digest = image_digest(image)
        pixel_boxes = [_whole_pixels(box, image) for box in boxes]
        whole_keys = [f"{digest} {box}" for box in pixel_boxes]
        keys = [f"{key} grid {grid}" for key in whole_keys] if grid else whole_keys
        features = np.empty((len(keys), self.size + grid**2 * self.cell_size), dtype=np.float32)
        missing = []
        for region, key in enumerate(keys):
            if (cached := self._cache.get(key)) is None:
                missing.append(region)
            else:
                features[region] = cached
        for start in range(0, len(missing), _CROPS_PER_BATCH):
            regions = missing[start : start + _CROPS_PER_BATCH]
            features[regions] = self._forward([image.crop(pixel_boxes[r]) for r in regions], grid)
            for region in regions:
                self._cache.put(keys[region], features[region])
                # A model without cells then has no need to run the network again.
                if grid and self._cache.get(whole_keys[region]) is None:
                    self._cache.put(whole_keys[region], features[region, : self.size])
        return features

    @cached_property
    def _cache(self) -> ArrayCache:
        return ArrayCache(self.identity)

    @cached_property
    def _model(self) -> Any:
        if not self._is_resnet:
            return self._checkpoint.load("Dinov2Model")
        resnet = self._checkpoint.load("ResNetModel")
        return torch.nn.Sequential(resnet.embedder, *resnet.encoder.stages[: _CONV4 + 1])

    def _padded(self, crop: Image.Image) -> torch.Tensor:
        """The crop at its own aspect, centred on a square of the model's mean colour."""
        left, top, width, height = _place_in_square(crop)
        square = torch.zeros(3, CROP_PIXELS, CROP_PIXELS)
        square[:, top : top + height, left : left + width] = self._checkpoint.pixels(
            crop.resize((width, height), Image.Resampling.BICUBIC)
        )
        return square

    def _forward(self, crops: Sequence[Image.Image], grid: int) -> Floats:
        pixels = torch.stack([self._padded(crop) for crop in crops]).to(self.device)
        with self._lock:
            model = self._model.to(self.device)
            with torch.inference_mode(), _full_precision(self.device):
                if self._is_resnet:
                    maps = model(pixels)  # [region, channel, row, column]
                    features = maps.mean(dim=(2, 3))
                else:
                    tokens = model(pixels).last_hidden_state  # [region, token, channel]
                    features = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
                    side = math.isqrt(tokens.shape[1] - 1)
                    maps = tokens[:, 1:].transpose(1, 2).unflatten(2, (side, side))
                if grid:
                    cells = [_pool(*pair, grid) for pair in zip(maps, crops, strict=True)]
                    features = torch.cat([features, torch.stack(cells).flatten(1)], dim=1)
        return np.asarray(features.cpu().numpy(), dtype=np.float32)


def _full_precision(device: torch.device) -> AbstractContextManager[object]:
    """The cache is shared between devices, and cuDNN would by default keep only three digits."""
    if device.type != "cuda":
        return nullcontext()
    flags: AbstractContextManager[object] = torch.backends.cudnn.flags(True, allow_tf32=False)
    return flags


def _place_in_square(crop: Image.Image) -> tuple[int, int, int, int]:
    """Left, top, width and height."""
    scale = CROP_PIXELS / max(crop.size)
    width, height = (max(1, round(side * scale)) for side in crop.size)
    return (CROP_PIXELS - width) // 2, (CROP_PIXELS - height) // 2, width, height


def _pool(feature_map: torch.Tensor, crop: Image.Image, grid: int) -> torch.Tensor:
    """[channel, row, column] -> [row, column, channel] of a grid over the crop, not its padding."""
    left, top, width, height = _place_in_square(crop)
    down = _shares(top, height, grid, feature_map.shape[1]).to(feature_map)
    across = _shares(left, width, grid, feature_map.shape[2]).to(feature_map)
    return (down @ feature_map @ across.T).permute(1, 2, 0)


def _shares(start: int, length: int, grid: int, places: int) -> torch.Tensor:
    """[cell, place]: along one axis, the share of each cell that lies on each place of the map."""
    edges = (start + torch.linspace(0, length, grid + 1)) * places / CROP_PIXELS
    covered = (edges[:, None] - torch.arange(places)).clamp(0, 1).diff(dim=0)
    return covered / covered.sum(1, keepdim=True)


def _whole_pixels(box: Box, image: Image.Image) -> tuple[int, int, int, int]:
    x0, y0 = max(0, math.floor(box[0])), max(0, math.floor(box[1]))
    x1, y1 = min(image.width, math.ceil(box[2])), min(image.height, math.ceil(box[3]))
    if x1 <= x0 or y1 <= y0:
        raise GroundlingError(
            f"the box {list(box)} is outside the {image.width}x{image.height} picture; "
            "give x0, y0, x1, y1 in pixels from the top left"
        )
    return x0, y0, x1, y1
