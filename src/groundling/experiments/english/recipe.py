"""The ready model on exact questions, on people's sentences about photographs, and on new words.

A row named `development-...` is for choosing settings. The others are for reporting.
"""

import hashlib
import logging
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from groundling.encoders.boxes.detectors import DETR, OWL_VIT
from groundling.errors import GroundlingError
from groundling.experiments.english import new_words, photos
from groundling.experiments.english.exact import scoring
from groundling.experiments.english.tables import DEVELOPMENT, PHOTO_ROWS, tables
from groundling.experiments.provenance import PACKAGE
from groundling.experiments.runs import Result, Settings, run_all
from groundling.grounder import Grounder
from groundling.models.storage import CARD, WEIGHTS

logger = logging.getLogger(__name__)

MODEL = "english"
_HALVED = ["exact", *PHOTO_ROWS]
_REPORTED = [*_HALVED, "new-words"]
ROWS = [*_REPORTED, *(DEVELOPMENT + row for row in _HALVED)]
_PHOTOS_A_RUN = 25
"""So that an interrupted row loses little."""
_QUICK_PHOTOS, _QUICK_TESTS = 2, 5

Runs = dict[str, dict[str, Any]]


def run(settings: Settings) -> Result:
    chosen = settings.chosen(ROWS) if settings.only else _REPORTED
    chosen = list(dict.fromkeys([*chosen, *[DEVELOPMENT + "exact"] * ("exact" in chosen)]))
    on_photos = [row for row in chosen if row.removeprefix(DEVELOPMENT) in PHOTO_ROWS]
    corpus = photos.find_corpus(settings.data)
    if on_photos and corpus is None:
        lack = f"{', '.join(on_photos)} need --data FOLDER, with {photos.CORPUS}/ in it"
        if settings.only or settings.data:
            raise GroundlingError(f"the rows {lack}")
        logger.warning(f"Left out: {lack}")
    shared = {"quick": settings.quick, "weights": _weights_digest()}
    generated = {
        row: {
            f"{row}-{seed}": {"row": row, "seed": seed, **shared}
            for seed in range((settings.seeds or 1) if row == "new-words" else 1)
        }
        for row in chosen
        if row not in on_photos
    }
    results = _finish(_generated, generated, replace(settings, data=None))
    if corpus is not None:
        runs = {row: _photo_runs(row, corpus, settings, shared) for row in on_photos}
        results |= _finish(_photographed, runs, replace(settings, data=corpus))
    return Result(tables(results), results)


def _finish(function: Any, rows: dict[str, Runs], settings: Settings) -> dict[str, list[Any]]:
    runs = {name: arguments for own in rows.values() for name, arguments in own.items()}
    done = run_all(function, runs, settings)
    return {
        row: [mark for name in own for mark in done[name]["marks"]] for row, own in rows.items()
    }


def _weights_digest() -> str:
    """A run's record knows the source code, but not the model that ships with it."""
    paths = sorted([*PACKAGE.rglob(WEIGHTS), *PACKAGE.rglob(CARD)])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def _photo_runs(row: str, corpus: Path, settings: Settings, shared: dict[str, Any]) -> Runs:
    count = len(_photos(row, corpus))
    count = min(count, _QUICK_PHOTOS) if settings.quick else count
    places = {"corpus": str(corpus.resolve()), "cache": str((settings.out / "cache").resolve())}
    return {
        f"{row}-{start}": {
            "row": row,
            "span": [start, min(start + _PHOTOS_A_RUN, count)],
            **places,
            **shared,
        }
        for start in range(0, count, _PHOTOS_A_RUN)
    }


def _part(row: str) -> str:
    return "development" if row.startswith(DEVELOPMENT) else "test"


def _photos(row: str, corpus: Path) -> list[photos.Photo]:
    rows = photos.STATEMENTS if row.endswith("statements") else photos.PHRASES
    return photos.read_photos(corpus / rows, _part(row))


@cache
def _english() -> Grounder:
    return Grounder.load(MODEL)


def _generated(row: str, seed: int, quick: bool, weights: str) -> dict[str, Any]:
    if row != "new-words":
        return {"marks": scoring.mark(_english(), _part(row), quick)}
    lessons, tests = new_words.draw_rows(seed, _QUICK_TESTS if quick else new_words.TESTED)
    lessons = lessons[: new_words.TAUGHT] if quick else lessons
    taught = Grounder.train(lessons, start_from=MODEL, seed=seed)
    before, after = (
        new_words.mark(model, tests) + scoring.mark(model, "test", quick)
        for model in (_english(), taught)
    )
    pairs = zip(before, after, strict=True)
    return {"marks": [mark | {"before": earlier["right"]} for earlier, mark in pairs]}


def _photographed(
    row: str, span: list[int], corpus: str, cache: str, quick: bool, weights: str
) -> dict[str, Any]:
    # This is a worker's process. Detections and features outlive any change to the model.
    os.environ.setdefault("GROUNDLING_CACHE", cache)
    marks: list[dict[str, Any]] = []
    for photo in _photos(row, Path(corpus))[slice(*span)]:
        match row.removeprefix(DEVELOPMENT):
            case "owlvit":
                marks += photos.mark_owl_vit(photo, OWL_VIT)
            case "detected":
                marks += photos.mark_detected(_english(), photo, DETR)
            case "statements":
                marks += photos.mark_statements(_english(), photo)
            case "found":
                marks += photos.mark_phrases(_english(), photo, with_names=True, forced=False)
            case measure:
                marks += photos.mark_phrases(_english(), photo, with_names=measure == "names")
    return {"marks": marks}
