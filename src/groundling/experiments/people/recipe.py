"""Reference games: the lexicon, small data and listeners, with `linear` beside every figure."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from groundling.errors import GroundlingError
from groundling.experiments.people.lexicon import LEAST_USES
from groundling.experiments.people.tasks import LEXICON_TASK, TASKS, Task, train_and_score
from groundling.experiments.routing.recipe import percentages
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import Result, Settings, Table, run_all

_MODELS = ("nes", "linear")
_SEEDS = 3
_LEAST_AUC, _LEAST_ONE_PLACE = 0.98, 0.95
_BEHIND_PEOPLE = 0.05

_Runs = Sequence[Mapping[str, Any]]
"""One model's results, by seed."""


def run(settings: Settings) -> Result:
    names, data = settings.chosen(TASKS), (settings.data or Path()).resolve()
    for name in names:
        folder = TASKS[name].folder
        if folder and (settings.data is None or not (data / folder).is_dir()):
            raise GroundlingError(
                f"the row {name} needs --data FOLDER, with its corpus in FOLDER/{folder}/; "
                "--only chooses other rows"
            )
    seeds = range(FIRST_SEED, FIRST_SEED + (settings.seeds or (1 if settings.quick else _SEEDS)))
    shared = {"data": str(data), "quick": settings.quick}
    runs = {
        f"{name}-{model}-{seed}": {"name": name, "model": model, "seed": seed, **shared}
        for name in names
        for model in _MODELS
        for seed in seeds
    }
    finished = run_all(train_and_score, runs, settings)
    results = {
        name: [[finished[f"{name}-{model}-{seed}"] for seed in seeds] for model in _MODELS]
        for name in names
    }
    columns = ["Task", "n", "nes", "By seed", "linear", "By seed", "People", "Target"]
    rows = [row for name in names for row in _accuracy_rows(TASKS[name], *results[name])]
    tables = [Table("Accuracy, %", columns, rows), _costs(results)]
    if LEXICON_TASK in results and "words" in results[LEXICON_TASK][0][0]:
        tables.insert(0, _lexicon(*results[LEXICON_TASK]))
    return Result(tables, finished)


def _accuracy_rows(task: Task, nes: _Runs, linear: _Runs) -> Iterator[list[str]]:
    yield _accuracy_row(task.title, nes, linear, task.target)
    if "negated" in nes[0]:
        nes, linear = ([one["negated"] for one in runs] for runs in (nes, linear))
        target = nes[0]["people"] and nes[0]["people"] - _BEHIND_PEOPLE
        yield _accuracy_row(f'Its messages with "{task.negation}"', nes, linear, target)


def _accuracy_row(title: str, nes: _Runs, linear: _Runs, target: float | None) -> list[str]:
    ours, theirs = ([one["accuracy"] for one in runs] for runs in (nes, linear))
    missed = fmean(ours) < (target or fmean(theirs)) - 1e-9
    return [
        title,
        f"{nes[0]['n']:,}",
        *(percentages(shares) for seeds in (ours, theirs) for shares in ([fmean(seeds)], seeds)),
        "" if nes[0]["people"] is None else percentages([nes[0]["people"]]),
        (percentages([target]) if target else "linear") + " (missed)" * missed,
    ]


def _costs(results: Mapping[str, Sequence[_Runs]]) -> Table:
    rows = [
        [
            TASKS[name].title,
            *(f"{fmean(one['log_loss'] for one in runs):.3f}" for runs in by_model),
            *(f"{fmean(one['seconds'] for one in runs):.0f}" for runs in by_model),
        ]
        for name, by_model in results.items()
    ]
    columns = [
        f"{measure}, {model}" for measure in ("Log-loss", "CPU seconds") for model in _MODELS
    ]
    return Table("Means over the seeds", ["Task", *columns], rows)


def _lexicon(nes: _Runs, linear: _Runs) -> Table:
    def worst(runs: _Runs, measure: str) -> list[float]:
        pick = max if measure == "most_other" else min
        return [pick(word[measure] for word in one["words"].values()) for one in runs]

    def cells(measure: str) -> list[str]:
        return [" ".join(f"{one:.3f}" for one in worst(runs, measure)) for runs in (nes, linear)]

    shares = [one["one_place"] or 0.0 for one in nes]
    auc_target = f"{_LEAST_AUC}" + " (missed)" * (min(worst(nes, "auc")) < _LEAST_AUC)
    share_target = percentages([_LEAST_ONE_PLACE]) + " (missed)" * (min(shares) < _LEAST_ONE_PLACE)
    rows = [
        ["Worst AUC of a word, alone in a scene", *cells("auc"), auc_target],
        ["Lowest score of a word on its own thing", *cells("least_own"), ""],
        ["Highest score of a word on another thing", *cells("most_other"), ""],
        ["Uses shown as one-place, %", percentages(shares), "always", share_target],
    ]
    title = f"Fruit game: the {len(nes[0]['words'])} colour and type words met {LEAST_USES} times"
    return Table(title, ["Measure", "nes, by seed", "linear, by seed", "Target"], rows)
