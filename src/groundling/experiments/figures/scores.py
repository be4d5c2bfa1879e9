"""Accuracies over seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from groundling.evaluation.statistics import student_interval, wilson_interval
from groundling.experiments.figures.runs import Run, task_title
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
    for run in _on_each_test(runs):
        results[run.model][run.task].append(run.result)
    return {
        model: {task: _accuracy(seeds) for task, seeds in by_task.items()}
        for model, by_task in results.items()
    }


def _on_each_test(runs: Sequence[Run]) -> list[Run]:
    return [one for run in runs for one in run.on_each_test()]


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
            own = [
                run.result for run in _on_each_test(runs) if (run.model, run.task) == (model, task)
            ]
            rows.append(
                [
                    model,
                    task_title(task),
                    score.percent(),
                    " ".join(f"{100 * value:.1f}" for value in score.values),
                    *(f"{100 * fmean(one['by_tag'][kind] for one in own):.1f}" for kind in _KINDS),
                    f"{100 * fmean(result['validation']['accuracy'] for result in own):.1f}",
                    f"{fmean(result['training_cpu_seconds'] for result in own):.0f}",
                ]
            )
    columns = ["Model", "Task", "Test (95% interval)", "Every seed"]
    columns += [*map(str.capitalize, _KINDS), "Validation", "CPU seconds"]
    source = "ResNet features" if runs[0].pictures else "`objects`"
    return Table(f"{title}. Accuracy from {source}, %", columns, rows)


def budgets_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            run.model,
            task_title(run.task),
            run.seed,
            ", ".join(
                f"{100 * max(accuracy for _, accuracy in curve):.1f} in {curve[-1][0]:,}"
                for curve in run.result["curves"]
            ),
            "yes" if run.result["settled"] else "no",
        ]
        for run in runs
    ]
    columns = ["Model", "Task", "Seed", "Best validation, % in steps", "Stopped improving"]
    return Table("Ever longer runs", columns, rows)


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
