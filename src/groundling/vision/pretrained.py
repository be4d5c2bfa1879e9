"""Features of regions from a frozen pretrained encoder."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from groundling.data.schema import Box
from groundling.errors import GroundlingError
from groundling.vision.cache import ArrayCache, image_digest
from groundling.vision.checkpoints import Checkpoint

RESNET = "microsoft/resnet-50"
DINOV2 = "facebook/dinov2-small"
DEFAULT_ENCODER = RESNET
"""It names as many pieces as DINOv2 in the probe of `reproduce chess`, in half the time."""
CROP_PIXELS = 112
"""Half the usual 224 and a quarter of the work. Both DINOv2's 14 and conv4's 16 divide it."""
_CROPS_PER_BATCH = 16
_CONV4 = 2  # transformers' `stage3`, counted from 0


class PretrainedFeatures:
    """One vector for each box, from a DINOv2 or a ResNet, by hub name or local folder.

    DINOv2 gives its class token beside the mean of its patch tokens. A ResNet gives the mean of
    its conv4 map. The model is loaded when the cache first misses. Threads may share an instance.
    """

    def __init__(self, name: str | Path = DEFAULT_ENCODER) -> None:
        self.name = str(name)
        self._checkpoint = Checkpoint(name)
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
        self._lock = threading.Lock()

    @cached_property
    def identity(self) -> str:
        """Equal identities give equal features: the name, the weights and the preprocessing."""
        readout = "conv4-mean" if self._is_resnet else "class+patch-mean"
        return f"{self.name}@{self._checkpoint.fingerprint}:padded-{CROP_PIXELS}:{readout}"

    def encode(self, image: Image.Image, boxes: Sequence[Box]) -> NDArray[np.float32]:
        """Features as [region, size]. A box that is partly outside the picture is clipped."""
        image = image.convert("RGB")
        digest = image_digest(image)
        pixel_boxes = [_whole_pixels(box, image) for box in boxes]
        keys = [f"{digest} {box}" for box in pixel_boxes]
        features = np.empty((len(keys), self.size), dtype=np.float32)
        missing = []
        for region, key in enumerate(keys):
            if (cached := self._cache.get(key)) is None:
                missing.append(region)
            else:
                features[region] = cached
        for start in range(0, len(missing), _CROPS_PER_BATCH):
            regions = missing[start : start + _CROPS_PER_BATCH]
            crops = [self._padded(image.crop(pixel_boxes[region])) for region in regions]
            features[regions] = self._forward(torch.stack(crops))
            for region in regions:
                self._cache.put(keys[region], features[region])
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
        scale = CROP_PIXELS / max(crop.size)
        width, height = (max(1, round(side * scale)) for side in crop.size)
        left, top = (CROP_PIXELS - width) // 2, (CROP_PIXELS - height) // 2
        square = torch.zeros(3, CROP_PIXELS, CROP_PIXELS)
        square[:, top : top + height, left : left + width] = self._checkpoint.pixels(
            crop.resize((width, height), Image.Resampling.BICUBIC)
        )
        return square

    def _forward(self, crops: torch.Tensor) -> NDArray[np.float32]:
        with self._lock:
            model = self._model
            with torch.inference_mode():
                if self._is_resnet:
                    features = model(crops).mean(dim=(2, 3))
                else:
                    tokens = model(crops).last_hidden_state  # [region, token, channel]
                    features = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
        return np.asarray(features.numpy(), dtype=np.float32)


def _whole_pixels(box: Box, image: Image.Image) -> tuple[int, int, int, int]:
    x0, y0 = max(0, math.floor(box[0])), max(0, math.floor(box[1]))
    x1, y1 = min(image.width, math.ceil(box[2])), min(image.height, math.ceil(box[3]))
    if x1 <= x0 or y1 <= y0:
        raise GroundlingError(
            f"the box {list(box)} is outside the {image.width}x{image.height} picture; "
            "give x0, y0, x1, y1 in pixels from the top left"
        )
    return x0, y0, x1, y1
