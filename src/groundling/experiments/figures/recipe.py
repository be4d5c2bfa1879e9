"""Figures 4 to 9 of Buch, Fei-Fei and Goodman (2021), on `objects` or in its own set-up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, TypeVar

from groundling.errors import require
from groundling.experiments.figures import probes
from groundling.experiments.figures.claims import Claim, alike, beats, claims_table
from groundling.experiments.figures.controls import with_misled_router
from groundling.experiments.figures.runs import Run, trained
from groundling.experiments.figures.scores import (
    BASELINES,
    Accuracies,
    Estimate,
    accuracies,
    accuracy_table,
    budgets_table,
    estimate,
    half_the_errors,
)
from groundling.experiments.figures.stimuli import HUES
from groundling.experiments.runs import Result, Settings, Table
from groundling.files.outputs import staged_file

require("matplotlib", "plots")
from groundling.experiments.figures import plots  # noqa: E402

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value = TypeVar("Value")

NES = ("nes-paper", "nes")
TRUE_SYNTAX = ("nmn-true", "nes-paper-true", "nes-true")
_ROUTING_SCENES, _MISLED_SCENES = 60, 400
_CLEAR_MARGIN = 0.5
_MOST_WORDS = 0.9
_SOME_BACKGROUND = 0.2


def figure_4(settings: Settings) -> Result:
    title = "Figure 4. Two assignments, for a red circle below a green one"
    runs = trained(settings.chosen(NES), ["a"], settings, weights=True)
    words = [*probes.SENTENCE.split(), "sentence"]
    by_seed = _by_model(runs, probes.assignment_scores)
    scores = {
        model: {
            name: [estimate(values) for values in zip(*found, strict=True)]
            for name in probes.ASSIGNMENTS
            if (found := [seed[name] for seed in seeds if name in seed])
        }
        for model, seeds in by_seed.items()
    }
    columns = {
        f"{model}: {name}": row for model, rows in scores.items() for name, row in rows.items()
    }
    rows = [[word, *(row[i].decimal() for row in columns.values())] for i, word in enumerate(words)]
    table = Table(f"{title}. Scores, with 95% intervals", ["Word", *columns], rows)
    _save(plots.assignments(f"{title}. Mean scores", words, scores), 4, settings)
    plain = {name: [asdict(one) for one in row] for name, row in columns.items()}
    claims = [
        Claim(
            f"{model}: each word that an assignment gets wrong shows it (the least fall in score)",
            [probes.assignment_gap(seed) for seed in seeds],
            _CLEAR_MARGIN,
        )
        for model, seeds in by_seed.items()
    ]
    return _result([table, *claims_table(claims)], runs, words=words, scores=plain)


def figure_5(settings: Settings) -> Result:
    title = "Figure 5. With the true syntax"
    runs = trained(settings.chosen(TRUE_SYNTAX), ["a", "b"], settings)
    scores = accuracies(runs)
    claims = []
    for nes in ("nes-paper-true", "nes-true"):
        claims += alike(f"{nes} equals nmn-true on Task A", runs, (nes, "a"), ("nmn-true", "a"))
        claims += beats(runs, nes, "nmn-true", "b")
    _save(plots.accuracy(title, scores), 5, settings)
    tables = [*_accuracy_tables(title, 5, runs, settings), *claims_table(claims)]
    controls = _extra_runs("nes-paper-true", "b-unnamed", runs, settings)
    tables += [accuracy_table("Why Task B is harder", controls)] if controls else []
    return _result(tables, [*runs, *controls], accuracy=_plain(scores))


def figure_6(settings: Settings) -> Result:
    title = "Figure 6. Colour words on shapes never seen in that colour"
    runs = trained(settings.chosen([*TRUE_SYNTAX, *NES]), ["b"], settings, weights=True)
    responses = _by_model(runs, probes.hue_responses)
    measures = {
        model: _estimates(map(probes.hue_measures, seeds)) for model, seeds in responses.items()
    }
    for model, seeds in _by_model(runs, partial(probes.hue_responses, seen=True)).items():
        measures[model]["seen"] = estimate([probes.hue_measures(seed)["own"] for seed in seeds])
    controls = _extra_runs("nmn-true", "b-shape-first", runs, settings)
    columns = ["Model", "At its own hues", "At other colours' hues", "Words that separate them"]
    columns.append("Control: at its own hues, on a shape seen in that colour")
    shares = {model: its["separated"].values for model, its in measures.items()}
    claims = [
        Claim(
            f"{nes} separates more colour words than nmn-true (lead, as a share of them)",
            [ours - theirs for ours, theirs in zip(shares[nes], shares["nmn-true"], strict=True)],
        )
        for nes in ("nes-paper-true", "nes-true")
        if {nes, "nmn-true"} <= shares.keys()
    ]
    rows = [[model, *(one.decimal() for one in its.values())] for model, its in measures.items()]
    _save(plots.hues(title, responses), 6, settings)
    table = Table(f"{title}. Scores, with 95% intervals", columns, rows)
    hues = HUES.tolist()
    tables = [table, *claims_table(claims), *_module_tables(controls, columns[1:-1])]
    measured = {"measures": _plain(measures), "hues": hues, "responses": responses}
    return _result(tables, [*runs, *controls], **measured)


def figure_7(settings: Settings) -> Result:
    title = "Figure 7. End to end"
    outside = [name for name in dict.fromkeys(settings.only) if ":" in name]
    runs = trained(settings.chosen([*BASELINES, *NES, *outside]), ["a", "b"], settings)
    scores = accuracies(runs)
    black_boxes = [("mac", name, "b") for name in ("cnn-lstm", "lstm-attention")]
    rivals = [(nes, name, "b") for nes in NES for name in ("mac", "nmn")]
    pairs = [*black_boxes, ("nmn", "mac", "b"), *rivals]
    claims = claims_table(claim for pair in pairs for claim in beats(runs, *pair))
    target = half_the_errors(scores)
    question = "Does nes make at most half the errors of the best baseline on Task B?"
    answer = Table("The target", [question], [[target["statement"]]])
    _save(plots.accuracy(title, scores), 7, settings)
    tables = [*_accuracy_tables(title, 7, runs, settings), *claims, answer]
    return _result(tables, runs, accuracy=_plain(scores), half_the_errors=target)


def figure_8(settings: Settings) -> Result:
    title = "Figure 8. The learned routing"
    runs = trained(settings.chosen(NES), ["a"], settings, weights=True)
    readings = _by_model(runs, lambda run: probes.reading(run, probes.SENTENCE))
    scene_count = 2 if settings.quick else _ROUTING_SCENES
    shares = _by_model(runs, lambda run: probes.routing_share(run, scene_count))
    agreement = {model: estimate(values) for model, values in shares.items()}
    every = [one for seeds in readings.values() for one in seeds]
    tables = [
        Table(
            f'{title} of "{probes.SENTENCE}"',
            ["Model", "Seed", "Logical form"],
            [[one.model, one.seed, one.logical_form] for one in every],
        ),
        Table(
            f"Content words that take just their true variables, in {scene_count} test scenes, %",
            ["Model", "Mean (95% interval)", "Every seed"],
            [
                [model, one.percent(), " ".join(f"{100 * value:.1f}" for value in one.values)]
                for model, one in agreement.items()
            ],
        ),
    ]
    tables += claims_table(
        Claim(f"{model}: content words take just their true variables (share)", values, _MOST_WORDS)
        for model, values in shares.items()
    )
    _save(plots.routings(title, readings), 8, settings)
    plain = {model: asdict(one) for model, one in agreement.items()}
    return _result(tables, runs, agreement=plain, readings=[asdict(one) for one in every])


def figure_9(settings: Settings) -> Result:
    title = "Figure 9. Negation"
    models = settings.chosen([name for nes in NES for name in (nes, f"{nes}-restricted")])
    negated = ["a-negation", "b-negation"]
    free = [model for model in models if model in NES]
    runs = trained(models, ["a", "b", *negated], settings, weights=True)
    probed = [run for run in runs if run.model in free and run.task == negated[0]]
    scores = accuracies(runs)
    tables = _accuracy_tables(title, 9, runs, settings)
    by_seed = _by_model(probed, probes.negation_scores)
    reds = {model: _estimates(seeds) for model, seeds in by_seed.items()}
    if reds:
        rows = [[model, *(one.decimal() for one in its.values())] for model, its in reds.items()]
        caption = f'The score of "red" in "{probes.PLAIN}" and in "{probes.NEGATED}"'
        tables.append(Table(caption, ["Model", *reds[free[0]]], rows))
    claims = _negation_claims(runs)
    for model, shifts in _by_model(probed, probes.background_shift).items():
        margins = [probes.reversal(seed) for seed in by_seed[model]]
        claims.append(Claim(f'{model}: "not" reverses "red" (margin)', margins, _CLEAR_MARGIN))
        text = f'{model}: "not" brings the background into the slot of "red" (its gain)'
        claims.append(Claim(text, shifts, _SOME_BACKGROUND))
    tables += claims_table(claims)
    tables += _misled_tables([run for run in runs if run.task == negated[0]], settings)
    # Pretrained vectors have no invented words.
    if not settings.as_in_paper and (
        invented := _extra_runs("nes-paper", "a-negation-invented", runs, settings)
    ):
        tables.append(accuracy_table("In another language", invented))
        runs = [*runs, *invented]
    readings = [probes.reading(run, probes.NEGATED) for run in probed[: len(free)]]
    _save(plots.negation(title, scores, readings), 9, settings)
    shown = [asdict(one) for one in readings]
    return _result(tables, runs, accuracy=_plain(scores), red=_plain(reds), readings=shown)


def _negation_claims(runs: Sequence[Run]) -> list[Claim]:
    claims = []
    for nes, task in product(NES, "ab"):
        restricted, negated, name = f"{nes}-restricted", f"{task}-negation", f"Task {task.upper()}"
        text = f"{nes} scores the same on {name} with negation"
        claims += alike(text, runs, (nes, negated), (nes, task))
        claims += alike(
            f"{restricted} equals {nes} on {name}", runs, (restricted, task), (nes, task)
        )
        claims += beats(runs, nes, restricted, negated)
    return claims


def _module_tables(controls: Sequence[Run], measures: Sequence[str]) -> list[Table]:
    if not controls:
        return []
    rows = []
    for module, probe in (("filter", probes.filter_responses), ("find", probes.hue_responses)):
        found = _estimates(probes.hue_measures(probe(run)) for run in controls)
        rows.append([module, *(one.decimal() for one in found.values())])
    caption = "nmn-true, trained with layouts in which a colour word only filters"
    return [Table(caption, ["Module", *measures], rows)]


def _misled_tables(runs: Sequence[Run], settings: Settings) -> list[Table]:
    rows = []
    for run in runs:
        if run.model.startswith("nes-paper"):
            test = run.test_rows(5 if settings.quick else _MISLED_SCENES)
            models = run.grounder(), with_misled_router(run.folder)
            scores = [model.evaluate(test).by_tag["negation"] for model in models]
            shares = (f"{100 * score.accuracy:.1f}" for score in scores)
            rows.append([run.model, run.seed, scores[0].n, *shares])
    columns = ["Model", "Seed", "n", "As trained", "With the router shown another colour word"]
    return [Table('Sentences with "not" on Task A, %', columns, rows)] if rows else []


def _extra_runs(model: str, task: str, runs: Sequence[Run], settings: Settings) -> list[Run]:
    """One of the figure's models on a further task, unless `--only` left that model out."""
    is_chosen = any(run.model == model for run in runs)
    return trained([model], [task], settings, weights=True) if is_chosen else []


def _accuracy_tables(
    title: str, number: int, runs: Sequence[Run], settings: Settings
) -> list[Table]:
    if not settings.as_in_paper:
        return [accuracy_table(title, runs)]
    _save(plots.curves(title, runs), f"{number}-curves", settings)
    return [accuracy_table(title, runs), budgets_table(runs)]


def _by_model(runs: Sequence[Run], measure: Callable[[Run], Value]) -> dict[str, list[Value]]:
    values = defaultdict(list)
    for run in runs:
        values[run.model].append(measure(run))
    return dict(values)


def _estimates(seeds: Iterable[Mapping[str, float]]) -> dict[str, Estimate]:
    listed = list(seeds)
    return {name: estimate([seed[name] for seed in listed]) for name in listed[0]}


def _plain(estimates: Accuracies) -> dict[str, Any]:
    return {
        model: {name: asdict(one) for name, one in its.items()} for model, its in estimates.items()
    }


def _save(figure: "Figure", number: int | str, settings: Settings) -> None:
    with staged_file(settings.out / f"figure-{number}.png", force=True) as staged:
        figure.savefig(staged)


def _result(tables: list[Table], runs: Sequence[Run], **measured: Any) -> Result:
    records = {run.folder.name: run.record for run in runs}
    source = "pixels" if runs[0].pictures else "objects"
    return Result(tables, {"input": source, **measured, "runs": records})
