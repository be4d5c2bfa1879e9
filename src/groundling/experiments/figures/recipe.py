"""Figures 4 to 9 of Buch, Fei-Fei and Goodman (2021), on generated `objects`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from groundling.errors import require
from groundling.experiments.figures import probes
from groundling.experiments.figures.runs import Run, trained
from groundling.experiments.figures.scores import (
    BASELINES,
    Accuracies,
    Estimate,
    accuracies,
    accuracy_table,
    claims_table,
    estimate,
    half_the_errors,
)
from groundling.experiments.runs import Result, Settings, Table
from groundling.files.outputs import staged_file

require("matplotlib", "plots")
from groundling.experiments.figures import plots  # noqa: E402

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value = TypeVar("Value")

NES = ("nes-paper", "nes")
TRUE_SYNTAX = ("nmn-true", "nes-paper-true", "nes-true")
_ROUTING_SCENES = 60


def figure_4(settings: Settings) -> Result:
    title = "Figure 4. Two assignments, for a red circle below a green one"
    runs = trained(settings.chosen(NES), ["a"], settings, weights=True)
    words = [*probes.SENTENCE.split(), "sentence"]
    scores = {
        model: {
            name: [estimate(values) for values in zip(*found, strict=True)]
            for name in probes.ASSIGNMENTS
            if (found := [seed[name] for seed in seeds if name in seed])
        }
        for model, seeds in _by_model(runs, probes.assignment_scores).items()
    }
    columns = {
        f"{model}: {name}": row for model, rows in scores.items() for name, row in rows.items()
    }
    rows = [[word, *(row[i].decimal() for row in columns.values())] for i, word in enumerate(words)]
    table = Table(f"{title}. Scores, with 95% intervals", ["Word", *columns], rows)
    _save(plots.assignments(f"{title}. Mean scores", words, scores), 4, settings)
    plain = {name: [asdict(one) for one in row] for name, row in columns.items()}
    return _result([table], runs, words=words, scores=plain)


def figure_5(settings: Settings) -> Result:
    title = "Figure 5. With the true syntax"
    runs = trained(settings.chosen(TRUE_SYNTAX), ["a", "b"], settings)
    scores = accuracies(runs)
    claims = claims_table(scores, [(f"{nes}-true", "nmn-true", "b") for nes in NES])
    _save(plots.accuracy(title, scores), 5, settings)
    return _result([accuracy_table(title, runs), *claims], runs, accuracy=_plain(scores))


def figure_6(settings: Settings) -> Result:
    title = "Figure 6. Colour words on shapes never seen in that colour"
    runs = trained(settings.chosen([*TRUE_SYNTAX, *NES]), ["b"], settings, weights=True)
    responses = _by_model(runs, probes.hue_responses)
    measures = {
        model: _estimates(map(probes.hue_measures, seeds)) for model, seeds in responses.items()
    }
    columns = ["Model", "At its own hues", "At other colours' hues", "Words that separate them"]
    rows = [[model, *(one.decimal() for one in its.values())] for model, its in measures.items()]
    _save(plots.hues(title, responses), 6, settings)
    table = Table(f"{title}. Scores, with 95% intervals", columns, rows)
    hues = probes.HUES.tolist()
    return _result([table], runs, measures=_plain(measures), hues=hues, responses=responses)


def figure_7(settings: Settings) -> Result:
    title = "Figure 7. End to end"
    outside = [name for name in dict.fromkeys(settings.only) if ":" in name]
    runs = trained(settings.chosen([*BASELINES, *NES, *outside]), ["a", "b"], settings)
    scores = accuracies(runs)
    black_boxes = [("mac", name, "b") for name in ("cnn-lstm", "lstm-attention")]
    rivals = [(nes, name, "b") for nes in NES for name in ("mac", "nmn")]
    claims = claims_table(scores, [*black_boxes, ("nmn", "mac", "b"), *rivals])
    target = half_the_errors(scores)
    question = "Does nes make at most half the errors of the best baseline on Task B?"
    answer = Table("The target", [question], [[target["statement"]]])
    _save(plots.accuracy(title, scores), 7, settings)
    tables = [accuracy_table(title, runs), *claims, answer]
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
    _save(plots.routings(title, readings), 8, settings)
    plain = {model: asdict(one) for model, one in agreement.items()}
    return _result(tables, runs, agreement=plain, readings=[asdict(one) for one in every])


def figure_9(settings: Settings) -> Result:
    title = "Figure 9. Negation"
    models = settings.chosen([name for nes in NES for name in (nes, f"{nes}-restricted")])
    negated = ["a-negation", "b-negation"]
    free = [model for model in models if model in NES]
    runs = trained(models, ["a", "b", *negated], settings)
    probed = trained(free, negated[:1], settings, weights=True)
    scores = accuracies(runs)
    claims = [(nes, f"{nes}-restricted", task) for nes in NES for task in negated]
    tables = [accuracy_table(title, runs), *claims_table(scores, claims)]
    reds = {
        model: _estimates(seeds)
        for model, seeds in _by_model(probed, probes.negation_scores).items()
    }
    if reds:
        rows = [[model, *(one.decimal() for one in its.values())] for model, its in reds.items()]
        caption = f'The score of "red" in "{probes.PLAIN}" and in "{probes.NEGATED}"'
        tables.append(Table(caption, ["Model", *reds[free[0]]], rows))
    readings = [probes.reading(run, probes.NEGATED) for run in probed[: len(free)]]
    _save(plots.negation(title, scores, readings), 9, settings)
    shown = [asdict(one) for one in readings]
    return _result(tables, runs, accuracy=_plain(scores), red=_plain(reds), readings=shown)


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


def _save(figure: "Figure", number: int, settings: Settings) -> None:
    with staged_file(settings.out / f"figure-{number}.png", force=True) as staged:
        figure.savefig(staged)


def _result(tables: list[Table], runs: Sequence[Run], **measured: Any) -> Result:
    records = {run.folder.name: run.record for run in runs}
    return Result(tables, {"input": "objects", **measured, "runs": records})
