"""`evaluate`: a model's score on a dataset."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from groundling.cli.options import Data, Detector, Device, Force, Json, Model, TrustCode
from groundling.cli.printing import print_json, print_table
from groundling.data.outputs import HTML_OPENING, staged_file
from groundling.errors import GroundlingError

commands = typer.Typer()
logger = logging.getLogger(__name__)


@commands.command()
def evaluate(
    model: Model,
    data: Data,
    split: Annotated[
        str | None,
        typer.Option(
            help="train, validation, test or all.", show_default="test, else validation, else all"
        ),
    ] = None,
    as_json: Json = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    detector: Detector = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Score a model: accuracy with a 95% interval, and a breakdown by tag."""
    from groundling.models.lstmg import is_lstmg

    if is_lstmg(model):
        if report or detector:
            raise GroundlingError("an LSTM-g model has no use for --report or --detector")
        from groundling.training.lstmg import evaluate_lstmg

        summary = evaluate_lstmg(model, data, split)
    else:
        from groundling.grounder import Grounder
        from groundling.render.report import report_page

        staged = staged_file(report, force=force, opening=HTML_OPENING) if report else nullcontext()
        with staged as page:
            grounder = Grounder.load(model, device=device, trust_code=trust_code)
            evaluation = grounder.evaluate(data, split=split, detector=detector)
            if page is not None:
                page.write_text(
                    report_page(grounder, evaluation, detector=detector), encoding="utf-8"
                )
        if count := evaluation.rows_with_unknown_words:
            logger.warning(f"{count:,} rows have words that the model never saw; see `predict`")
        if {one.example.label for one in evaluation.outcomes} in ({True}, {False}):
            logger.warning("every scored row has the same label, so one fixed answer scores 100%")
        summary = evaluation.to_dict()
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)


def print_summary(summary: Mapping[str, Any]) -> None:
    rows = "all rows" if summary["split"] == "all" else f"the {summary['split']} split"
    print(
        f"Accuracy {summary['accuracy']:.1%} on {rows} "
        f"(n = {summary['n']:,}; 95% interval {_interval(summary)})"
    )
    if "calibration_error" in summary:
        print(f"Calibration error {summary['calibration_error']:.3f}")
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
