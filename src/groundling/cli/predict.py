"""`predict`: an answer for every row."""

from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Data, Detector, Device, Force, Model, TrustCode
from groundling.cli.printing import print_json
from groundling.data.csv_export import export_csv
from groundling.data.reading import iter_examples

commands = typer.Typer()

_CSV_OPENING = '"id","text","verdict"'.encode("utf-8-sig")


@commands.command()
def predict(
    model: Model,
    data: Data,
    detector: Detector = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write a CSV file, with each row's text, instead.")
    ] = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Print one JSON line for each row, in order. Needs no labels."""
    from groundling.grounder import Grounder

    grounder = Grounder.load(model, device=device, trust_code=trust_code)
    if csv is None:
        for answer in grounder.predict(data, detector=detector):
            print_json(answer.to_dict(), indent=None)
        return
    asked, shown = tee(iter_examples(data))
    rows = (
        {"id": example.id, "text": example.text} | answer.to_dict()
        for example, answer in zip(shown, grounder.predict(asked, detector=detector), strict=True)
    )
    count = export_csv(rows, csv, force=force, opening=_CSV_OPENING)
    print(f"Wrote {count:,} answers to {csv}")
