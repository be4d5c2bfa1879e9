"""`split`: by group, or for a level of systematicity."""

import logging
from collections import Counter
from enum import StrEnum
from typing import Annotated

import typer

from groundling.cli.options import Data, Force, Out, Seed
from groundling.data.audit import splitting
from groundling.data.audit.combinations import HoldOut
from groundling.data.reading import read_examples, read_metadata
from groundling.data.schema import SPLITS
from groundling.data.writing import write_dataset
from groundling.encoders.text.tokens import tokenize
from groundling.errors import GroundlingError
from groundling.progress import tracked

commands = typer.Typer()
logger = logging.getLogger(__name__)


class LevelChoice(StrEnum):
    WEAK = "weak"
    CATEGORICAL = "categorical"
    DESCRIPTIVE = "descriptive"
    STRONG = "strong"


Combinations = Annotated[
    list[str] | None,
    typer.Option(
        help='A combination, as "red square" or, where sentences use other words, '
        '"red square: carré rouge". May be repeated.'
    ),
]


def hold_out_from(level: LevelChoice | None, combinations: list[str] | None) -> HoldOut | None:
    if level is None and combinations:
        raise GroundlingError(
            "--hold-out needs a --level: categorical holds out the objects, descriptive their "
            "descriptions, and strong both"
        )
    return None if level is None else HoldOut(level.value, combinations or [])


@commands.command()
def split(
    data: Data,
    out: Out,
    level: Annotated[
        LevelChoice | None, typer.Option(help="Of systematicity.", show_default="split by group")
    ] = None,
    hold_out: Combinations = None,
    test_share: Annotated[
        float, typer.Option(help="Of the rows that suit the test.")
    ] = splitting.Shares.test,
    validation_share: Annotated[
        float, typer.Option(help="Of the rows that suit training.")
    ] = splitting.Shares.validation,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Draw new splits that share no group or scene, or that test a level of systematicity."""
    if data.resolve().is_relative_to(out.resolve()):
        raise GroundlingError(f"writing to {out} would replace the input; choose another --out")
    shares, held = splitting.Shares(test_share, validation_share), hold_out_from(level, hold_out)
    examples = read_examples(data)
    if any(example.split for example in examples):
        logger.info(f"The splits that {data} has are replaced")
    if held is None:
        rows = splitting.split_by_group(examples, shares, seed)
    else:
        rows = splitting.split_for_level(examples, held, shares, seed, tokenize)
    options = {
        "level": level,
        "hold_out": hold_out or [],
        "test_share": test_share,
        "validation_share": validation_share,
        "seed": seed,
    }
    metadata = splitting.metadata_after_split(read_metadata(data), options)
    write_dataset(tracked(rows, "Writing rows"), out, metadata=metadata, force=force)
    counts = Counter(row.split for row in rows)
    sizes = ", ".join(f"{counts[name]:,} {name}" for name in SPLITS)
    typer.echo(f"Wrote {len(rows):,} rows to {out}: {sizes}")
    if left_out := len(examples) - len(rows):
        typer.echo(f"Left out {left_out:,} rows that do not suit their group's split at this level")
