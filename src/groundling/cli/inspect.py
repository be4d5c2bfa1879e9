"""`groundling inspect`: a dataset's counts, vocabulary, problems and leaks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from groundling.cli.options import Data, Force, Json
from groundling.cli.printing import print_json
from groundling.cli.split import Combinations, LevelChoice, hold_out_from
from groundling.data.audit.combinations import find_combinations, recorded_hold_out
from groundling.data.metadata import read_metadata
from groundling.errors import GroundlingError
from groundling.progress import tracked, working

if TYPE_CHECKING:
    from groundling.data.audit.inspection import Finding, Inspection
    from groundling.data.schema import Example

logger = logging.getLogger(__name__)
commands = typer.Typer()

_ENTRIES_SHOWN = 25
_CASES_SHOWN = 3


@commands.command()
def inspect(
    data: Data,
    sheet: Annotated[
        Path | None, typer.Option(help="Draw some pictures with their boxes, as .png or .jpg.")
    ] = None,
    level: Annotated[
        LevelChoice | None,
        typer.Option(help="Check the splits against this level.", show_default="as recorded"),
    ] = None,
    hold_out: Combinations = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """Count rows and words, and look for problems and for leaks between splits."""
    from groundling.data.audit.inspection import inspect_examples, read_leniently
    from groundling.encoders.text.tokens import tokenize
    from groundling.render.contact_sheet import (
        contact_sheet,
        sample_tiles,
        save_sheet,
        staged_sheet,
    )

    held = hold_out_from(level, hold_out)
    if held and not held.combinations:
        raise GroundlingError('--level needs a combination to look for: --hold-out "red square"')
    with nullcontext() if sheet is None else staged_sheet(sheet, force=force) as staged:
        with working("Reading rows"):
            examples, bad_rows = read_leniently(data)
        # A misspelt combination would otherwise pass for one that does not leak.
        find_combinations(hold_out or (), examples, tokenize)
        if staged is not None:
            save_sheet(contact_sheet(sample_tiles(examples)), staged)
    if sheet is not None:
        logger.info(f"Wrote the contact sheet to {sheet}")
    held = held or recorded_hold_out(read_metadata(data))
    inspection = inspect_examples(
        examples, tokenize, bad_rows, held, _needing_boxes(examples), _too_little(examples)
    )
    if as_json:
        print_json(asdict(inspection))
    else:
        typer.echo("\n".join(map(_printable, _lines(inspection))))
    findings = inspection.problems + inspection.leaks
    for finding in findings:
        if finding.kind == "near-duplicates":
            logger.warning(f"{finding.count:,} picture(s) have a near duplicate in another split")
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise GroundlingError(f"{data} has {errors[0].message}: {errors[0].cases[0]}")


def _needing_boxes(examples: "Sequence[Example]") -> Iterator[str]:
    """Photographs that `train` would find no regions in."""
    from groundling.encoders.boxes.finding import with_regions

    used = [row for row in examples if row.supervised and row.split != "test"]
    unboxed = {row.scene: row for row in used if row.scene.region_count is None}
    for scene, row in tracked(unboxed.items(), "Finding regions"):
        try:
            with_regions(scene, None)
        except GroundlingError as error:
            yield f"{row.source}: {error}"


def _too_little(examples: "Sequence[Example]") -> Iterator[str]:
    from groundling.encoders.text.tokens import tokenize
    from groundling.worlds.negatives import make_negatives

    training = [row for row in examples if row.supervised and row.split in (None, "train")]
    if len(training) == 1 and not any(row.split == "validation" for row in examples):
        yield "one row is too few, since some must validate"
    elif {row.label for row in training} == {True} and not make_negatives(training, tokenize):
        yield "every sentence is true, and they are too alike to make false ones from"


def _lines(inspection: "Inspection") -> Iterator[str]:
    columns = [name for name, count in asdict(inspection.total).items() if count]
    yield f"{'split':<10}" + "".join(
        f"{name.replace('_', ' '):>{_width(name)}}" for name in columns
    )
    for split, counts in {**inspection.splits, "all": inspection.total}.items():
        yield f"{split:<10}" + "".join(f"{getattr(counts, c):>{_width(c)},}" for c in columns)
    yield ""
    tallies = {
        "Words": inspection.vocabulary,
        "Names": inspection.names,
        "Tags": inspection.tags,
        "Answers": inspection.answers,
    }
    for title, tally in tallies.items():
        if tally:
            shown = [f"{key} {count:,}" for key, count in list(tally.items())[:_ENTRIES_SHOWN]]
            more = ", ..." if len(tally) > _ENTRIES_SHOWN else ""
            yield f"{title} ({len(tally):,}): {', '.join(shown)}{more}"
    if not inspection.vocabulary:
        yield "No sentences yet. `groundling describe` writes them for boxes that have names."
    if held := inspection.hold_out:
        yield f"Held out, at the {held.level} level: {'; '.join(held.combinations)}"
    yield from _section("Problems", inspection.problems)
    yield from _section("Leaks between splits", inspection.leaks)


def _width(column: str) -> int:
    return max(len(column), 7) + 2


def _section(title: str, findings: list["Finding"]) -> Iterator[str]:
    yield ""
    yield f"{title}:" if findings else f"{title}: none found"
    for finding in findings:
        yield f"  {finding.severity}: {finding.message} ({finding.count:,})"
        yield from (f"    {case}" for case in finding.cases[:_CASES_SHOWN])


def _printable(line: str) -> str:
    """Names come from other people's files, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)
