"""The generated tasks that routing is measured on, and one run on one of them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from groundling.data.schema import Example
from groundling.evaluation.report import Evaluation
from groundling.experiments.routing import readings
from groundling.grounder import Grounder
from groundling.worlds import shapeworld, sqoop

DEVELOPMENT_FOLD = 0
"""The held-out pairs that the method was developed on. Results use the seven other folds."""
FIRST_SEED = 100
"""Development used seeds below this."""
QUICK_SIZES = {"scenes": 60, "validation_scenes": 10, "test_scenes": 20}


@dataclass(frozen=True)
class Task:
    title: str
    options: Mapping[str, Any]
    seeds: int
    target: float


TASKS = {
    "a": Task("A", {}, 5, 0.99),
    "b": Task("B", {"task": "b"}, 10, 0.99),
    "a-negation": Task("A with negation", {"negation": True}, 5, 0.98),
    "b-negation": Task("B with negation", {"task": "b", "negation": True}, 5, 0.98),
    "b-invented": Task(
        "B, invented words and order", {"task": "b", "language": "invented"}, 5, 0.98
    ),
    "relations": Task(
        "Other relations",
        {"relations": "depth,size,shade,same,proximity", "kinds": "relational"},
        3,
        0.95,
    ),
    "chains": Task("Chains of three", {"kinds": "chain"}, 3, 0.95),
    "referring": Task("Referring phrases", {"kinds": "referring"}, 3, 0.97),
    "b-negation-pixels": Task(
        "B with negation", {"task": "b", "negation": True, "input": "pixels"}, 3, 0.95
    ),
    "sqoop": Task("SQOOP, k = 1", {"input": "pixels"}, 3, 0.99),
}
ALL_TASKS = TASKS | {
    "same": Task("Same and different", {"relations": "same", "kinds": "relational"}, 3, 0.95),
    "a-negation-invented": Task(
        "A with negation, invented words and order",
        {"negation": True, "language": "invented"},
        3,
        0.95,
    ),
}
"""With those that only the ablation and the paper's figures use."""


def reported_fold(seed: int) -> int:
    return DEVELOPMENT_FOLD + 1 + (seed - FIRST_SEED) % 7


def scores_of(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "n": evaluation.n,
        "accuracy": evaluation.accuracy,
        "interval": evaluation.interval,
        "by_tag": {tag: score.accuracy for tag, score in evaluation.by_tag.items()},
    }


def train_and_test(
    task: str, seed: int, fold: int, quick: bool, model: str, config: Mapping[str, Any]
) -> dict[str, Any]:
    """The seed draws both the data and the model's start. `fold` picks Task B's held-out pairs."""
    examples = run_examples(task, seed, fold, quick)
    if quick:
        config = {**config, "steps": 4, "attempts": 2}
    start = time.process_time()
    grounder = Grounder.train(examples, model=model, seed=seed, config=config)
    seconds = time.process_time() - start
    evaluation = grounder.evaluate(examples)
    result = {
        **scores_of(evaluation),
        "cpu_seconds": seconds,
        "attempts": grounder.info.history[-1].attempt,
        "variables": grounder.info.variables,
    }
    if task == "b":
        test = [example for example in examples if example.split == "test"]
        result["routing"] = readings.routing_agreement(grounder, test[:1500])
        result |= readings.blame_agreement(grounder, test)
        result["find"] = found(grounder, task, seed, fold, quick)
    return result


def found(grounder: Grounder, task: str, seed: int, fold: int, quick: bool) -> readings.Share:
    """Referring phrases about the task's test scenes that get their exact referents."""
    sizes = {"scenes": 0, "validation_scenes": 0, "test_scenes": 10 if quick else 300}
    scores = grounder.evaluate(examples_of(task, seed, fold, sizes | {"kinds": "referring"}))
    return readings.Share(right=round(scores.accuracy * scores.n), n=scores.n)


@lru_cache(maxsize=1)
def run_examples(task: str, seed: int, fold: int, quick: bool) -> list[Example]:
    """Kept for a worker's next run, which is often on the same data."""
    return examples_of(task, seed, fold, QUICK_SIZES if quick else {})


def examples_of(task: str, seed: int, fold: int, overrides: Mapping[str, Any]) -> list[Example]:
    if task == "sqoop":
        return list(sqoop.generate(sqoop.SqoopOptions(seed=seed, k=1, **overrides)))
    options = {"seed": seed, "input": "objects", "hue_jitter": True, **ALL_TASKS[task].options}
    if options.get("task") == "b":
        options["held_out_fold"] = fold
    options |= {"scenes": 10_000, "validation_scenes": 400, "test_scenes": 500, **overrides}
    return list(shapeworld.generate(shapeworld.ShapeWorldOptions(**options)))
