"""The tasks that the logic is measured on, and one run on one of them."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from groundling.data.schema import Example
from groundling.evaluation.report import Evaluation
from groundling.experiments.logic import readings
from groundling.experiments.routing.tasks import QUICK_SIZES, scores_of
from groundling.formats.corpora.nlvr import read_nlvr
from groundling.formats.corpora.shapeworld import read_shapeworld
from groundling.grounder import Grounder
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from groundling.worlds.shapeworld.vocabulary import LOGICAL_KINDS

CROWD = 30
_CROWDED_SCENES = 200
_QUICK_ROWS = 100
_ONE_KIND = {
    "task": "b",
    "input": "objects",
    "hue_jitter": True,
    "scenes": 4000,
    "validation_scenes": 300,
    "test_scenes": 500,
}
_ALL_KINDS = _ONE_KIND | {"kinds": "logic", "scenes": 10_000, "test_scenes": 1000}
_LIKE_THE_ORIGINAL = {
    "kinds": "existential,relational,negated-relation,count,ratio,superlative,connective",
    "relations": "all",
    "input": "pixels",
    "min_objects": 4,
    "max_objects": 15,
    "scenes": 10_000,
    "validation_scenes": 300,
}


@dataclass(frozen=True)
class Task:
    """`options` are the generator's. `in_crowds` are the kinds also tried in crowded scenes."""

    options: Mapping[str, Any]
    seeds: int
    target: float
    in_crowds: tuple[str, ...] = ()


_COUNTING = ("count", "how-many")
TASKS: dict[str, Task] = {
    kind: Task(_ONE_KIND | {"kinds": kind}, 5, 0.99, (kind,) * (kind in _COUNTING))
    for kind in LOGICAL_KINDS
}
TASKS |= {
    "all": Task(_ALL_KINDS, 3, 0.98, _COUNTING),
    "invented": Task(_ALL_KINDS | {"language": "invented"}, 3, 0.98),
    "pixels": Task(_ALL_KINDS | {"input": "pixels"}, 3, 0.95),
    "shapeworld": Task(_LIKE_THE_ORIGINAL, 1, 0.92),
    "nlvr": Task({}, 3, 0.90),
}


def train_and_test(
    task: str,
    seed: int,
    fold: int,
    quick: bool,
    model: str,
    files: Mapping[str, str],
    ablate: Sequence[str] = (),
) -> dict[str, Any]:
    """The seed draws both the data and the model's start. `fold` picks Task B's held-out pairs."""
    sizes = QUICK_SIZES if quick else {}
    if task == "nlvr":
        # Read alone, dev is a test split. Validation rows are carved from the training file.
        training, dev = (read_nlvr(Path(files[part])) for part in ("train", "dev"))
        examples = [*training[:_QUICK_ROWS], *dev[:_QUICK_ROWS]] if quick else [*training, *dev]
    else:
        examples = generated(task, seed, fold, sizes | ({"test_scenes": 0} if files else {}))
    start = time.process_time()
    config = {"ablate": ablate} | ({"steps": 4, "attempts": 2} if quick else {})
    grounder = Grounder.train(examples, model=model, seed=seed, config=config)
    result: dict[str, Any] = {"cpu_seconds": time.process_time() - start}
    explains = model == "nes"
    if explains:
        result["semantics"] = grounder.info.semantics

    def scored(evaluation: Evaluation) -> dict[str, Any]:
        wrong = readings.wrong_answers(grounder, evaluation) if explains else []
        return scores_of(evaluation) | {"wrong": wrong}

    if task == "shapeworld":
        sets = {name: read_shapeworld(Path(folder)) for name, folder in files.items()}
        kept = _QUICK_ROWS // 10 if quick else None
        scores = {name: scored(grounder.evaluate(rows[:kept])) for name, rows in sets.items()}
        return result | {"sets": scores}
    evaluation = grounder.evaluate(examples, split="test")
    result |= scored(evaluation)
    if task == "nlvr":
        return result | {"consistency": consistency(evaluation)}
    result["by_kind"] = _by_kind(evaluation)
    if explains and TASKS[task].options.get("language") != "invented":
        test = [example for example in examples if example.split == "test"]
        result["formulas"] = readings.formula_agreement(grounder, test[: 30 if quick else None])
    if kinds := TASKS[task].in_crowds:
        crowds = {"min_objects": CROWD, "max_objects": CROWD, "kinds": kinds}
        scenes = {"scenes": 0, "validation_scenes": 0}
        scenes["test_scenes"] = 3 if quick else _CROWDED_SCENES
        crowded = grounder.evaluate(generated(task, seed, fold, crowds | scenes))
        result["crowds"] = scored(crowded) | {"by_kind": _by_kind(crowded)}
    return result


def generated(task: str, seed: int, fold: int, overrides: Mapping[str, Any]) -> list[Example]:
    options = {"seed": seed, **TASKS[task].options, **overrides}
    if options.get("task") == "b":
        options["held_out_fold"] = fold
    return list(generate(ShapeWorldOptions(**options)))


def consistency(evaluation: Evaluation) -> float:
    """The share of sentences that are judged rightly in all of their scenes."""
    return fmean(map(all, _marks_by(evaluation, lambda example: example.group).values()))


def _by_kind(evaluation: Evaluation) -> dict[Hashable, float]:
    marks = _marks_by(evaluation, lambda example: example.tags[0])
    return {kind: fmean(marks[kind]) for kind in sorted(marks, key=str)}


def _marks_by(
    evaluation: Evaluation, key: Callable[[Example], Hashable]
) -> dict[Hashable, list[bool]]:
    marks = defaultdict(list)
    for outcome in evaluation.outcomes:
        marks[key(outcome.example)].append(outcome.correct)
    return marks
