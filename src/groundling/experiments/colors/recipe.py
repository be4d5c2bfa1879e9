"""Colors in Context, in English and Chinese: NES, every baseline, and the published figures."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from groundling.data.schema import Example
from groundling.errors import GroundlingError, require
from groundling.evaluation.report import Evaluation
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import CONJUNCTIVE, Result, Settings, Table, run_all
from groundling.formats.corpora.colors import read_colors
from groundling.grounder import Grounder

LANGUAGES = {"en": "English, the last published part", "zh": "Chinese, the last third of the games"}
BASELINES = (
    "linear",
    "nes-paper",
    "poe",
    "lstm",
    "cnn-lstm",
    "lstm-attention",
    "mac",
    "nmn",
    "shapeglot",
    "shapeglot-attention",
)
NO_TEXT = "no-text"
ROWS = ("nes", *BASELINES, NO_TEXT, "chinese")
CONDITIONS = ("far", "split", "close")
PUBLISHED_DEV = {"literal listener": 83.30, "best pragmatic blend": 84.84}
"""Monroe, Hawkins, Goodman and Potts (2017)."""
_PUBLISHED_DEV_ROWS = 15_670
_SEEDS = 3


def run(settings: Settings) -> Result:
    require("matplotlib", "plots")
    from groundling.experiments.colors.words import antonyms

    runs = {}
    for row in settings.chosen(ROWS):
        language, model = ("zh", "nes") if row == "chinese" else ("en", row)
        folder = (settings.data or Path()).resolve() / language
        if settings.data is None or not folder.is_dir():
            raise GroundlingError(
                f"this needs --data FOLDER, with the corpus in FOLDER/{language}/filteredCorpus.csv"
            )
        seeds = settings.seeds or (_SEEDS if model == "nes" and not settings.quick else 1)
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            runs[f"{row}-{seed}"] = {
                "data": str(folder),
                "model": model,
                "seed": seed,
                "quick": settings.quick,
                "out": str(settings.out.resolve() / f"{row}-{seed}"),
            }
    results = run_all(_train_and_score, runs, settings)
    by_language: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for name, one in runs.items():
        for listener, scores in results[name].items():
            by_language[Path(str(one["data"])).name][listener].append(scores)
    tables = [_table(language, listeners) for language, listeners in by_language.items()]
    if english := [one for name, one in runs.items() if name.rpartition("-")[0] == "nes"]:
        test = [row for row in read_colors(Path(str(english[0]["data"]))) if row.split == "test"]
        models = [Grounder.load(str(one["out"])) for one in english]
        tables.append(antonyms(models, test, settings.out / "antonyms.png"))
    return Result(tables, results)


def _train_and_score(data: str, model: str, seed: int, quick: bool, out: str) -> dict[str, Any]:
    """Stopping and calibration use games carved from the training ones."""
    examples = read_colors(Path(data))
    config: dict[str, Any] = {"steps": 2, "attempts": 1} if quick else {}
    if model == NO_TEXT:
        examples = [replace(row, text="?") for row in examples]
        config |= CONJUNCTIVE | {"attempts": 1}
    start = time.process_time()
    name = "nes" if model == NO_TEXT else model
    grounder = Grounder.train(examples, model=name, seed=seed, config=config)
    seconds = time.process_time() - start
    grounder.save(out, force=True)
    evaluation = grounder.evaluate(examples, split="test")
    results = {model: _scores(evaluation) | {"cpu_seconds": seconds}}
    if model == "nes":
        results["nes, pragmatic"] = _scores(grounder.pragmatic().evaluate(examples, split="test"))
        results["people"] = _people([outcome.example for outcome in evaluation.outcomes])
    return results


def _scores(evaluation: Evaluation) -> dict[str, Any]:
    surprisals = [
        -math.log(max(chances[target], 1e-300))
        for one in evaluation.outcomes
        if isinstance(target := one.example.target, int)
        and (chances := one.answer.candidate_probabilities)
    ]
    return {
        "n": evaluation.n,
        "accuracy": evaluation.accuracy,
        "interval": evaluation.interval,
        "perplexity": math.exp(fmean(surprisals)),
        "calibration_error": evaluation.calibration_error,
        **{tag: score.accuracy for tag, score in evaluation.by_tag.items()},
    }


def _people(rows: Sequence[Example]) -> dict[str, Any]:
    by_tag = defaultdict(list)
    for row in rows:
        for tag in ("accuracy", *row.tags):
            by_tag[tag].append(row.annotations["human_correct"])
    return {"n": len(rows), **{tag: fmean(marks) for tag, marks in by_tag.items()}}


def _table(language: str, listeners: Mapping[str, Sequence[Mapping[str, Any]]]) -> Table:
    def cell(seeds: Sequence[Mapping[str, Any]], key: str, form: str, scale: int = 1) -> str:
        return format(scale * fmean(one[key] for one in seeds), form) if key in seeds[0] else ""

    rows = [
        [
            name,
            cell(seeds, "accuracy", ".1f", 100),
            percentages([one["accuracy"] for one in seeds]) * (name != "people" and len(seeds) > 1),
            *(cell(seeds, condition, ".1f", 100) for condition in CONDITIONS),
            cell(seeds, "perplexity", ".2f"),
            " ".join(cell([one], "calibration_error", ".3f") for one in seeds).strip(),
            " ".join(cell([one], "cpu_seconds", ".0f") for one in seeds).strip(),
        ]
        for name, seeds in sorted(listeners.items(), key=lambda item: item[0] == "people")
    ]
    count = next(iter(listeners.values()))[0]["n"]
    if language == "en" and count == _PUBLISHED_DEV_ROWS:
        rows += [[f"published {k}", f"{v:.1f}", *[""] * 7] for k, v in PUBLISHED_DEV.items()]
    columns = ["Listener", "Accuracy", "By seed", *CONDITIONS]
    columns += ["Perplexity", "Calibration error", "CPU seconds"]
    return Table(f"{LANGUAGES[language]}: % of {count:,} rounds", columns, rows)
