"""People's phrases and statements about COCO photographs, for `english` and for OWL-ViT."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from groundling.data.images import load_image
from groundling.data.reading import read_examples
from groundling.data.schema import Box, Example, Scene
from groundling.encoders.boxes.detectors import OwlVit, overlaps
from groundling.encoders.hub import HubModel
from groundling.encoders.regions.cache import ArrayCache, image_digest
from groundling.grounder import Grounder

CORPUS = "coco_phrases"
PHRASES, STATEMENTS = "referring.jsonl", "statements.jsonl"
LEAST_OVERLAP = 0.5

Photo = Sequence[Example]
"""The rows about one photograph."""
Marks = Iterator[dict[str, Any]]


def find_corpus(data: Path | None) -> Path | None:
    folders = (data / CORPUS, data) if data else ()
    return next((folder for folder in folders if (folder / PHRASES).is_file()), None)


def part_of(group: str | int | None) -> str:
    """A photograph is in the same half whatever else the corpus holds."""
    return "test" if hashlib.sha256(str(group).encode()).digest()[0] % 2 else "development"


def read_photos(rows: Path, part: str) -> list[Photo]:
    photos = defaultdict(list)
    for row in read_examples(rows):
        photos[row.group or str(row.scene.image)].append(row)
    return [photo for group, photo in photos.items() if part_of(group) == part]


def mark_phrases(
    grounder: Grounder, photo: Photo, *, with_names: bool, forced: bool = True
) -> Marks:
    scene = photo[0].scene if with_names else replace(photo[0].scene, names=None)
    # A constant target gives away only the kind of row: a forced choice, or a phrase for `find`.
    answers = grounder.predict(
        Example(scene, row.text, target=0 if forced else []) for row in photo
    )
    largest = _largest(scene.boxes or ())
    for row, answer in zip(photo, answers, strict=True):
        yield _mark(row, answer.referent == row.target, bool(answer.doubts), largest == row.target)


def mark_detected(grounder: Grounder, photo: Photo, detector: str) -> Marks:
    prepared = grounder.prepare(Scene(image=photo[0].scene.image), detector=detector)
    boxes = prepared.scene.boxes or ()
    answers = grounder.predict(
        Example(prepared, row.text, target=0 if boxes else []) for row in photo
    )
    largest = _largest(boxes)
    for row, answer in zip(photo, answers, strict=True):
        hits = {box for box, corners in enumerate(boxes) if _hits(corners, row)}
        mark = _mark(row, answer.referent in hits, bool(answer.doubts), largest in hits)
        yield mark | {"detected": bool(hits)}


def mark_statements(grounder: Grounder, photo: Photo) -> Marks:
    # A constant label says that the text is a statement, as `verify` would.
    answers = grounder.predict(Example(row.scene, row.text, label=False) for row in photo)
    for row, answer in zip(photo, answers, strict=True):
        yield _mark(row, answer.verdict is row.label, bool(answer.doubts), bool(row.label))


def mark_owl_vit(photo: Photo, name: str) -> Marks:
    """Its best box for the whole phrase. The picture is encoded once, unless all are cached."""
    assert photo[0].scene.image is not None
    image, encoded = load_image(photo[0].scene.image), None
    kept, digest = (
        ArrayCache(f"{name}@{_checkpoint(name).fingerprint}:best-box-1"),
        image_digest(image),
    )
    for row in photo:
        key = f"{digest}:{row.text}"
        if (box := kept.get(key)) is None:
            patches, boxes = encoded = encoded or _owl_vit(name).encode(image)
            box = boxes[int(_owl_vit(name).logits(patches, row.text or "").argmax())]
            kept.put(key, box)
        yield _mark(row, _hits(box.tolist(), row), None, None)


_checkpoint = cache(HubModel)


@cache
def _owl_vit(name: str) -> OwlVit:
    return OwlVit(_checkpoint(name))


def _mark(row: Example, right: bool, doubted: bool | None, baseline: bool | None) -> dict[str, Any]:
    known = {"group": row.group, "tag": next(iter(row.tags), ""), "text": row.text}
    return known | {"right": right, "doubted": doubted, "baseline": baseline}


def _hits(box: Box, row: Example) -> bool:
    assert row.scene.boxes is not None and isinstance(row.target, int)
    overlap = overlaps(np.array([box]), np.array([row.scene.boxes[row.target]]))
    return bool(overlap[0, 0] >= LEAST_OVERLAP)


def _largest(boxes: Sequence[Box]) -> int | None:
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes]
    return areas.index(max(areas)) if areas else None
