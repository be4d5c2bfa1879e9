"""What a user would otherwise pick, beside our model, on Task B's pictures."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from groundling.data.schema import Example
from groundling.encoders import hub as checkpoints
from groundling.encoders.siglip import SIGLIP
from groundling.errors import GroundlingError
from groundling.evaluation.comparison import compare
from groundling.evaluation.report import Evaluation, evaluate
from groundling.experiments.peers.siglip import SentenceJudge, best_threshold
from groundling.experiments.routing.tasks import FIRST_SEED, QUICK_SIZES, examples_of, reported_fold
from groundling.experiments.runs import Result, Settings, Table, run_all
from groundling.grounder import Grounder
from groundling.inference.answer import Answer
from groundling.models.storage import WEIGHTS, read_model

VALIDATION_SCENES, TEST_SCENES = 30, 80
"""SigLIP takes about two CPU-seconds for a scene and its sentences."""
_QUICK_SCENES = 2
_PREPARATION = {
    "nes": "Trained for this task, and given the boxes",
    "siglip": "Not trained for this task: zero-shot, with one fitted threshold",
}


def run(settings: Settings) -> Result:
    """`settings.data` names a folder with SigLIP's files, in place of the hub."""
    if settings.only:
        raise GroundlingError("peers scores both models in one run, so it has no use for --only")
    peer = str(settings.data.resolve()) if settings.data else SIGLIP
    runs = {
        f"peers-{seed}": {"seed": seed, "peer": peer, "quick": settings.quick}
        for seed in range(FIRST_SEED, FIRST_SEED + (settings.seeds or 1))
    }
    results = run_all(_score_both, runs, settings)
    scores = Table(
        "Task B from pixels: the same rows, on one thread",
        ["Model", "Preparation", "Seed", "Accuracy, %", "AUC", "ms a sentence", "Parameters", "MB"],
        [_row(name, result) for result in results.values() for name in _PREPARATION],
    )
    gaps = Table(
        "nes less siglip",
        ["Seed", "Rows", "Scenes", "Points", "95% interval", "p, paired over scenes"],
        [_gap_row(result["seed"], result["comparison"]) for result in results.values()],
    )
    return Result([scores, gaps], results)


def _row(name: str, result: Mapping[str, Any]) -> list[str]:
    score = result[name]
    low, high = score["interval"]
    return [
        name,
        _PREPARATION[name],
        str(result["seed"]),
        f"{100 * score['accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})",
        f"{score['auc']:.3f}",
        f"{1000 * score['cpu_seconds_per_sentence']:.2f}",
        f"{score['parameters']:,}",
        f"{score['weights_bytes'] / 1e6:.1f}",
    ]


def _gap_row(seed: int, gap: Mapping[str, Any]) -> list[Any]:
    interval = " to ".join(f"{100 * end:+.1f}" for end in gap["interval"])
    points = f"{100 * gap['difference']:+.1f}"
    return [seed, gap["n"], gap["scenes"], points, interval, f"{gap['p_value']:.2g}"]


def _score_both(seed: int, peer: str, quick: bool) -> dict[str, Any]:
    # First, so that a failed download costs no training.
    siglip = SentenceJudge(peer)
    sizes = {"input": "pixels", "test_scenes": TEST_SCENES, **(QUICK_SIZES if quick else {})}
    examples = examples_of("b", seed, reported_fold(seed), sizes)
    validation, test = (
        _first_scenes((row for row in examples if row.split == split), count)
        for split, count in (
            ("validation", _QUICK_SCENES if quick else VALIDATION_SCENES),
            ("test", _QUICK_SCENES if quick else TEST_SCENES),
        )
    )
    ours, our_facts = _ours(examples, validation, test, seed, quick)
    theirs, their_facts = _theirs(siglip, validation, test)
    return {
        "seed": seed,
        "fold": reported_fold(seed),
        "nes": ours.to_dict() | our_facts,
        "siglip": theirs.to_dict() | their_facts | {"name": peer},
        "comparison": asdict(compare(ours, theirs)),
    }


def _ours(
    examples: Sequence[Example],
    validation: list[Example],
    test: list[Example],
    seed: int,
    quick: bool,
) -> tuple[Evaluation, dict[str, Any]]:
    start = time.process_time()
    config = {"steps": 1, "attempts": 1} if quick else {}
    grounder = Grounder.train(examples, seed=seed, config=config)
    trained = time.process_time()
    answers = list(grounder.predict(validation + test))[len(validation) :]
    seconds = time.process_time() - trained
    with TemporaryDirectory() as folder:
        grounder.save(folder)
        size = (Path(folder) / WEIGHTS).stat().st_size
        _, network = read_model(Path(folder))
    return evaluate("test", test, answers), {
        "auc": _auc([answer.probability or 0 for answer in answers], test),
        "cpu_seconds_per_sentence": seconds / len(validation + test),
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "weights_bytes": size,
        "training_cpu_seconds": trained - start,
        "config": grounder.info.config.model_dump(mode="json"),
    }


def _theirs(
    siglip: SentenceJudge, validation: list[Example], test: list[Example]
) -> tuple[Evaluation, dict[str, Any]]:
    start = time.process_time()
    fitted, scores = np.split(siglip.similarities(validation + test), [len(validation)])
    seconds = time.process_time() - start
    threshold = best_threshold(fitted, [bool(row.label) for row in validation])
    answers = [Answer(bool(s > threshold), None, None, None, None, None, []) for s in scores]
    return evaluate("test", test, answers), {
        "auc": _auc(scores.tolist(), test),
        "cpu_seconds_per_sentence": seconds / len(validation + test),
        "parameters": siglip.parameter_count,
        "weights_bytes": siglip.checkpoint.file(checkpoints.WEIGHTS).stat().st_size,
        "threshold": threshold,
        "validation_rows": len(validation),
        "transformers": version("transformers"),
    }


def _first_scenes(rows: Iterable[Example], count: int) -> list[Example]:
    listed = list(rows)
    scenes = set(list(dict.fromkeys(row.scene for row in listed))[:count])
    return [row for row in listed if row.scene in scenes]


def _auc(scores: Sequence[float], rows: Sequence[Example]) -> float:
    """The chance that a true sentence outscores a false one. It needs no threshold."""
    true, false = (
        [score for score, row in zip(scores, rows, strict=True) if row.label is label]
        for label in (True, False)
    )
    return float(mannwhitneyu(true, false).statistic) / (len(true) * len(false))
