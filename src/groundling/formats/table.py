"""A spreadsheet of sentences, alone or joined to imported boxes by image name."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from groundling.data.checks import check_examples
from groundling.data.columns import TableOptions, table_rows
from groundling.data.reading import examples_from_rows, read_examples
from groundling.data.schema import SUPERVISION_FIELDS, Example
from groundling.errors import GroundlingError
from groundling.files.paths import is_file, locate
from groundling.files.reading import located
from groundling.formats.boxes.annotations import Tally
from groundling.formats.boxes.export_folder import files_under
from groundling.formats.boxes.importer import ABSENT, Imported
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES, PictureIndex
from groundling.formats.split_table import apply_splits

NOT_IN_SCENES = "rows whose image is not among the scenes, left out"
NO_LABEL = "sentences with no label, target or answer; pass --all-true if they are true"
UNCLEAR_LABEL = "sentences whose label is N/A or under a merged cell, left without one"
MADE_TRUE = "sentences made true though others have labels; check that no merged cell covered them"

NumberedRow = tuple[int, dict[str, Any]]


def import_table(
    source: Path,
    options: TableOptions | None = None,
    *,
    scenes: Path | None = None,
    splits: Path | None = None,
    images: Path | None = None,
    all_true: bool = False,
) -> Imported:
    """The examples in a table. Rows whose pictures are absent are counted and left out.

    With `scenes`, each row takes the boxes, names, split and group of the picture that it names.
    `all_true` labels every sentence that has no label, target or answer.
    """
    if source.is_dir():
        raise GroundlingError(f"{source} is a folder; name the .csv, .tsv or .xlsx file in it")
    if scenes is not None and images is not None:
        raise GroundlingError("--scenes already says where the pictures are; leave out --images")
    if images is not None and not images.is_dir():
        raise GroundlingError(f"--images: {images} is not a folder")
    tally = Tally()
    written = table_rows(source, options)
    rows = list(
        _with_pictures(written, source, images, tally)
        if scenes is None
        else _joined(written, source, scenes, tally)
    )
    if not rows and tally.counts:
        raise GroundlingError(
            f"{source}: there is no row to import ({'; '.join(tally.lines())})"
            + ("" if scenes else "; name the pictures' folder with --images")
        )
    if rows and (scenes or all_true) and not any("text" in row for _, row in rows):
        raise GroundlingError(
            f"{source} has no sentences; name their column with --column text=HEADING"
        )
    _settle_unlabelled(rows, all_true, tally)
    examples = list(examples_from_rows(rows, source))
    if splits is not None:
        pictures = [e.scene.image if isinstance(e.scene.image, Path) else None for e in examples]
        examples = apply_splits(examples, pictures, splits, tally)
    return Imported(check_examples(examples), tally)


def _settle_unlabelled(rows: list[NumberedRow], all_true: bool, tally: Tally) -> None:
    some_are_labelled = any(row.get("label") for _, row in rows)
    for number, row in rows:
        if "text" not in row or any(row.get(name) is not None for name in SUPERVISION_FIELDS):
            continue
        if row.keys() & SUPERVISION_FIELDS:
            tally.add(UNCLEAR_LABEL, f"row {number}")
        elif not all_true:
            tally.add(NO_LABEL, f"row {number}")
        else:
            row["label"] = True
            if some_are_labelled:
                tally.add(MADE_TRUE, f"row {number}")


def _with_pictures(
    rows: Iterable[NumberedRow], source: Path, images: Path | None, tally: Tally
) -> Iterator[NumberedRow]:
    folder = (images or source.parent).absolute()
    index = cache(lambda: PictureIndex(files_under(folder, IMAGE_SUFFIXES), folder))

    @cache
    def find(name: str) -> Path | None:
        path = locate(name, folder)
        return path if is_file(path) else index().find(name)

    for number, row in rows:
        names = [row["image"]] if "image" in row else row.get("images", [])
        # Anything but names is left for the row's own check to refuse.
        if names and all(isinstance(name, str) for name in names):
            with located(f"{source}, row {number}"):
                paths = [find(name) for name in names]
            if None in paths:
                tally.add(ABSENT, f"{names[paths.index(None)]} in row {number}")
                continue
            row |= {"image": str(paths[0])} if "image" in row else {"images": [*map(str, paths)]}
        yield number, row


def _joined(
    rows: Iterable[NumberedRow], source: Path, scenes: Path, tally: Tally
) -> Iterator[NumberedRow]:
    by_picture = _by_picture(scenes)
    index = PictureIndex(by_picture)
    for number, row in rows:
        with located(f"{source}, row {number}"):
            if "image" not in row or "boxes" in row:
                raise GroundlingError("with --scenes, each row needs an `image` and no `boxes`")
            picture = locate(row["image"], source.parent)
            exact = is_file(picture) and picture.resolve() in by_picture
            found = picture.resolve() if exact else index.find(row["image"])
        if found is None:
            tally.add(NOT_IN_SCENES, f"{row['image']} in row {number}")
            continue
        known = by_picture[found]
        inherited: dict[str, Any] = {
            "names": known.scene.names,
            "split": known.split,
            "group": known.group,
        }
        inherited |= {"parents": known.scene.parents, "scores": known.scene.scores}
        yield number, inherited | row | {"image": str(found), "boxes": known.scene.boxes}


def _by_picture(scenes: Path) -> dict[Path, Example]:
    by_picture: dict[Path, Example] = {}
    for example in read_examples(scenes):
        if isinstance(example.scene.image, Path):
            first = by_picture.setdefault(example.scene.image.resolve(), example)
            if first.scene.boxes != example.scene.boxes:
                raise GroundlingError(
                    f"{example.source}: this picture has other boxes at {first.source}, "
                    "so sentences cannot be joined to it by name"
                )
    return by_picture
