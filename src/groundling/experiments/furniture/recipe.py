"""Phrases about the parts of generated furniture: NES+ against whole-picture NES."""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from groundling.data.reading import read_examples
from groundling.encoders.regions.pretrained import RESNET
from groundling.evaluation.statistics import clustered_interval
from groundling.experiments.furniture.games import TOPICS_FILE, write_furniture
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import Result, Settings, Table, run_all
from groundling.experiments.tables.runs import (
    QUICK_CONFIG,
    QUICK_SIZES,
    mean,
    prefix,
    train_and_mark,
    untrained_resnet,
)
from groundling.files.reading import read_json
from groundling.formats.corpora.chairs.importer import ZERO_SHOT, import_chairs
from groundling.worlds.furniture.pieces import PART_COLOUR, PART_FORM, WHOLE, ZERO_SHOT_CLASSES

MODELS = ("nes", "nes-plus")
SIZES = {"games": 100, "zero_shot_triplets": 24}
CONFIG = {"encoder": RESNET, "steps": 1000, "attempts": 1}
"""The same for both models."""
PHRASES = {
    "About parts": (PART_FORM, PART_COLOUR),
    "  their form": (PART_FORM,),
    "  their colour": (PART_COLOUR,),
    "About the whole": (WHOLE,),
}
_RESAMPLES = 4000

Marks = Mapping[str, list[Mapping[str, bool]]]
"""For each model and each seed, whether each trial was answered rightly."""


def run(settings: Settings) -> Result:
    models, folder = settings.chosen(MODELS), settings.out.resolve()
    sizes, config = SIZES, CONFIG
    if settings.quick:
        sizes, config = QUICK_SIZES, QUICK_CONFIG | {"encoder": untrained_resnet(folder / "resnet")}
    release = write_furniture(folder / "release", **sizes, seed=FIRST_SEED)
    seeds = range(FIRST_SEED, FIRST_SEED + (settings.seeds or (1 if settings.quick else 3)))
    for seed in seeds:
        import_chairs(release.folder, folder / f"data-{seed}", seed=seed, force=True)
    runs = {
        f"{model}-{seed}": {
            "data": str(folder / f"data-{seed}"),
            "model": model,
            "seed": seed,
            "config": config,
            "out": str(folder / f"{model}-{seed}"),
            "version": str(sizes),
        }
        # NES+ goes first, since its features serve NES too.
        for model in reversed(models)
        for seed in seeds
    }
    results = run_all(train_and_mark, runs, settings)

    def marks(part: str) -> Marks:
        return {m: [results[f"{m}-{s}"]["marks"]["literal"][part] for s in seeds] for m in models}

    topics = read_json(release.folder / TOPICS_FILE)
    others = read_examples(folder / f"data-{FIRST_SEED}" / ZERO_SHOT)
    triplets = {str(row.id): row.scene for row in others}
    by_phrase = {
        name: compare(marks("chairs"), {key for key in topics if topics[key] in wanted}, prefix)
        for name, wanted in PHRASES.items()
    }
    by_class = {
        kind: compare(
            marks(ZERO_SHOT), {key for key in topics if prefix(key) == kind}, triplets.get
        )
        for kind in ZERO_SHOT_CLASSES
    }
    tables = [
        _table("Chairs never seen in training", "Phrases", "games", by_phrase),
        _table("Classes never seen in training", "Class", "triplets", by_class),
    ]
    seconds = {name: result["cpu_seconds"] for name, result in results.items()}
    return Result(tables, {"phrases": by_phrase, "zero_shot": by_class, "cpu_seconds": seconds})


def compare(
    marks: Marks, counted: Container[str], cluster_of: Callable[[str], Hashable]
) -> dict[str, Any]:
    """Each model's accuracy on the counted trials, and the gain of NES+ on the same trials."""
    first = next(iter(marks.values()))
    keys = [[key for key in of_seed if key in counted] for of_seed in first]
    clusters = [cluster_of(key) for of_seed in keys for key in of_seed]
    summary: dict[str, Any] = {"n": len(clusters), "models": {}}
    right = {}
    for model, seeds in marks.items() if clusters else ():
        by_seed = [[one[key] for key in some] for one, some in zip(seeds, keys, strict=True)]
        right[model] = [hit for hits in by_seed for hit in hits]
        summary["models"][model] = {
            "accuracy": mean(right[model]),
            "interval": clustered_interval(right[model], clusters),
            "seeds": [mean(hits) for hits in by_seed if hits],
        }
    if len(right) == len(MODELS):
        gains = [plus - whole for whole, plus in zip(*right.values(), strict=True)]
        summary["gain"] = {"mean": mean(gains), "interval": _bootstrap(gains, clusters)}
    return summary


def _bootstrap(gains: list[int], clusters: list[Hashable]) -> list[float]:
    """A 95% interval for the mean, from resampling whole clusters."""
    numbers: dict[Hashable, int] = {}
    members = [numbers.setdefault(cluster, len(numbers)) for cluster in clusters]
    if len(numbers) < 2:
        return [-1.0, 1.0]
    totals, sizes = np.bincount(members, gains), np.bincount(members)
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    means = totals[draws].sum(1) / sizes[draws].sum(1)
    return [float(np.quantile(means, share)) for share in (0.025, 0.975)]


def _table(title: str, heading: str, clusters: str, summaries: Mapping[str, Any]) -> Table:
    rows = []
    for name, summary in summaries.items():
        row = [name, summary["n"]]
        for score in map(summary["models"].get, MODELS):
            seeds = ", ".join(f"{100 * one:.1f}" for one in score["seeds"]) if score else None
            row += [score and _percent(score["accuracy"], score["interval"]), seeds]
        gain = summary.get("gain")
        rows.append([*row, gain and _percent(gain["mean"], gain["interval"], sign="+")])
    return Table(
        f"{title}: % right, where chance is 33.3, with 95% intervals over {clusters}",
        [heading, "Answers", "NES", "By seed", "NES+", "By seed", "NES+ less NES"],
        rows,
    )


def _percent(value: float, interval: Sequence[float], sign: str = "") -> str:
    low, high = interval
    return f"{100 * value:{sign}.1f} ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"
