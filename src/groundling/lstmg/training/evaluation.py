"""An LSTM-g model's report on a dataset."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from groundling.data.reading import read_examples
from groundling.data.splits import choose_split
from groundling.evaluation.statistics import wilson_interval
from groundling.lstmg.listener import Listener
from groundling.lstmg.network import Array
from groundling.lstmg.training.scores import score
from groundling.worlds.microworld.reading import read_trials, read_world
from groundling.worlds.microworld.world import World

logger = logging.getLogger(__name__)


def evaluate_listener(listener: Listener, data: Path, split: str | None = None) -> dict[str, Any]:
    """Whole-trial accuracy on a split: by default test, else validation, else every row."""
    split, examples = choose_split(read_examples(data), split)
    world = read_world(data)
    if world is not None and _held_out(world) != _held_out(listener.world):
        logger.warning(
            "this dataset holds out other trials than the model's own world did, so its test rows "
            "may not be novel to the model"
        )

    scores = score(listener, read_trials(examples, listener.world))
    tagged: defaultdict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        for tag in set(example.tags):
            tagged[tag].append(index)
    return {
        "split": split,
        **_summary(scores.correct),
        "by_tag": {tag: _summary(scores.correct[tagged[tag]]) for tag in sorted(tagged)},
        "predicates": _summary(scores.predicates_right),
        "referents": _summary(scores.phrase_right),
    }


def _held_out(world: World) -> object:
    if world.condition == "weak":
        return world.seed
    return world.condition == "descriptive", world.novel_object


def _summary(correct: Array) -> dict[str, Any]:
    right, n = int(np.sum(correct)), len(correct)
    return {"n": n, "accuracy": right / n, "interval": list(wilson_interval(right, n))}
