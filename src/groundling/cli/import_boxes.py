"""`import` for labelling tools' exports and for tables."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from groundling.cli.options import Force, Out
from groundling.errors import GroundlingError

if TYPE_CHECKING:
    from groundling.formats.boxes.importer import Imported, Reader

logger = logging.getLogger(__name__)
commands = typer.Typer()

Source = Annotated[Path, typer.Argument(help="An annotation file, or the export's folder.")]
Splits = Annotated[
    Path | None,
    typer.Option(
        help="A table of image, split and group, with paths relative to it. Overrides folder names."
    ),
]
Images = Annotated[
    Path | None, typer.Option(help="The pictures' folder, if they are not beside the source.")
]


@commands.command()
def coco(
    source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
) -> None:
    """Boxes from COCO JSON files."""
    from groundling.formats.boxes.coco import read_coco

    _import_boxes(read_coco, source, out, splits, images, force)


@commands.command()
def voc(
    source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
) -> None:
    """Boxes from Pascal VOC XML files."""
    from groundling.formats.boxes.voc import read_voc

    _import_boxes(read_voc, source, out, splits, images, force)


@commands.command()
def yolo(
    source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
) -> None:
    """Boxes from YOLO label files, named by data.yaml or classes.txt."""
    from groundling.formats.boxes.yolo import read_yolo

    _import_boxes(read_yolo, source, out, splits, images, force)


@commands.command()
def labelme(
    source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
) -> None:
    """Boxes from LabelMe JSON files."""
    from groundling.formats.boxes.labelme import read_labelme

    _import_boxes(read_labelme, source, out, splits, images, force)


@commands.command("label-studio")
def label_studio(
    source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
) -> None:
    """Boxes from Label Studio's JSON export."""
    from groundling.formats.boxes.label_studio import read_label_studio

    _import_boxes(read_label_studio, source, out, splits, images, force)


@commands.command()
def table(
    source: Annotated[Path, typer.Argument(help="A .csv, .tsv or .xlsx file.")],
    out: Out,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=HEADING",
            help="Read a field from a column with another heading, as in text=Description. "
            "FIELD= leaves it unread. Repeatable.",
        ),
    ] = None,
    scenes: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="Imported boxes to join the rows to, by image name."),
    ] = None,
    all_true: Annotated[
        bool, typer.Option("--all-true", help="Sentences with no label or target are true.")
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(help="For text that is not Unicode: cp1252, cp1254, gbk...")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of an xlsx workbook.")] = None,
    splits: Splits = None,
    images: Images = None,
    force: Force = False,
) -> None:
    """Sentences from a spreadsheet, alone or joined to imported boxes."""
    from groundling.data.columns import TableOptions
    from groundling.formats.table import import_table

    options = TableOptions(_headings_by_field(column or []), encoding, sheet)
    _write(
        lambda: import_table(
            source, options, scenes=scenes, splits=splits, images=images, all_true=all_true
        ),
        out,
        force,
    )


def _headings_by_field(pairs: list[str]) -> dict[str, str]:
    headings: dict[str, str] = {}
    for pair in pairs:
        name, equals, heading = (part.strip() for part in pair.partition("="))
        if not equals or name in headings:
            raise GroundlingError(
                f"--column {pair}: give FIELD=HEADING, such as text=Description, once for a field"
            )
        headings[name] = heading
    return headings


def _import_boxes(
    reader: "Reader", source: Path, out: Path, splits: Path | None, images: Path | None, force: bool
) -> None:
    from groundling.formats.boxes.importer import import_boxes

    _write(lambda: import_boxes(reader, source, splits=splits, images=images), out, force)


def _write(read: Callable[[], "Imported"], out: Path, force: bool) -> None:
    from groundling.data.schema import SPLITS, Example
    from groundling.data.writing import write_dataset

    examples: list[Example] = []

    def read_once_the_output_is_checked() -> Iterator[Example]:
        imported = read()
        for line in imported.tally.lines():
            logger.warning("%s", line)
        examples.extend(imported.examples)
        yield from examples

    write_dataset(read_once_the_output_is_checked(), out, force=force)
    scenes = {example.scene for example in examples}
    counts = {
        "rows": len(examples),
        "scenes": len(scenes),
        "boxes": sum(len(scene.boxes or ()) for scene in scenes),
        "classes": len({name for scene in scenes for name in scene.names or ()}),
    }
    by_split = Counter(example.split for example in examples)
    print(f"Wrote {out}")
    print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))
    print(", ".join(f"{s or 'no split'}: {by_split[s]:,}" for s in (*SPLITS, None) if by_split[s]))
