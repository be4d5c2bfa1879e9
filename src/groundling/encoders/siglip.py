"""SigLIP (Zhai et al. 2023): crops and texts as unit vectors of one space, cached on disk."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from groundling.data.images import clip_boxes
from groundling.data.schema import Box
from groundling.encoders.hub import HubModel
from groundling.encoders.precision import has_fast_bfloat16
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.errors import require

SIGLIP = "google/siglip-base-patch16-224"
_END = "</s>"
_AT_ONCE = 8


class Siglip:
    """Nothing is fetched until a vector is asked for, nor loaded until the cache lacks one.

    It runs on the `device` that it has by then, and its vectors are on the CPU.
    """

    def __init__(
        self, name: str = SIGLIP, revision: str | None = None, *, precise: bool = False
    ) -> None:
        self.name, self._revision = name, revision
        self.device, self._precise = torch.device("cpu"), precise

    @cached_property
    def checkpoint(self) -> HubModel:
        return HubModel(self.name, self._revision)

    @cached_property
    def network(self) -> Any:
        halved = self.device.type == "cpu" and has_fast_bfloat16() and not self._precise
        dtype = torch.bfloat16 if halved else torch.float32
        return self.checkpoint.load("SiglipModel").to(self.device, dtype)

    def crops(self, picture: Image.Image, boxes: Sequence[Box]) -> Tensor:
        """[box, feature]"""
        digest, corners = image_digest(picture), clip_boxes(boxes, picture.size)
        keys = [f"crop {digest} {[round(value, 1) for value in box]}" for box in corners]
        return self._cached(
            keys, lambda some: self.encode_crops(picture, [corners[i] for i in some])
        )

    def texts(self, texts: Sequence[str]) -> Tensor:
        """[text, feature]"""
        keys = [f"text {text}" for text in texts]
        return self._cached(keys, lambda some: self.encode_texts([texts[i] for i in some]))

    @torch.no_grad()
    def encode_crops(self, picture: Image.Image, boxes: Sequence[Box]) -> Tensor:
        """Each crop is squeezed into a square, as SigLIP's training pictures were."""
        side = self.network.config.vision_config.image_size
        crops = [
            picture.resize((side, side), Image.Resampling.BICUBIC, (x0, y0, x1, y1))
            for x0, y0, x1, y1 in boxes
        ]
        pixels = torch.stack([self.checkpoint.pixels(crop) for crop in crops])
        pixels = pixels.to(self.device, self.network.dtype)
        return _unit(self.network.vision_model(pixel_values=pixels).pooler_output)

    @torch.no_grad()
    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        tokens = torch.tensor(
            [self._tokenizer.encode(text).ids for text in texts], device=self.device
        )
        return _unit(self.network.text_model(input_ids=tokens).pooler_output)

    def _cached(self, keys: Sequence[str], encode: Callable[[list[int]], Tensor]) -> Tensor:
        kept = [self._cache.get(key) for key in keys]
        vectors = {i: torch.from_numpy(one) for i, one in enumerate(kept) if one is not None}
        missing = [i for i, one in enumerate(kept) if one is None]
        for start in range(0, len(missing), _AT_ONCE):
            some = missing[start : start + _AT_ONCE]
            for index, vector in zip(some, encode(some), strict=True):
                vectors[index] = vector
                self._cache.put(keys[index], vector.numpy())
        return torch.stack([vectors[index] for index in range(len(keys))])

    @cached_property
    def _cache(self) -> ArrayCache:
        return ArrayCache(f"siglip {self.checkpoint.revision or self.checkpoint.fingerprint}")

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizers = require("tokenizers", "photos")
        tokenizer = tokenizers.Tokenizer.from_file(str(self.checkpoint.file("tokenizer.json")))
        # It reads a text off its last position, and was trained with this padding.
        length = self.network.config.text_config.max_position_embeddings
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(_END), pad_token=_END)
        tokenizer.enable_truncation(length)
        return tokenizer


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors.float()).cpu()
