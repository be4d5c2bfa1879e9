"""Photographs of chess boards: from a COCO export to resolved phrases, beside two baselines."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from groundling.data.reading import read_examples
from groundling.data.schema import Example
from groundling.data.writing import write_dataset
from groundling.encoders.boxes.detectors import OWL_VIT
from groundling.encoders.hub import WEIGHTS, HubModel
from groundling.encoders.regions.pretrained import DEFAULT_ENCODER, DINOV2, RESNET
from groundling.errors import GroundlingError
from groundling.experiments.chess import tables as chess_tables
from groundling.experiments.chess.parts import import_export, run_part
from groundling.experiments.chess.stand_in import write_stand_in
from groundling.experiments.runs import Result, Settings, run_all
from groundling.worlds.describe import ROWS_PER_SCENE, describe

logger = logging.getLogger(__name__)

ENCODERS = (RESNET, DINOV2)
HELD_OUT = ["white queen", "black knight"]
FEWEST_PIECES = 3
ROWS = ("nes", "held-out", "owl-vit", "detected", "probe")
_QUICK_ROWS = ROWS[:2]  # The others need a model from the hub.
_QUICK_PER_SCENE = 40
_QUICK_CONFIG = {"steps": 30}


def run(settings: Settings) -> Result:
    wanted = _wanted_rows(settings)
    folder = settings.out.resolve() / ("chess-quick" if settings.quick else "chess")
    export = str(_export(settings, folder))
    per_scene = _QUICK_PER_SCENE if settings.quick else ROWS_PER_SCENE
    test = folder / "test"
    write_dataset(_test_rows(import_export(export), per_scene), test, force=True)
    if not settings.quick and "nes" in wanted:
        HubModel(DEFAULT_ENCODER).file(WEIGHTS)  # The download is no part of the timing.

    parts: dict[str, dict[str, Any]] = {}
    for seed in range(settings.seeds or 1):
        for row, hold_out in (("nes", []), ("held-out", HELD_OUT)):
            if row in wanted:
                parts[f"{row}-{seed}"] = {
                    "part": "train",
                    "export": export,
                    "test": str(test),
                    "model": str(folder / f"{row}-{seed}"),
                    "seed": seed,
                    "per_scene": per_scene,
                    "hold_out": hold_out,
                    "config": _QUICK_CONFIG if settings.quick else {},
                    "timed": row == "nes" and seed == 0,
                }
    if "owl-vit" in wanted:
        parts["owl-vit"] = {"part": "zero-shot", "test": str(test), "detector": OWL_VIT}
    for encoder in ENCODERS if "probe" in wanted else ():
        name = f"probe-{encoder.rpartition('/')[2]}"
        parts[name] = {"part": "probe", "export": export, "encoder": encoder}
    results = run_all(run_part, parts, settings)
    if "detected" in wanted:
        model = str(folder / "nes-0")
        detected = {"part": "detected", "test": str(test), "model": model, "detector": OWL_VIT}
        results |= run_all(run_part, {"detected": detected}, settings)
    return chess_tables.report(read_examples(test), results, stand_in=settings.quick)


def _wanted_rows(settings: Settings) -> set[str]:
    wanted = set(settings.chosen(_QUICK_ROWS if settings.quick else ROWS))
    return wanted | {"nes"} if wanted & {"held-out", "detected"} else wanted


def _export(settings: Settings, folder: Path) -> Path:
    if settings.quick:
        return write_stand_in(folder / "stand-in")
    if settings.data is None or not (settings.data / "split.csv").is_file():
        raise GroundlingError(
            "this needs --data FOLDER: the COCO export of Roboflow's Chess Pieces, with a "
            "split.csv of image, split and group beside it (see docs/photos.md)"
        )
    return settings.data.resolve()


def _test_rows(scenes: Sequence[Example], per_scene: int) -> list[Example]:
    """Every system is scored on these. Holding out only adds a tag to test rows."""
    logger.info("Writing the test sentences")
    rows = [
        row
        for row in describe(scenes, per_scene=per_scene, hold_out=HELD_OUT)
        if row.split == "test" and len(row.scene.boxes or ()) >= FEWEST_PIECES
    ]
    if not rows:
        raise GroundlingError(
            f"split.csv has no test photograph with {FEWEST_PIECES} or more boxes"
        )
    return rows
