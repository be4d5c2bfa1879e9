"""`cross-validate`: every row answered by a model that never saw its group."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundling.cli.options import Data, Device, Force, Json, Seed
from groundling.cli.printing import print_json, print_table
from groundling.cli.train import _read_config
from groundling.data.audit.folds import draw_folds
from groundling.data.csv_export import write_csv
from groundling.data.reading import read_examples
from groundling.data.schema import Example
from groundling.data.splits import for_scoring
from groundling.files.outputs import staged_file
from groundling.files.reading import located
from groundling.models.registry import check_name

if TYPE_CHECKING:
    from groundling.evaluation.report import Outcome
    from groundling.inference.answer import Answer

commands = typer.Typer()
logger = logging.getLogger(__name__)

_CSV_OPENING = '"fold","id","group"'.encode("utf-8-sig")


@commands.command()
def cross_validate(
    data: Data,
    folds: Annotated[int, typer.Option(min=2, help="How many models to train.")] = 5,
    model: Annotated[str, typer.Option(help="nes, linear, or any other of `train`.")] = "nes",
    csv: Annotated[
        Path | None, typer.Option("--csv", "--out", help="Write each row's answer to this file.")
    ] = None,
    seed: Seed = 0,
    config: Annotated[Path | None, typer.Option(help="A JSON or TOML file of settings.")] = None,
    as_json: Json = False,
    device: Device = "cpu",
    force: Force = False,
) -> None:
    """Score every row with a model that never saw its group.

    The rows' own splits are ignored. The folds depend on the data and the seed, not on the model.
    """
    check_name(model)
    settings = {} if config is None else _read_config(config, model)
    with ExitStack() as stack:
        stage = csv and stack.enter_context(staged_file(csv, force=force, opening=_CSV_OPENING))
        _, examples = for_scoring(read_examples(data), "all")
        fold_of = draw_folds(examples, folds, seed)
        if any(row.split == "test" for row in examples):
            logger.warning("the test split is trained on too, since every row takes part")
        options = {"model": model, "seed": seed, "config": settings, "device": device}
        answers = _out_of_fold(examples, fold_of, options)

        from groundling.evaluation.report import evaluate

        overall = evaluate("all", examples, answers)
        if stage:
            with stage.open("w", encoding="utf-8-sig", newline="") as file:
                write_csv(map(_csv_row, fold_of, overall.outcomes), file)
    summary = overall.to_dict() | {"model": model, "folds": [*_by_fold(overall.outcomes, fold_of)]}
    (print_json if as_json else _print_summary)(summary)
    if csv:
        logger.info(f"Wrote {len(examples):,} answers to {csv}")


def _out_of_fold(
    examples: Sequence[Example], fold_of: Sequence[int], options: Mapping[str, Any]
) -> list["Answer"]:
    from groundling.grounder import Grounder

    unsplit = [replace(row, split=None) for row in examples]
    answers: dict[int, Answer] = {}
    for fold in sorted(set(fold_of)):
        logger.info(f"Fold {fold} of {max(fold_of)}")
        held = [row for row, own in enumerate(fold_of) if own == fold]
        training = [row for row, own in zip(unsplit, fold_of, strict=True) if own != fold]
        with located(f"fold {fold}"):
            grounder = Grounder.train(training, **options)
            answers |= zip(held, grounder.predict(unsplit[row] for row in held), strict=True)
    return [answers[row] for row in range(len(examples))]


def _by_fold(outcomes: Sequence["Outcome"], fold_of: Sequence[int]) -> Iterator[dict[str, Any]]:
    from groundling.evaluation.report import evaluate

    for fold in sorted(set(fold_of)):
        own = [one for one, number in zip(outcomes, fold_of, strict=True) if number == fold]
        scores = evaluate("all", [one.example for one in own], [one.answer for one in own])
        yield {
            "fold": fold,
            "n": scores.n,
            "accuracy": scores.accuracy,
            "log_loss": scores.log_loss,
        }


def _csv_row(fold: int, outcome: "Outcome") -> dict[str, Any]:
    """The names are those of `predict --csv`."""
    example, answer = outcome.example, outcome.answer
    chances, target = answer.candidate_probabilities, example.target
    given = ("referent", "candidate_probabilities", "verdict", "probability", "candidate_fits")
    given_too = ("referents", "answer", "answer_probability", "unknown_words")
    return {
        "fold": fold,
        **{name: getattr(example, name) for name in ("id", "group", "tags", "text", "target")},
        "correct": outcome.correct,
        "target_probability": chances[target] if chances and isinstance(target, int) else None,
        **{name: getattr(answer, name) for name in (*given, *given_too)},
        "label": example.label,
        "true_answer": example.answer,
    }


def _print_summary(summary: Mapping[str, Any]) -> None:
    def cells(name: object, scores: Mapping[str, Any]) -> list[object]:
        loss = "" if scores["log_loss"] is None else f"{scores['log_loss']:.3f}"
        return [name, f"{scores['n']:,}", f"{scores['accuracy']:.1%}", loss]

    print_table(
        f"{summary['model']}, out of fold",
        ["fold", "n", "accuracy", "log-loss"],
        [*(cells(fold["fold"], fold) for fold in summary["folds"]), cells("all", summary)],
    )
