"""What each departure from the paper is worth, on the development pairs."""

from typing import Any, NamedTuple

from groundling.experiments.routing import percentages
from groundling.experiments.runs import Result, Settings, Table, run_all
from groundling.experiments.tasks import DEVELOPMENT_FOLD, TASKS, train_and_test


class _Row(NamedTuple):
    task: str
    config: dict[str, Any]
    model: str = "nes"


def _without(remedy: str, task: str) -> dict[str, _Row]:
    return {remedy: _Row(task, {"attempts": 1, "ablate": [remedy]})}


# One attempt each, so that a restart cannot cover for what is missing.
ROWS = {
    "full": _Row("b-negation", {"attempts": 1}),
    "paper": _Row("b-negation", {}, "nes-paper"),
    **_without("position-prior", "b-negation"),
    **_without("delay", "b-negation"),
    **_without("plasticity", "b-negation"),
    **_without("polarity", "b-negation"),
    **_without("neighbours", "b-negation"),
    **_without("sparsity", "b-negation"),
    **_without("contrast", "b-negation"),
    **_without("fragments", "b"),
    "full-relations": _Row("relations", {"attempts": 1}),
    **_without("facet-routing", "relations"),
}


def run(settings: Settings) -> Result:
    seeds = range(settings.seeds or (1 if settings.quick else 2))
    names = settings.chosen(ROWS)
    runs = {
        f"{name}-{seed}": ROWS[name]._asdict()
        | {"seed": seed, "fold": DEVELOPMENT_FOLD, "quick": settings.quick}
        for name in names
        for seed in seeds
    }
    finished = run_all(train_and_test, runs, settings)
    results = {name: [finished[f"{name}-{seed}"] for seed in seeds] for name in names}
    rows = [
        [
            f"without {name}" if "ablate" in ROWS[name].config else name,
            TASKS[ROWS[name].task].title,
            percentages([one["accuracy"] for one in results[name]]),
            percentages(
                [o["find"]["right"] / o["find"]["n"] for o in results[name] if "find" in o]
            ),
        ]
        for name in names
    ]
    return Result(
        [Table("Test accuracy, %", ["Model", "Task", "Every seed", "find"], rows)], results
    )
