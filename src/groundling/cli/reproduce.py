"""`reproduce`: one table or figure, by name."""

import importlib
import json
import os
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.options import Json
from groundling.cli.printing import print_json, print_table
from groundling.errors import GroundlingError
from groundling.experiments.runs import Result, Settings
from groundling.files.outputs import staged_file

commands = typer.Typer()

RECIPES = {
    "routing": "Unseen combinations, negation, richer relations and SQOOP, on every seed",
    "logic": "Counts, quantifiers, superlatives and questions, beside MAC (--data for two rows)",
    "clevr": "CLEVR's questions, learned without programs, beside MAC (--data)",
    "ablation": "What each departure from the paper, and each part of the logic, is worth",
    "shapeworld": "Trained on our generator, scored on the original ShapeWorld's files (--data)",
    "figure-4": "Each word's score under each assignment",
    "figure-5": "With the true syntax: NES against module networks",
    "figure-6": "Colour words across hues, on shapes never seen in that colour",
    "figure-7": "Every model on Tasks A and B",
    "figure-8": "The learned routing",
    "figure-9": "Negation, and restricted routing with and without it",
    "peers": "SigLIP, zero-shot, beside our model on Task B's pictures",
    "colors": "Colors in Context, in English and Chinese, with every baseline (--data)",
    "furniture": "Phrases about parts of generated furniture: NES+ against NES",
    "table-1": "Chairs-in-Context: every listener (--data)",
    "table-2": "Chairs-in-Context: classes never seen in training (--data)",
    "chess": "From a COCO export of chess photographs to resolved phrases (--data)",
    "systematicity": "LSTM-g in the micro-world: Monner and Reggia's Figure 4",
    "english": "The ready model: exact questions, people's phrases, new words (--data for photos)",
    "doubts": "How often a wrong answer is doubted and a familiar sentence is not; robust pictures",
    "people": "Reference games: the lexicon, small data and listeners, beside linear (--data)",
}


class Setup(StrEnum):
    OBJECTS = "objects"
    PAPER = "paper"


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
    setup: Annotated[
        Setup, typer.Option(help="For figures: `paper` has ResNet features and longer training.")
    ] = Setup.OBJECTS,
) -> None:
    """Run the experiments behind one table or figure, and print it."""
    if name is None:
        print_table("Experiments", ["name", "what it shows"], RECIPES.items())
        return
    if name not in RECIPES:
        raise GroundlingError(f"there is no experiment {name!r}; choose from {', '.join(RECIPES)}")
    kind, _, number = name.partition("-")
    module = f"{kind}s" if number else name
    if (as_in_paper := setup is Setup.PAPER) and kind != "figure":
        raise GroundlingError(f"only figure-4 to figure-9 have --setup paper, and {name} has not")
    settings = Settings(
        # Figures share their runs, and so do tables.
        out=out / f"{module}{'-paper' * as_in_paper}{'-quick' * quick}",
        quick=quick,
        seeds=seeds,
        jobs=jobs or min(os.cpu_count() or 1, 8),
        data=data,
        only=tuple(row.strip() for rows in only or () for row in rows.split(",")),
        as_in_paper=as_in_paper,
    )
    summary_name = f"{name}.json" if number else "summary.json"
    with staged_file(settings.out / summary_name, force=True) as summary:
        recipes = importlib.import_module(f"groundling.experiments.{module}.recipe")
        result: Result = getattr(recipes, f"{kind}_{number}" if number else "run")(settings)
        summary.write_text(json.dumps(asdict(result), indent=1) + "\n", encoding="utf-8")
    if as_json:
        print_json(asdict(result))
    else:
        for table in result.tables:
            print_table(table.title, table.columns, table.rows)
