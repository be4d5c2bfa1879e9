"""Runs each case of an ablation with every seed."""

from collections.abc import Mapping
from typing import Any

from groundling.experiments.runs import Run, Settings, run_all


def run_with_seeds(
    function: Run,
    cases: Mapping[str, Mapping[str, Any]],
    seeds: range,
    settings: Settings,
) -> dict[str, list[dict[str, Any]]]:
    """From each case's arguments to its results, in the order of the seeds."""
    runs = {
        f"{case}_{seed}": {**arguments, "seed": seed}
        for seed in seeds
        for case, arguments in cases.items()
    }
    finished = run_all(function, runs, settings)
    return {case: [finished[f"{case}_{seed}"] for seed in seeds] for case in cases}
