"""`evaluate`: a model's or any system's score on a dataset, or a comparison of two."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import Detector, Device, Force, Json, Pragmatic, TrustCode
from groundling.cli.pages import staged_page
from groundling.cli.printing import print_json, print_table
from groundling.data.reading import read_examples
from groundling.errors import GroundlingError

if TYPE_CHECKING:
    from groundling.evaluation.report import Evaluation

commands = typer.Typer()
logger = logging.getLogger(__name__)


@commands.command()
def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[MODEL] DATA",
            help="A model folder, unless there are --predictions; then a .jsonl file, a table, "
            "or a folder that holds examples.jsonl.",
        ),
    ],
    predictions: Annotated[
        list[Path] | None,
        typer.Option(
            help="Any system's answers, as `predict` writes them. With a MODEL, or given twice, "
            "the two are compared."
        ),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            help="train, validation, test or all.", show_default="test, else validation, else all"
        ),
    ] = None,
    as_json: Json = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    detector: Detector = None,
    pragmatic: Pragmatic = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Score a model or a file of answers: accuracy with a 95% interval, and a breakdown by tag."""
    *models, data = paths
    files = predictions or []
    if len(models) > 1 or len(models) + len(files) not in (1, 2):
        raise GroundlingError(
            "give MODEL DATA, or DATA --predictions FILE; to compare two systems, add one more "
            "--predictions FILE to either"
        )
    if not models and (report or detector or pragmatic is not None):
        raise GroundlingError("--report, --pragmatic and --detector need a MODEL")
    if models and _is_lstmg(models[0]):
        if report or detector or files or pragmatic is not None:
            raise GroundlingError(
                "an LSTM-g model has no use for --report, --detector, --pragmatic or --predictions"
            )
        from groundling.lstmg.training.run import evaluate_lstmg

        (print_json if as_json else print_summary)(evaluate_lstmg(models[0], data, split))
        return

    from groundling.evaluation.predictions import evaluate_predictions

    with staged_page(report, force=force) as page:
        if models:
            from groundling.render.report import report_page

            grounder = load_model(models[0], device, trust_code, pragmatic)
        examples = read_examples(data)
        evaluations = [evaluate_predictions(file, examples, split) for file in files]
        if models:
            evaluations.insert(0, grounder.evaluate(examples, split=split, detector=detector))
        if page is not None:
            html = report_page(grounder, evaluations[0], detector=detector)
            page.write_text(html, encoding="utf-8")
    if models and (count := evaluations[0].rows_with_unknown_words):
        logger.warning(f"{count:,} rows have words that the model never saw; see `predict`")
    if {one.example.label for one in evaluations[0].outcomes} in ({True}, {False}):
        logger.warning("every scored row has the same label, so one fixed answer scores 100%")
    if len(evaluations) == 1:
        (print_json if as_json else print_summary)(evaluations[0].to_dict())
    else:
        (print_json if as_json else _print_comparison)(_compared([*models, *files], evaluations))


def _is_lstmg(model: Path) -> bool:
    from groundling.lstmg.storage import is_lstmg

    return is_lstmg(model)


def _compared(names: Sequence[Path], evaluations: Sequence["Evaluation"]) -> dict[str, Any]:
    from groundling.evaluation.comparison import compare

    return {
        "split": evaluations[0].split,
        "n": evaluations[0].n,
        "systems": [
            {"name": str(name), **evaluation.to_dict()}
            for name, evaluation in zip(names, evaluations, strict=True)
        ],
        "comparison": asdict(compare(*evaluations)),
    }


def _print_comparison(summary: Mapping[str, Any]) -> None:
    first, second = summary["systems"]
    gap = summary["comparison"]
    for title, system in (("First", first), ("Second", second)):
        print(f"{title}, {system['name']}: {_headline(system)}")
    print(
        f"First less second: {100 * gap['difference']:+.1f} points (95% interval {_points(gap)}; "
        f"p {_p_value(gap)}, paired over {gap['scenes']:,} scenes)"
    )
    print(
        f"Only the first is right in {gap['only_first']:,} rows, "
        f"and only the second in {gap['only_second']:,}"
    )
    if gap["by_tag"]:
        print()
        print_table(
            "By tag",
            ["tag", "n", "first", "second", "points", "95% interval", "p"],
            (
                [
                    tag,
                    f"{one['n']:,}",
                    *(f"{system['by_tag'][tag]['accuracy']:.1%}" for system in (first, second)),
                    f"{100 * one['difference']:+.1f}",
                    _points(one),
                    _p_value(one).removeprefix("= "),
                ]
                for tag, one in gap["by_tag"].items()
            ),
        )


def _points(gap: Mapping[str, Any]) -> str:
    return " to ".join(f"{100 * end:+.1f}" for end in gap["interval"])


def _p_value(gap: Mapping[str, Any]) -> str:
    return "< 0.0001" if gap["p_value"] < 1e-4 else f"= {gap['p_value']:.2g}"


def _headline(summary: Mapping[str, Any]) -> str:
    rows = "all rows" if summary["split"] == "all" else f"the {summary['split']} split"
    return (
        f"{summary['accuracy']:.1%} on {rows} "
        f"(n = {summary['n']:,}; 95% interval {_interval(summary)})"
    )


def print_summary(summary: Mapping[str, Any]) -> None:
    print(f"Accuracy {_headline(summary)}")
    if summary.get("calibration_error") is not None:
        print(f"Calibration error {summary['calibration_error']:.3f}")
    if summary.get("log_loss") is not None:
        print(f"Log-loss {summary['log_loss']:.3f}")
    if doubted := summary.get("doubted"):
        kinds = ", ".join(f"{kind} in {count:,}" for kind, count in summary["doubts"].items())
        print(f"Doubted {doubted['n']:,} rows, {doubted['n'] / summary['n']:.1%} of all: {kinds}")
        for name in ("doubted", "undoubted"):
            if score := summary[name]:
                print(
                    f"  {score['accuracy']:.1%} on the {name} rows "
                    f"(n = {score['n']:,}; 95% interval {_interval(score)})"
                )
    elif "doubted" in summary:
        print("Doubted no rows")
    if sources := summary.get("box_sources"):
        print("Boxes: " + ", ".join(f"{name} in {count:,} rows" for name, count in sources.items()))
    for name, least in (("kind", 2), ("tag", 1)):
        if len(scores := summary.get(f"by_{name}", {})) >= least:
            print()
            print_table(
                f"By {name}",
                [name, "n", "accuracy", "95% interval"],
                (
                    [k, f"{s['n']:,}", f"{s['accuracy']:.1%}", _interval(s)]
                    for k, s in scores.items()
                ),
            )


def _interval(score: Mapping[str, Any]) -> str:
    low, high = score["interval"]
    return f"{low:.1%} to {high:.1%}"
