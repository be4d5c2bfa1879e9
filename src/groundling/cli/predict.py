"""`predict`: an answer for every row."""

import json
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
from groundling.data.reading import iter_examples
from groundling.data.schema import Example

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
    from groundling.grounder import Grounder
    from groundling.runtime.processes import joined

    with joined(device) as team:
        grounder = Grounder.load(model, device=device, trust_code=trust_code)
        grounder = grounder if pragmatic is None else grounder.pragmatic(pragmatic)
        answered = _answered(grounder, iter_examples(data), detector)
        if not team.leads:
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
    """Each row with its answer. The team's processes answer a run of rows each, in turn."""
    from groundling.runtime.processes import ALONE, current_team, working_as

    def answer(rows: list[Example]) -> bytes:
        with working_as(ALONE):
            answers = [one.to_dict() for one in grounder.predict(rows, detector=detector)]
        return json.dumps(answers).encode()

    team = current_team()
    while rows := list(islice(examples, _ROWS_PER_TURN * team.size)):
        share = -(-len(rows) // team.size)
        replies = team.gather(partial(answer, rows[team.rank * share :][:share]))
        yield from zip(rows, (one for reply in replies for one in json.loads(reply)), strict=True)


def _csv_row(example: Example, answer: _Row) -> _Row:
    """The answer, then the trial's own fields, for analysis without a join."""
    target, chances = example.target, answer["candidate_probabilities"]
    trial = {name: getattr(example, name) for name in ("group", "split", "tags", "label", "target")}
    of_target = chances[target] if isinstance(target, int) else None
    head = {"id": example.id, "text": example.text}
    return head | answer | trial | {"target_probability": of_target}
