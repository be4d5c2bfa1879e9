"""Accuracies over seeds, and what they say of the paper's claims."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from groundling.evaluation.statistics import student_interval, wilson_interval
from groundling.experiments.figures.runs import Run
from groundling.experiments.routing.tasks import TASKS
from groundling.experiments.runs import Table

BASELINES = ("lstm", "cnn-lstm", "lstm-attention", "poe", "mac", "nmn")
_KINDS = ("existential", "relational")


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, with its 95% interval and each seed's value."""

    mean: float
    interval: tuple[float, float]
    values: list[float]

    def percent(self) -> str:
        return self._text(100, ".1f")

    def decimal(self) -> str:
        return self._text(1, ".2f")

    def _text(self, scale: int, form: str) -> str:
        mean, low, high = (format(scale * value, form) for value in (self.mean, *self.interval))
        unknown = len(self.values) == 1 and self.interval == (0, 1)
        return mean if unknown else f"{mean} ({low} to {high})"


Accuracies = Mapping[str, Mapping[str, Estimate]]
"""By model, then by task."""


def estimate(values: Sequence[float]) -> Estimate:
    return Estimate(fmean(values), student_interval(values), list(values))


def accuracies(runs: Sequence[Run]) -> Accuracies:
    results: dict[str, dict[str, list[Mapping[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        results[run.model][run.task].append(run.result)
    return {
        model: {task: _accuracy(seeds) for task, seeds in by_task.items()}
        for model, by_task in results.items()
    }


def _accuracy(seeds: Sequence[Mapping[str, Any]]) -> Estimate:
    """Seeds that all score 100% have no spread, so the rows' own interval is a floor."""
    over_seeds = estimate([seed["accuracy"] for seed in seeds])
    if len(seeds) == 1:
        low, high = seeds[0]["interval"]
    else:
        n = sum(seed["n"] for seed in seeds)
        lows, highs = zip(over_seeds.interval, wilson_interval(over_seeds.mean * n, n), strict=True)
        low, high = min(lows), max(highs)
    return Estimate(over_seeds.mean, (low, high), over_seeds.values)


def accuracy_table(title: str, runs: Sequence[Run]) -> Table:
    rows = []
    for model, by_task in accuracies(runs).items():
        for task, score in by_task.items():
            own = [run.result for run in runs if (run.model, run.task) == (model, task)]
            rows.append(
                [
                    model,
                    TASKS[task].title,
                    score.percent(),
                    " ".join(f"{100 * value:.1f}" for value in score.values),
                    *(f"{100 * fmean(one['by_tag'][kind] for one in own):.1f}" for kind in _KINDS),
                    f"{100 * fmean(result['validation']['accuracy'] for result in own):.1f}",
                    f"{fmean(result['training_cpu_seconds'] for result in own):.0f}",
                ]
            )
    columns = ["Model", "Task", "Test (95% interval)", "Every seed"]
    columns += [*map(str.capitalize, _KINDS), "Validation", "CPU seconds"]
    return Table(f"{title}. Accuracy from `objects`, %", columns, rows)


def claims_table(scores: Accuracies, claims: Sequence[tuple[str, str, str]]) -> list[Table]:
    """Each claim is that one model beats another on a task. Those not run are left out."""
    rows = []
    for better, worse, task in claims:
        if better in scores and worse in scores:
            first, second = scores[better][task], scores[worse][task]
            if first.interval[0] > second.interval[1]:
                verdict = "held"
            elif second.interval[0] > first.interval[1]:
                verdict = "reversed"
            else:
                verdict = "not shown: the intervals overlap"
            claim = f"{better} beats {worse} on Task {TASKS[task].title}"
            means = f"{first.mean:.1%} against {second.mean:.1%}"
            ahead = sum(one > other for one, other in zip(first.values, second.values, strict=True))
            rows.append([claim, means, f"{ahead} of {len(first.values)}", verdict])
    columns = ["Claim", "Measured", "Seeds ahead", "Verdict"]
    return [Table("The paper's claims", columns, rows)] if rows else []


def half_the_errors(scores: Accuracies) -> dict[str, Any]:
    """Whether `nes` makes at most half the errors of the best baseline on Task B, on average."""
    errors = {model: 1 - by_task["b"].mean for model, by_task in scores.items()}
    best = min((name for name in BASELINES if name in errors), key=errors.__getitem__, default=None)
    if best is None or "nes" not in errors:
        return {"holds": None, "statement": "Not measured: it needs `nes` and a baseline."}
    holds = errors["nes"] <= errors[best] / 2 + 1e-12
    statement = (
        f"{'Yes' if holds else 'No'}: nes gets {errors['nes']:.2%} wrong, and the best baseline, "
        f"{best}, gets {errors[best]:.2%} wrong."
    )
    if not_run := [name for name in BASELINES if name not in errors]:
        statement += f" Not run: {', '.join(not_run)}."
    return {
        "holds": holds,
        "statement": statement,
        "best_baseline": best,
        "errors": errors,
        "not_run": not_run,
    }
