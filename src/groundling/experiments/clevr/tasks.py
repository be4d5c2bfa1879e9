"""The ways in which CLEVR is learned and scored, and one run of one of them."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.evaluation.report import Outcome
from groundling.experiments.clevr.lexicon import word_aucs
from groundling.experiments.logic.readings import wrong_answers
from groundling.formats.corpora.clevr import read_clevr
from groundling.grounder import Grounder

_MINUTES = 20
_MORE_STEPS_THAN_FIT = 1_000_000
_QUICK_ROWS = 150
_RARE_FAMILY = 0.1
"""A family with under this share of the mean number of questions is too small to score."""


@dataclass(frozen=True)
class Task:
    title: str
    target: float | None
    size: int | None = None
    holds_out_families: bool = False


TASKS = {
    "all": Task("All the training questions", 0.99),
    "4000": Task("4,000 questions", 0.95, size=4000),
    "families": Task("With families held out", None, holds_out_families=True),
}


def find_files(data: Path | None) -> dict[str, str]:
    """The release's four files, gzipped or not, anywhere under the folder."""
    files = {}
    for name in ("train_questions", "train_scenes", "val_questions", "val_scenes"):
        patterns = (f"CLEVR_{name}.json", f"CLEVR_{name}.json.gz")
        found = [path for one in patterns for path in sorted(data.rglob(one))] if data else []
        if not found:
            raise GroundlingError(
                f"this needs --data FOLDER, with CLEVR_{name}.json (or .json.gz) somewhere in it"
            )
        files[name] = str(found[0].resolve())
    return files


def train_and_test(
    name: str, model: str, seed: int, quick: bool, files: dict[str, str]
) -> dict[str, Any]:
    """The release's validation questions are the test. Training carves its own validation rows."""
    task = TASKS[name]
    every, test = (
        read_clevr(Path(files[f"{split}_questions"]), Path(files[f"{split}_scenes"]))
        for split in ("train", "val")
    )
    held_out = families_to_hold_out(every, seed) if task.holds_out_families else []
    training = [replace(row, split=None) for row in every if family(row) not in held_out]
    if size := _QUICK_ROWS if quick else task.size:
        training = Random(seed).sample(training, min(size, len(training)))
    if quick:
        test = test[:: 1 + len(test) // _QUICK_ROWS]

    # A baseline gets all the time that `nes` is allowed.
    timed = model != "nes" and not quick
    config = {"steps": 4} if quick else {"steps": _MORE_STEPS_THAN_FIT} if timed else {}
    start = time.process_time()
    grounder = Grounder.train(
        training, model=model, seed=seed, config=config, minutes=_MINUTES if timed else None
    )
    result: dict[str, Any] = {"cpu_seconds": time.process_time() - start}
    evaluation = grounder.evaluate([replace(row, split="test") for row in test])
    outcomes = evaluation.outcomes
    result |= {
        "n": evaluation.n,
        "accuracy": evaluation.accuracy,
        "by_file": _accuracy_by(outcomes, template_file),
        "by_answer": _accuracy_by(outcomes, _kind_of_answer),
        "by_family": _accuracy_by(outcomes, family),
    }
    if held_out:
        sides = _accuracy_by(outcomes, lambda row: "held" if family(row) in held_out else "rest")
        result |= {"held_out": held_out, "sides": sides}
    if model == "nes":
        result |= {
            "wrong": wrong_answers(grounder, evaluation),
            "words": word_aucs(grounder, training, test),
        }
    return result


def template_file(row: Example) -> str:
    return row.tags[0] if row.tags else "not given"


def family(row: Example) -> str:
    return f"{template_file(row)} {row.annotations.get('family')}"


def families_to_hold_out(rows: Sequence[Example], seed: int) -> list[str]:
    """One from each template file that has another to learn from."""
    counts, by_file = Counter((template_file(row), family(row)) for row in rows), defaultdict(list)
    for (file, name), count in sorted(counts.items()):
        if count >= _RARE_FAMILY * len(rows) / len(counts):
            by_file[file].append(name)
    random = Random(seed)
    if drawn := [random.choice(names) for names in by_file.values() if len(names) > 1]:
        return drawn
    raise GroundlingError("no family can be held out: the questions need `question_family_index`")


def _kind_of_answer(row: Example) -> str:
    if row.label is not None:
        return "Yes or no"
    return "A count" if isinstance(row.answer, int) else "An attribute"


def _accuracy_by(outcomes: Iterable[Outcome], key: Callable[[Example], str]) -> dict[str, float]:
    marks = defaultdict(list)
    for outcome in outcomes:
        marks[key(outcome.example)].append(outcome.correct)
    return {name: fmean(marks[name]) for name in sorted(marks)}
