"""`reproduce`: one table or figure, by name."""

import importlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Json
from groundling.cli.printing import print_json, print_table
from groundling.data.outputs import staged_file
from groundling.errors import GroundlingError
from groundling.experiments.runs import Result, Settings

commands = typer.Typer()

RECIPES = {
    "routing": "Unseen combinations, negation, richer relations and SQOOP, on every seed",
    "ablation": "What each departure from the paper's model is worth",
    "shapeworld": "Trained on our generator, scored on the original ShapeWorld's files (--data)",
    "chess": "From a COCO export of chess photographs to resolved phrases (--data)",
    "systematicity": "LSTM-g in the micro-world: Monner and Reggia's Figure 4",
}


@commands.command()
def reproduce(
    name: Annotated[str | None, typer.Argument(help="Without one, lists them.")] = None,
    out: Annotated[
        Path, typer.Option(help="Keeps finished runs, so that an interrupted set resumes.")
    ] = Path("runs"),
    data: Annotated[Path | None, typer.Option(help="The outside data, where needed.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Runs for each row.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Rows to run, with commas.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, show_default="one a core, up to 8")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Only check that it runs; the figures mean nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run the experiments behind one table or figure, and print it."""
    if name is None:
        print_table("Experiments", ["name", "what it shows"], RECIPES.items())
        return
    if name not in RECIPES:
        raise GroundlingError(f"there is no experiment {name!r}; choose from {', '.join(RECIPES)}")
    settings = Settings(
        out=out / f"{name}{'-quick' * quick}",
        quick=quick,
        seeds=seeds,
        jobs=jobs or min(os.cpu_count() or 1, 8),
        data=data,
        only=tuple(row.strip() for rows in only or () for row in rows.split(",")),
    )
    with staged_file(settings.out / "summary.json", force=True) as summary:
        result: Result = importlib.import_module(f"groundling.experiments.{name}").run(settings)
        summary.write_text(json.dumps(asdict(result), indent=1) + "\n", encoding="utf-8")
    if as_json:
        print_json(asdict(result))
    else:
        for table in result.tables:
            print_table(table.title, table.columns, table.rows)
