"""`predict`: an answer for every row."""

import json
import sys
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import (
    Data,
    Detector,
    Device,
    Force,
    Model,
    Pragmatic,
    TrustCode,
)
from groundling.cli.printing import print_json
from groundling.data.csv_export import export_csv
from groundling.data.reading import iter_examples, numbered_rows, rows_file
from groundling.data.schema import Example
from groundling.progress import bars_are_wanted, tracked

if TYPE_CHECKING:
    from groundling.grounder import Grounder

commands = typer.Typer()

_CSV_OPENING = '"id","text","verdict"'.encode("utf-8-sig")
_ROWS_PER_TURN = 4096
_Row = dict[str, Any]


@commands.command()
def predict(
    model: Model,
    data: Data,
    detector: Detector = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write a CSV file, with each row's text, instead.")
    ] = None,
    pragmatic: Pragmatic = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Print one JSON line for each row, in order. Needs no labels."""
    from groundling.runtime.processes import joined

    with joined(device) as group:
        grounder = load_model(model, device, trust_code, pragmatic)
        answered = _answered(grounder, iter_examples(data), detector)
        # Answers that scroll past on the same terminal are their own sign of progress.
        if bars_are_wanted() and (csv is not None or not sys.stdout.isatty()):
            total = sum(1 for _ in numbered_rows(rows_file(data)))
            answered = tracked(answered, "Answering", total)
        if not group.is_main:
            deque(answered, maxlen=0)
        elif csv is None:
            for _, answer in answered:
                print_json(answer, indent=None)
        else:
            rows = (_csv_row(example, answer) for example, answer in answered)
            count = export_csv(rows, csv, force=force, opening=_CSV_OPENING)
            print(f"Wrote {count:,} answers to {csv}")


def _answered(
    grounder: "Grounder", examples: Iterator[Example], detector: str | None
) -> Iterator[tuple[Example, _Row]]:
    """Each row with its answer. Several processes answer a run of rows each, in turn."""
    from groundling.runtime.processes import SINGLE_PROCESS, current_group, working_as

    def answer(rows: list[Example]) -> list[_Row]:
        with working_as(SINGLE_PROCESS):
            return [one.to_dict() for one in grounder.predict(rows, detector=detector)]

    def answer_together(rows: list[Example]) -> list[_Row]:
        share = -(-len(rows) // group.size)
        own = rows[group.rank * share :][:share]
        replies = group.all_gather(lambda: json.dumps(answer(own)).encode())
        return [one for reply in replies for one in json.loads(reply)]

    group = current_group()
    while rows := list(islice(examples, _ROWS_PER_TURN * group.size)):
        yield from zip(rows, (answer if group.size == 1 else answer_together)(rows), strict=True)


def _csv_row(example: Example, answer: _Row) -> _Row:
    """The answer, then the trial's own fields, for analysis without a join."""
    target, chances = example.target, answer["candidate_probabilities"]
    trial = {name: getattr(example, name) for name in ("group", "split", "tags", "label", "target")}
    of_target = chances[target] if chances and isinstance(target, int) else None
    head = {"id": example.id, "text": example.text}
    # Programs may read the earlier columns by their places, so these come last.
    reply = {name: answer[name] for name in ("answer", "answer_probability")}
    rest = {name: value for name, value in answer.items() if name not in reply}
    tail = {"target_probability": of_target, **reply, "true_answer": example.answer}
    return head | rest | trial | tail
