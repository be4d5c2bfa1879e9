"""`import` for labelling tools' exports and for tables."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from groundling.cli.options import Force, Images, Out
from groundling.errors import GroundlingError
from groundling.progress import tracked, working

if TYPE_CHECKING:
    from groundling.formats.boxes.importer import Imported

logger = logging.getLogger(__name__)
commands = typer.Typer()

Source = Annotated[Path, typer.Argument(help="An annotation file, or the export's folder or zip.")]
Splits = Annotated[
    Path | None,
    typer.Option(
        help="A table of image, split and group, with paths relative to it. Overrides folder names."
    ),
]


_BOX_FORMATS = {
    "coco": "COCO JSON files",
    "cvat": "CVAT's own XML, for images or video",
    "voc": "Pascal VOC XML files",
    "yolo": "YOLO label files, named by data.yaml or classes.txt",
    "labelme": "LabelMe JSON files",
    "label-studio": "Label Studio's JSON export",
}


def _box_command(name: str) -> Callable[..., None]:
    def command(
        source: Source, out: Out, splits: Splits = None, images: Images = None, force: Force = False
    ) -> None:
        from groundling.formats.boxes.importer import import_boxes
        from groundling.formats.boxes.readers import READERS

        reader = READERS[name]
        _write(
            lambda folder: import_boxes(
                reader, source, splits=splits, images=images, unpack_to=folder
            ),
            out,
            force,
        )

    return command


for _name, _files in _BOX_FORMATS.items():
    commands.command(_name, help=f"Boxes from {_files}.")(_box_command(_name))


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
        bool, typer.Option("--all-true", help="Sentences with no label, target or answer are true.")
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
        lambda _: import_table(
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


def _write(read: Callable[[Path], "Imported"], out: Path, force: bool) -> None:
    from groundling.data.schema import SPLITS, Example
    from groundling.data.writing import write_dataset

    examples: list[Example] = []

    def read_once_the_output_is_checked(unpack_to: Path) -> Iterator[Example]:
        with working("Reading the source"):
            imported = read(unpack_to)
        for line in imported.tally.lines():
            logger.warning("%s", line)
        examples.extend(imported.examples)
        yield from tracked(examples, "Writing rows")

    write_dataset(read_once_the_output_is_checked, out, force=force)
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
