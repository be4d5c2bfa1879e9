"""Doubts on models trained without the forms in question, in English and in invented words."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from groundling.data.images import load_image
from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.experiments.doubts import probes
from groundling.experiments.doubts.tables import ENGLISH, Counts, Marks, tables
from groundling.experiments.doubts.timing import time_added
from groundling.experiments.english import recipe as examination
from groundling.experiments.english.photos import CORPUS, find_corpus
from groundling.experiments.routing.tasks import FIRST_SEED, QUICK_SIZES, reported_fold
from groundling.experiments.runs import Result, Settings, run_all
from groundling.grounder import Grounder
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

logger = logging.getLogger(__name__)

_TASK_B = {"task": "b", "hue_jitter": True, "max_objects": 6, "validation_scenes": 400}
_PIXELS = _TASK_B | {"scenes": 12_000}
_LOGIC = _TASK_B | {
    "input": "objects",
    "kinds": "existential,relational,count,connective",
    "scenes": 4000,
}
ROWS: dict[str, dict[str, Any]] = {
    "pixels": _PIXELS,
    "pixels-invented": _PIXELS | {"language": "invented"},
    "logic": _LOGIC,
    "logic-invented": _LOGIC | {"language": "invented"},
}
_CONFIGS: dict[str, dict[str, Any]] = {
    "pixels": {"attempts": 1, "steps": 2000},
    "objects": {"semantics": "logic"},
}
_TEST_SCENES, _PROBE_SCENES, _MOST_PHOTOS = 500, 50, 300
_TIMED_ROWS, _ROUNDS = 1000, 5


def run(settings: Settings) -> Result:
    chosen = settings.chosen([*ROWS, ENGLISH])
    if ENGLISH in chosen and find_corpus(settings.data) is None:
        lack = f"the row {ENGLISH} needs --data FOLDER, with {CORPUS}/ in it"
        if settings.only:
            raise GroundlingError(lack)
        logger.warning(f"Left out: {lack}")
        chosen.remove(ENGLISH)
    photos = [str(path) for path in _photos(settings.data)]
    runs = {
        f"{row}-{seed}": {
            "row": row,
            "seed": FIRST_SEED + seed,
            "quick": settings.quick,
            "photos": photos[: 2 if settings.quick else None],
        }
        for row in chosen
        if row in ROWS
        for seed in range(settings.seeds or 1)
    }
    results = run_all(train_and_probe, runs, settings)
    phrases = _phrases(settings) if ENGLISH in chosen else []
    return Result(tables(results, phrases), {**results, ENGLISH: phrases})


def _phrases(settings: Settings) -> Marks:
    """The ready model's marks on the test half of people's phrases, with named boxes."""
    own = replace(settings, only=("names",), out=settings.out / ENGLISH)
    marks: Marks = examination.run(own).data["names"]
    return marks


def _photos(folder: Path | None) -> list[Path]:
    """Spread over the whole folder, which may hold several collections."""
    if folder is None:
        return []
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise GroundlingError(f"{folder} has no JPEG file; give --data a folder of photographs")
    return paths[:: -(-len(paths) // _MOST_PHOTOS)]


def train_and_probe(row: str, seed: int, quick: bool, photos: Sequence[str]) -> dict[str, Any]:
    sizes = QUICK_SIZES if quick else {"test_scenes": _TEST_SCENES}
    options = ShapeWorldOptions.model_validate(
        ROWS[row] | sizes | {"seed": seed, "held_out_fold": reported_fold(seed)}
    )
    examples = list(generate(options))
    config = _CONFIGS[options.input] | ({"steps": 4, "attempts": 1} if quick else {})
    grounder = Grounder.train(examples, seed=seed, config=config)
    test = [example for example in examples if example.split == "test"]
    pictures = [load_image(path) for path in photos if options.input == "pixels"]
    counts = probe(grounder, options, test, pictures, 2 if quick else _PROBE_SCENES)
    timed, rounds = (test[:8], 1) if quick else (test[:_TIMED_ROWS], _ROUNDS)
    return counts | {"time": time_added(grounder, timed, rounds)}


def probe(
    grounder: Grounder,
    options: ShapeWorldOptions,
    test: Sequence[Example],
    photos: Sequence[Image.Image],
    scenes: int,
) -> dict[str, Any]:
    def counted(rows: Sequence[Example]) -> Counts:
        marks = [(o.correct, bool(o.answer.doubts)) for o in grounder.evaluate(rows).outcomes]
        return {
            "n": len(marks),
            "wrong": sum(not right for right, _ in marks),
            "doubted": sum(doubted for _, doubted in marks),
            "silently_wrong": marks.count((False, False)),
        }

    known, forms = set(grounder.words), {}
    for name, rows in probes.unlearned_sentences(options, test, scenes).items():
        is_known = [known.issuperset(grounder.tokenize(row.text or "")) for row in rows]
        for words, wanted in (("known", True), ("unknown", False)):
            if own := [row for row, has in zip(rows, is_known, strict=True) if has is wanted]:
                forms[f"{name}, {words} words"] = counted(own)
    others = {}
    familiar = list(dict.fromkeys(row.scene for row in test))[: 2 * scenes]
    for name, strange in probes.other_scenes(familiar, photos).items():
        answers = grounder.predict(Example(scene, test[0].text) for scene in strange)
        kinds = [{doubt.kind for doubt in answer.doubts} for answer in answers]
        others[name] = {"n": len(kinds), "doubted": sum("unfamiliar-scene" in k for k in kinds)}
    worn = probes.worn_rows(test) if options.input == "pixels" else {}
    return {
        "familiar": counted(test),
        "forms": forms,
        "scenes": others,
        "worn": {name: counted(rows) for name, rows in worn.items()},
    }
