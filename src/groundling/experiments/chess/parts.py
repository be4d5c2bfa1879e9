"""The chess recipe's runs. Each takes and returns JSON data, so that it can be resumed."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import median
from typing import Any

from groundling.data.reading import read_examples
from groundling.data.schema import Example
from groundling.data.writing import write_dataset
from groundling.experiments.chess.detection import with_detected_boxes, zero_shot
from groundling.experiments.chess.probe import linear_probe
from groundling.experiments.chess.scores import Reply, mark
from groundling.experiments.runs import CONJUNCTIVE
from groundling.formats.boxes.coco import import_coco
from groundling.grounder import Grounder
from groundling.worlds.describe import describe


def import_export(export: str) -> list[Example]:
    folder = Path(export)
    return list(import_coco(folder, splits=folder / "split.csv").examples)


def run_part(part: str, **options: Any) -> dict[str, Any]:
    """One entry point, so that parts of different kinds can run side by side."""
    result: dict[str, Any] = _PARTS[part](**options)
    return result


def _train(
    *,
    export: str,
    test: str,
    model: str,
    seed: int,
    per_scene: int,
    hold_out: list[str],
    config: dict[str, Any],
    timed: bool,
) -> dict[str, Any]:
    """The three commands' work, files and all. A `timed` run starts with no features cached."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with _cache_in(folder / "cache") if timed else nullcontext():
            started = time.perf_counter()
            write_dataset(import_export(export), folder / "boxes")
            imported = time.perf_counter()
            sentences = describe(
                read_examples(folder / "boxes"), per_scene=per_scene, hold_out=hold_out
            )
            write_dataset(sentences, folder / "sentences")
            described = time.perf_counter()
            grounder = Grounder.train(
                folder / "sentences", seed=seed, config={**config, **CONJUNCTIVE}
            )
            grounder.save(Path(model), force=True)
            trained = time.perf_counter()
    rows = read_examples(test)
    answers = list(grounder.predict(rows))
    return {
        "marks": mark(rows, [Reply(a.verdict, a.referents, a.referent) for a in answers]),
        "seconds": {
            "import": imported - started,
            "describe": described - imported,
            "train": trained - described,
        },
        **_query_times(grounder, rows),
    }


def _query_times(grounder: Grounder, rows: list[Example]) -> dict[str, float]:
    """Single queries on a prepared photograph, which is how OWL-ViT is timed."""
    phrases = [row for row in rows if "one" in row.tags]
    photograph_seconds, query_seconds = [], []
    with tempfile.TemporaryDirectory() as empty, _cache_in(Path(empty)):
        for row in {row.scene: row for row in phrases}.values():
            started = time.perf_counter()
            prepared = grounder.prepare(row.scene)
            encoded = time.perf_counter()
            grounder.find(prepared, row.text or "")
            photograph_seconds.append(encoded - started)
            query_seconds.append(time.perf_counter() - encoded)
    return {
        "photograph_seconds": median(photograph_seconds),
        "query_seconds": median(query_seconds),
    }


@contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    earlier = os.environ.get("GROUNDLING_CACHE", "")
    os.environ["GROUNDLING_CACHE"] = str(folder)
    try:
        yield
    finally:
        os.environ["GROUNDLING_CACHE"] = earlier


def _probe(*, export: str, encoder: str) -> dict[str, Any]:
    return linear_probe(import_export(export), encoder)


def _zero_shot(*, test: str, detector: str) -> dict[str, Any]:
    return zero_shot(read_examples(test), detector)


def _detected(*, test: str, model: str, detector: str) -> dict[str, Any]:
    return with_detected_boxes(read_examples(test), Grounder.load(Path(model)), detector)


_PARTS: dict[str, Any] = {
    "train": _train,
    "probe": _probe,
    "zero-shot": _zero_shot,
    "detected": _detected,
}
