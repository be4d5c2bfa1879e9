"""`--splits`: a table that gives each picture its split and group."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from groundling.data.checks import check_examples
from groundling.data.columns import table_rows
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.files.paths import is_file, locate
from groundling.files.reading import located
from groundling.formats.boxes.annotations import Tally
from groundling.formats.boxes.picture_index import PictureIndex


def apply_splits(
    examples: Sequence[Example], pictures: Sequence[Path | None], table: Path, tally: Tally
) -> list[Example]:
    """Give each example the split and group that `table` lists for its entry in `pictures`."""
    real = [None if path is None else path.resolve() for path in pictures]
    listed = _read_entries(table, dict(zip(real, pictures, strict=True)), tally)
    for picture in dict.fromkeys(real):
        if picture not in listed:
            tally.add("pictures not in the splits file, whose split is unchanged", picture)
        elif listed[picture].split is None:
            tally.add("pictures that the splits file leaves without a split", picture)
    return [
        replace(example, split=entry.split, group=_either(entry.group, example.group))
        if (entry := listed.get(picture))
        else example
        for example, picture in zip(examples, real, strict=True)
    ]


def _either(group: str | int | None, fallback: str | int | None) -> str | int | None:
    return fallback if group is None else group


def _read_entries(
    table: Path, pictures: dict[Path | None, Path | None], tally: Tally
) -> dict[Path | None, Example]:
    """Each row as an example without a sentence, so that it is checked as rows are."""
    index = PictureIndex(filter(None, pictures.values()))
    entries: dict[Path | None, Example] = {}
    for number, row in table_rows(table, fields=("image", "split", "group")):
        place = f"{table}, row {number}"
        with located(place):
            if not row.keys() & {"split", "group"}:
                raise GroundlingError("the row has neither a `split` nor a `group`; give it one")
            entry = Example(
                Scene(image=row["image"]),
                split=row.get("split"),
                group=row.get("group"),
                source=place,
            )
            path = locate(row["image"], table.parent)
            found = path if is_file(path) else index.find(row["image"])
            if found is None or (real := found.resolve()) not in pictures:
                tally.add("rows of the splits file that name no imported picture", place)
                continue
            first = entries.setdefault(real, entry)
            if (first.split, str(first.group)) != (entry.split, str(entry.group)):
                raise GroundlingError(
                    f"{row['image']} has another split or group at {first.source}; keep one"
                )
    if not entries:
        raise GroundlingError(
            f"{table} names none of the imported pictures; its paths are relative to {table.parent}"
        )
    check_examples(entries.values())
    return entries
