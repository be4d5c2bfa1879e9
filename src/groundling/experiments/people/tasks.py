"""The games that listeners are measured on, and one run on one of them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from groundling.data.reading import read_examples
from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.evaluation.report import Outcome
from groundling.experiments.people.lexicon import judge_words, one_place_share
from groundling.experiments.routing.tasks import examples_of, reported_fold
from groundling.formats.corpora.color_features import perceptual_features
from groundling.formats.corpora.color_grids import read_color_grids
from groundling.formats.corpora.colors import read_colors
from groundling.grounder import Grounder

_QUICK_ROWS = 60


@dataclass(frozen=True)
class Task:
    title: str
    target: float | None = None
    """Without one, the target is the accuracy of `linear`."""
    folder: str | None = None
    """Within --data. Without one, the sentences are generated."""
    read: Callable[[Path], list[Example]] = read_examples
    size: int | None = None
    negation: str | None = None
    """A word whose messages are also scored apart."""


LEXICON_TASK = "fruit-all"
TASKS = {
    **{
        f"fruit-{size}": Task(f"Fruit game, {size} messages", None, "fruit_game", size=size)
        for size in (50, 150, 500)
    },
    LEXICON_TASK: Task("Fruit game, all messages", None, "fruit_game", negation="not"),
    "b-300": Task("Task B with negation, 300 sentences", 0.85, size=300),
    "b-1000": Task("Task B with negation, 1,000 sentences", 0.98, size=1000),
    "english": Task(
        "Colors in Context, English dev", 0.90, "colors_in_context/en", read_colors, negation="not"
    ),
    "chinese": Task("Colors in Context, Chinese", 0.83, "colors_in_context/zh", read_colors),
    "chinese-perceptual": Task(
        "Colors in Context, Chinese, imported with --perceptual",
        0.83,
        "colors_in_context/zh",
        partial(read_colors, features=perceptual_features),
    ),
    "grids": Task("Colour grids, dev", 0.86, "color_grids", read_color_grids),
}


def train_and_score(name: str, data: str, model: str, seed: int, quick: bool) -> dict[str, Any]:
    """Both models get the same rows for a seed, and carve their validation rows from those."""
    task = TASKS[name]
    training, test = _rows(task, Path(data), seed)
    config = {"steps": 2, "attempts": 1} if quick else {}
    if quick:
        training, test = (rows[:: 1 + len(rows) // _QUICK_ROWS] for rows in (training, test))
    start = time.process_time()
    grounder = Grounder.train(training, model=model, seed=seed, config=config)
    seconds = time.process_time() - start
    evaluation = grounder.evaluate(test)
    result = _scores(evaluation.outcomes) | {"log_loss": evaluation.log_loss, "seconds": seconds}
    negated = [
        outcome
        for outcome in evaluation.outcomes
        if task.negation in grounder.tokenize(outcome.example.text or "")
    ]
    if negated:
        result["negated"] = _scores(negated)
    if name == LEXICON_TASK and (words := judge_words(grounder, training)):
        result["words"] = words
        if model == "nes":
            result["one_place"] = one_place_share(grounder, [*words], test)
    return result


def _rows(task: Task, data: Path, seed: int) -> tuple[list[Example], list[Example]]:
    if task.folder is None:
        sizes = {"scenes": task.size, "validation_scenes": 0}
        rows = examples_of("b-negation", seed, reported_fold(seed), sizes)
    else:
        rows = task.read(data / task.folder)
    training = [row for row in rows if row.split != "test"]
    test = [row for row in rows if row.split == "test"]
    if not test:
        raise GroundlingError(f"{data / str(task.folder)} has no test split to score")
    if task.folder is None:
        # Whole scenes, with as many sentences about each as the generator usually writes.
        return training[: task.size], test
    if task.size:
        drawn = Random(seed).sample(training, min(task.size, len(training)))
        return [replace(row, split=None) for row in drawn], test
    return training, test


def _scores(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    people = [one.example.annotations.get("human_correct") for one in outcomes]
    return {
        "n": len(outcomes),
        "accuracy": fmean(one.correct for one in outcomes),
        "people": None if None in people else fmean(map(bool, people)),
    }
