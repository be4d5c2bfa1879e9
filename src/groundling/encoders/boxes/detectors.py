"""Boxes for photographs that have none, from a pretrained detector."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file

from groundling.encoders.boxes.finding import Detections
from groundling.encoders.hub import WEIGHTS, HubModel
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.errors import GroundlingError, require

DETR = "facebook/detr-resnet-50"
OWL_VIT = "google/owlvit-base-patch32"
MOST_BOXES = 50
_DETR_THRESHOLD = 0.7
_OWL_VIT_THRESHOLD = 0.01
_OWL_VIT_CLASS_THRESHOLD = 0.1
_OWL_VIT_SHARE_OF_BEST = 0.3
"""OWL-ViT's scores vary widely from picture to picture, so they are judged against the best."""
_MOST_OVERLAP, _MOST_OVERLAP_OF_CLASSES = 0.5, 0.85
_NESTED_SHARE, _NESTED_OVERLAP = 0.8, 0.2
_RANK, _SCORE, _CLASS = 4, 5, 6
"""A candidate's columns, after its four corners."""
_QUERY = "a photo of a {}"
_ANY_CLASS = "a photo of an object"
"""OWL-ViT scores boxes only against a query, so it is given one that every class fits."""
_NEVER_LABELLED_IN_COCO = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
"""Classes such as hats and windows have numbers, and names in DETR's settings, but no boxes."""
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

    @cached_property
    def classes(self) -> tuple[str, ...] | None:
        """The names that a closed detector can report. None for one that takes any name."""
        if not self._is_detr:
            return None
        return tuple(dict.fromkeys(self._labels.values()))

    def boxes(self, image: Image.Image, classes: Sequence[str] | None = None) -> Detections:
        """Boxes inside the picture as x0, y0, x1, y1, the most confident first.

        An OWL-ViT looks for `classes` and names its boxes so; asked for none, it finds any object
        and has no names. A DETR always reports its own classes. Unless `classes` is None, things
        of different classes may overlap, as a dog does its couch.
        """
        image = image.convert("RGB")
        if self._is_detr:
            found = self._detr_candidates(image)
            found = found[_has_area(found) & (found[:, _RANK] >= _DETR_THRESHOLD)]
            # It was trained to give each thing one box, so only near copies are repeats.
            labels, kinds = self._labels, np.arange(len(found), dtype=found.dtype)
        else:
            asked = list(dict.fromkeys(classes or ()))
            found = self._owl_vit_candidates(image, asked)
            labels, kinds = dict(enumerate(asked)), found[:, _CLASS]
        kept = suppress_overlaps(found[:, :4], found[:, _RANK], None if classes is None else kinds)
        found = found[kept[:MOST_BOXES]]
        return Detections(
            [tuple(round(corner, 1) for corner in box) for box in found[:, :4].tolist()],
            [round(score, 4) for score in found[:, _SCORE].tolist()],
            [labels.get(int(one), f"{one:g}") for one in found[:, _CLASS]] if labels else None,
        )

    @cached_property
    def _labels(self) -> dict[int, str]:
        written = self._checkpoint.config.get("id2label") or {}
        labels = dict(sorted((int(key), str(name)) for key, name in written.items()))
        is_coco = (labels.get(1), labels.get(90)) == ("person", "toothbrush")
        return {
            key: name
            for key, name in labels.items()
            if name != "N/A" and not (is_coco and key in _NEVER_LABELLED_IN_COCO)
        }

    @cached_property
    def _cache(self) -> ArrayCache:
        return ArrayCache(f"{self.name}@{self._checkpoint.fingerprint}:named-boxes-1")

    @cached_property
    def _model(self) -> Any:
        return _load_detr(self._checkpoint) if self._is_detr else OwlVit(self._checkpoint)

    def _detr_candidates(self, image: Image.Image) -> NDArray[np.float32]:
        """Every box that the model offers, ranked by the chance that it is anything at all."""
        if (found := self._cache.get(key := image_digest(image))) is None:
            with self._lock:
                model = self._model
                with torch.inference_mode():
                    output = model(self._checkpoint.pixels(_at_detr_size(image))[None])
            chances = output.logits[0].softmax(dim=-1).numpy()
            things, nothing = chances[:, :-1], chances[:, -1]
            boxes = pixel_corners(output.pred_boxes[0], image)
            columns = [boxes, 1 - nothing, things.max(axis=1), things.argmax(axis=1)]
            self._cache.put(key, found := np.column_stack(columns).astype(np.float32))
        return found.reshape(-1, _CLASS + 1)

    def _owl_vit_candidates(self, image: Image.Image, asked: Sequence[str]) -> NDArray[np.float32]:
        """The confident boxes of each class. The picture is encoded at most once."""
        digest, encoded, parts = image_digest(image), None, []
        least = _OWL_VIT_CLASS_THRESHOLD if asked else _OWL_VIT_THRESHOLD
        for index, query in enumerate([_QUERY.format(name) for name in asked] or [_ANY_CLASS]):
            key = sha256(f"{digest}:{query}".encode()).hexdigest()
            if (scored := self._cache.get(key)) is None:
                with self._lock:
                    patches, boxes = encoded = encoded or self._model.encode(image)
                    scores = self._model.logits(patches, query).sigmoid().numpy()
                self._cache.put(key, scored := np.column_stack([boxes, scores])[_has_area(boxes)])
            scored = scored.reshape(-1, 5)
            threshold = max(least, _OWL_VIT_SHARE_OF_BEST * scored[:, _RANK].max(initial=0))
            scored = scored[scored[:, _RANK] >= threshold]
            parts.append(np.column_stack([scored, scored[:, _RANK], np.full(len(scored), index)]))
        return np.concatenate(parts).astype(np.float32)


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


def suppress_overlaps(
    boxes: NDArray[Any], scores: NDArray[Any], classes: NDArray[Any] | None = None
) -> list[int]:
    """Non-maximum suppression: the boxes that repeat no better kept box, best first.

    A box nested in one of about its own size is a repeat too: the top half of the same thing.
    Boxes of different `classes` repeat each other only if they are all but the same box.
    """
    overlap = overlaps(boxes, boxes)
    area = (boxes[:, 2:] - boxes[:, :2]).prod(axis=-1)
    shared = overlap * np.add.outer(area, area) / (1 + overlap)
    nested = (shared > _NESTED_SHARE * np.minimum.outer(area, area)) & (overlap > _NESTED_OVERLAP)
    repeats = nested | (overlap > _MOST_OVERLAP)
    if classes is not None:
        repeats &= np.equal.outer(classes, classes) | (overlap > _MOST_OVERLAP_OF_CLASSES)
    kept: list[int] = []
    for box in np.argsort(-scores, kind="stable"):
        if not repeats[box, kept].any():
            kept.append(int(box))
    return kept


def _has_area(boxes: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((boxes[:, 2:4] - boxes[:, :2]).min(axis=1) >= 1)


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
