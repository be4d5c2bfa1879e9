"""The chess recipe's two uses of a detector: as a rival, and as the source of boxes."""

import time
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from groundling.data.images import load_image
from groundling.data.schema import Box, Example, Scene
from groundling.encoders.boxes.detectors import Detector, OwlVit, overlaps
from groundling.encoders.hub import HubModel
from groundling.experiments.chess.scores import Reply, mark
from groundling.grounder import Grounder

_SAME_THING = 0.5
"""The intersection over union at which two boxes show the same thing."""


def zero_shot(rows: Sequence[Example], name: str) -> dict[str, Any]:
    """OWL-ViT's choice among the given boxes, for each phrase with one referent.

    A given box takes the best score of the predicted boxes that match it, or else that of the
    closest one. Each photograph is encoded once, and that time is counted apart.
    """
    model = OwlVit(HubModel(name))
    replies, photograph_seconds, query_seconds = [], [], []
    for scene, its_rows in groupby(rows, key=lambda row: row.scene):
        assert scene.image is not None
        started = time.perf_counter()
        patches, predicted = model.encode(load_image(scene.image))
        photograph_seconds.append(time.perf_counter() - started)
        overlap = overlaps(np.array(scene.boxes), predicted)  # [given box, patch]
        matches = overlap >= np.minimum(_SAME_THING, overlap.max(axis=1, keepdims=True))
        for row in its_rows:
            if "one" not in row.tags:
                replies.append(Reply())
                continue
            started = time.perf_counter()
            logits = model.logits(patches, row.text or "").numpy()
            replies.append(Reply(best=int(np.where(matches, logits, -np.inf).max(axis=1).argmax())))
            query_seconds.append(time.perf_counter() - started)
    return {
        "marks": mark(rows, replies),
        # The median leaves out the first query's loading of the tokenizer.
        "photograph_seconds": float(np.median(photograph_seconds)),
        "query_seconds": float(np.median(query_seconds)),
    }


def with_detected_boxes(rows: Sequence[Example], grounder: Grounder, name: str) -> dict[str, Any]:
    """The same sentences with a detector's boxes. A stray or doubled referent is a wrong answer."""
    detector = Detector(name)
    replies = []
    given = detected = found = 0
    for scene, its_rows in groupby(rows, key=lambda row: row.scene):
        assert scene.image is not None and scene.boxes is not None
        boxes = detector.boxes(load_image(scene.image))
        identity = matching_boxes(boxes, scene.boxes)
        given, detected = given + len(scene.boxes), detected + len(boxes)
        found += len(set(identity) - {-1})
        seen = Scene(image=scene.image, boxes=boxes)
        replies += [
            Reply(
                answer.verdict,
                [identity[region] for region in answer.referents or ()],
                None if answer.referent is None else identity[answer.referent],
            )
            for answer in grounder.predict([Example(seen, row.text) for row in its_rows])
        ]
    return {"marks": mark(rows, replies), "given": given, "detected": detected, "found": found}


def matching_boxes(detected: Sequence[Box], given: Sequence[Box]) -> list[int]:
    """For each detected box, the given box that it shows, or -1."""
    overlap = overlaps(np.reshape(detected, (-1, 4)), np.array(given))
    return [int(row.argmax()) if row.max() >= _SAME_THING else -1 for row in overlap]
