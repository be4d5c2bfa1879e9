"""Monner and Reggia (2011), Figure 4: grounding at four levels of systematicity."""

from typing import Any

from groundling.errors import GroundlingError, require
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import Result, Settings, run_all
from groundling.experiments.systematicity.tables import SHORT, tables
from groundling.worlds.microworld.world import CONDITIONS

NETWORKS = 10
NES_MODELS = 3
TEST_TRIALS = 1000
_SHORT_TRIALS = 600_000
_LITERAL = {
    "learning_rate": 0.01,
    "warm_down": 0,
    **{layer: {"rate_factor": 1} for layer in ("visual", "lexical", "phrasal", "integration")},
    "visual_wiring": "random",
    "teacher_forcing": False,
    "defer_paused": False,
}
"""Every departure undone. What the paper leaves open stays as in the defaults."""

LSTMG_ROWS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    **{condition: ({"condition": condition}, {}) for condition in CONDITIONS},
    **{f"{SHORT}{name}": ({"condition": name}, {"trials": _SHORT_TRIALS}) for name in CONDITIONS},
    "5-objects": ({"max_objects": 5}, {}),
    "6-objects": ({"max_objects": 6}, {}),
    "literal": ({"condition": "strong"}, _LITERAL),
    "bptt": ({"condition": "strong"}, {"trainer": "bptt"}),
}
"""Each row's world and configuration. Only the four conditions have more than one network."""
NES_ROWS = {
    f"{'narrowing' if narrowing else 'nes'}-{condition}": {
        "condition": condition,
        "narrowing": narrowing,
    }
    for narrowing in (False, True)
    for condition in CONDITIONS
}
_GROUPS: dict[str, list[str]] = {
    "figure4": list(CONDITIONS),
    "short": [f"{SHORT}{condition}" for condition in CONDITIONS],
    "nes": [f"nes-{condition}" for condition in CONDITIONS],
    "narrowing": [f"narrowing-{condition}" for condition in CONDITIONS],
}


def run(settings: Settings) -> Result:
    require("matplotlib", "plots")
    from groundling.experiments.systematicity.plots import draw
    from groundling.experiments.systematicity.runs import train_and_test

    jobs, names = {}, {}
    for row in _chosen(settings.only):
        # An object that is never seen is never described either, so the two train alike.
        trained = row.replace("categorical", "strong") if row in LSTMG_ROWS else row
        seeds = range(_run_count(row, settings))
        names[row] = [f"{trained}-{seed}{'-quick' * settings.quick}" for seed in seeds]
        for seed, name in enumerate(names[row]):
            out = str(settings.out.resolve() / name)
            jobs[name] = _job(trained, seed, settings.quick) | {"out": out}
    finished = run_all(train_and_test, jobs, settings)
    rows = {row: [_as_row(finished[name], row) for name in names[row]] for row in names}
    draw(rows, settings.out)
    return Result(tables(rows), rows)


def _as_row(result: dict[str, Any], row: str) -> dict[str, Any]:
    own = {key: value for key, value in result.items() if key != "categorical"}
    return own if row == result["row"] else own | result["categorical"] | {"row": row}


def _chosen(only: tuple[str, ...]) -> list[str]:
    known = [*LSTMG_ROWS, *NES_ROWS]
    wanted = [row for name in only for row in _GROUPS.get(name, [name])]
    if unknown := [row for row in wanted if row not in known]:
        raise GroundlingError(
            f"there is no row {unknown[0]!r}; choose among {', '.join([*_GROUPS, *known])}"
        )
    return [row for row in known if row in wanted or not only]


def _run_count(row: str, settings: Settings) -> int:
    count = settings.seeds or (1 if settings.quick else NETWORKS)
    if row.removeprefix(SHORT) in CONDITIONS:
        return count
    return min(count, NES_MODELS) if row in NES_ROWS else 1


def _job(row: str, seed: int, quick: bool) -> dict[str, Any]:
    from groundling.lstmg.config import configure

    if row in NES_ROWS:
        model, world, config = "nes", NES_ROWS[row], {"steps": 10} if quick else {}
    else:
        model, (world, config) = "lstmg", LSTMG_ROWS[row]
        if quick:
            config = config | {"trials": 512, "checkpoint_trials": 256}
        # In full, so that a result recorded under other defaults is not reused.
        config = configure(config).model_dump(mode="json")
    return {
        "row": row,
        "model": model,
        "options": world | {"seed": FIRST_SEED + seed},
        "config": config,
        "test_trials": 50 if quick else TEST_TRIALS,
    }
