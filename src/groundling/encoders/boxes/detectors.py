"""Boxes for photographs that have none, from a pretrained detector."""

import re
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file

from groundling.data.schema import Box
from groundling.encoders.hub import WEIGHTS, HubModel
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.errors import GroundlingError, require

DETR = "facebook/detr-resnet-50"
OWL_VIT = "google/owlvit-base-patch32"
MOST_BOXES = 50
_DETR_THRESHOLD = 0.7
_OWL_VIT_THRESHOLD = 0.01
_OWL_VIT_SHARE_OF_BEST = 0.3
"""OWL-ViT's scores vary widely from picture to picture, so they are judged against the best."""
_MOST_OVERLAP = 0.5
_NESTED_SHARE, _NESTED_OVERLAP = 0.8, 0.2
_ANY_CLASS = "a photo of an object"
"""OWL-ViT scores boxes only against a query, so it is given one that every class fits."""
_DETR_SHORT_SIDE, _DETR_LONG_SIDE = 800, 1333
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class Detector:
    """Finds things of any class with a DETR or an OWL-ViT, by hub name or local folder.

    The model is loaded when the cache first misses. Threads may share an instance.
    """

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self._checkpoint = HubModel(name)
        if self._checkpoint.model_type not in ("detr", "owlvit"):
            raise GroundlingError(
                f"{name} is a {self._checkpoint.model_type!r} model, but a detector must be a "
                f"DETR or an OWL-ViT, such as {DETR} or {OWL_VIT}"
            )
        self._is_detr = self._checkpoint.model_type == "detr"
        self._lock = threading.Lock()

    def boxes(self, image: Image.Image) -> list[Box]:
        """Boxes inside the picture as x0, y0, x1, y1, the most confident first."""
        image = image.convert("RGB")
        key = image_digest(image)
        candidates = self._cache.get(key)
        if candidates is None:
            candidates = self._candidates(image)
            self._cache.put(key, candidates)
        scored = candidates.reshape(-1, 5)
        relative = max(_OWL_VIT_THRESHOLD, _OWL_VIT_SHARE_OF_BEST * scored[:, 4].max(initial=0))
        confident = scored[scored[:, 4] >= (_DETR_THRESHOLD if self._is_detr else relative)]
        kept = suppress_overlaps(confident[:, :4], confident[:, 4])[:MOST_BOXES]
        return [tuple(round(float(corner), 1) for corner in confident[box, :4]) for box in kept]

    @cached_property
    def _cache(self) -> ArrayCache:
        return ArrayCache(f"{self.name}@{self._checkpoint.fingerprint}:scored-boxes-1")

    @cached_property
    def _model(self) -> Any:
        return _load_detr(self._checkpoint) if self._is_detr else OwlVit(self._checkpoint)

    def _candidates(self, image: Image.Image) -> NDArray[np.float32]:
        """Every box that the model offers, as [box, x0 y0 x1 y1 score]."""
        with self._lock:
            model = self._model
            with torch.inference_mode():
                if self._is_detr:
                    output = model(self._checkpoint.pixels(_at_detr_size(image))[None])
                    boxes = pixel_corners(output.pred_boxes[0], image)
                    scores = 1 - output.logits[0].softmax(dim=-1)[:, -1]  # the last is "nothing"
                else:
                    patches, boxes = model.encode(image)
                    scores = model.logits(patches, _ANY_CLASS).sigmoid()
        scored = np.column_stack([boxes, scores.numpy()]).astype(np.float32)
        return np.asarray(scored[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1])


class OwlVit:
    """OWL-ViT with its two towers apart, so that a picture is encoded once for many queries."""

    def __init__(self, checkpoint: HubModel) -> None:
        self._checkpoint = checkpoint
        self._model = checkpoint.load("OwlViTForObjectDetection")

    @torch.inference_mode()
    def encode(self, image: Image.Image) -> tuple[torch.Tensor, NDArray[np.float32]]:
        """Each patch's features as [patch, channel], and the box that it predicts."""
        side = self._model.config.vision_config.image_size
        pixels = self._checkpoint.pixels(image.resize((side, side), Image.Resampling.BICUBIC))
        grid = self._model.image_embedder(pixels[None])[0]
        patches = grid.flatten(1, 2)
        return patches[0], pixel_corners(self._model.box_predictor(patches, grid)[0], image)

    @torch.inference_mode()
    def logits(self, patches: torch.Tensor, text: str) -> torch.Tensor:
        """How well each patch's box fits `text`."""
        limit = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")
        towers = self._model.owlvit
        query = towers.text_projection(towers.text_model(tokens["input_ids"]).pooler_output)
        logits: torch.Tensor = self._model.class_predictor(patches[None], query[None])[0][0, :, 0]
        return logits

    @cached_property
    def _tokenizer(self) -> Any:
        # transformers 5 saves the one file in place of the two.
        is_whole = (self._checkpoint.folder / "tokenizer.json").is_file()
        for filename in (
            "tokenizer_config.json",
            *(() if is_whole else ("vocab.json", "merges.txt")),
        ):
            self._checkpoint.file(filename)
        tokenizer_class = require("transformers", "photos").CLIPTokenizer
        return tokenizer_class.from_pretrained(self._checkpoint.folder)


def pixel_corners(centres_and_sizes: torch.Tensor, image: Image.Image) -> NDArray[np.float32]:
    """Boxes given as fractional centre and size, as corners in pixels inside the picture."""
    centre, size = centres_and_sizes.split(2, dim=-1)
    fractions = torch.cat([centre - size / 2, centre + size / 2], dim=-1).clamp(0, 1)
    return np.asarray((fractions * torch.tensor(image.size * 2)).numpy(), dtype=np.float32)


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Intersection over union, as [first box, second box]."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    shared = (high - low).clip(min=0).prod(axis=-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=-1) for boxes in (first, second)]
    return np.asarray(shared / (areas[0][:, None] + areas[1][None] - shared))


def suppress_overlaps(boxes: NDArray[Any], scores: NDArray[Any]) -> list[int]:
    """Non-maximum suppression: the boxes that repeat no better kept box, best first.

    A box nested in one of about its own size is a repeat too: the top half of the same thing.
    """
    overlap = overlaps(boxes, boxes)
    area = (boxes[:, 2:] - boxes[:, :2]).prod(axis=-1)
    shared = overlap * np.add.outer(area, area) / (1 + overlap)
    nested = (shared > _NESTED_SHARE * np.minimum.outer(area, area)) & (overlap > _NESTED_OVERLAP)
    repeats = nested | (overlap > _MOST_OVERLAP)
    kept: list[int] = []
    for box in np.argsort(-scores, kind="stable"):
        if not repeats[box, kept].any():
            kept.append(int(box))
    return kept


def _at_detr_size(image: Image.Image) -> Image.Image:
    scale = min(_DETR_SHORT_SIDE / min(image.size), _DETR_LONG_SIDE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


def _load_detr(checkpoint: HubModel) -> Any:
    """DETR's published weights name their backbone as timm does. Load them without timm."""
    settings = dict(checkpoint.config)
    backbone = settings.get("backbone_config") or {"backbone": settings.get("backbone")}
    if backbone.get("model_type") == "resnet":
        return checkpoint.load("DetrForObjectDetection")
    depths = _RESNET_DEPTHS.get(backbone.get("backbone") or "resnet50")
    if depths is None or settings.get("dilation"):
        raise GroundlingError(
            f"{checkpoint.name} has a backbone that needs timm; use a DETR on a ResNet-50 or "
            f"ResNet-101 without dilation, such as {DETR}"
        )
    transformers = require("transformers", "photos")
    settings.pop("backbone_kwargs", None)
    settings.update(
        backbone=None,
        use_timm_backbone=False,
        use_pretrained_backbone=False,
        backbone_config=transformers.ResNetConfig(depths=depths, out_features=["stage4"]),
    )
    try:
        weights = load_file(checkpoint.file(WEIGHTS))
    except SafetensorError as error:
        raise checkpoint.unreadable(error) from error
    return checkpoint.load(
        "DetrForObjectDetection",
        config=transformers.DetrConfig(**settings),
        state_dict={_without_timm(key): weight for key, weight in weights.items()},
    )


def _without_timm(key: str) -> str:
    """The name that transformers' ResNet has for one of timm's weights."""
    match = re.fullmatch(r"(.*backbone.*\.model)\.(?:layer(\d)\.(\d+)\.)?(.+)\.(\w+)", key)
    if match is None:
        return key
    prefix, stage, block, layer, tensor = match.groups()
    part = "convolution" if layer.startswith("conv") or layer == "downsample.0" else "normalization"
    if stage is None:
        return f"{prefix}.embedder.embedder.{part}.{tensor}"
    branch = "shortcut" if layer.startswith("downsample") else f"layer.{int(layer[-1]) - 1}"
    return f"{prefix}.encoder.stages.{int(stage) - 1}.layers.{block}.{branch}.{part}.{tensor}"
