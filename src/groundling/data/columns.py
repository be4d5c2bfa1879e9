"""A table's columns as the fields of the data format."""

import ast
import difflib
import json
import logging
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from groundling.data.rows import FIELDS, field_name
from groundling.data.schema import SUPERVISION_FIELDS, whole_number
from groundling.data.tables import read_table
from groundling.data.workbooks import UNCALCULATED, Covered
from groundling.errors import GroundlingError
from groundling.files.reading import located, parse_json

logger = logging.getLogger(__name__)

_OTHER_HEADINGS = {
    "image": ("image_name", "image_path", "image_file", "file", "filename", "file_name", "photo"),
    "text": ("sentence", "caption", "question"),
}
_NO_VALUE = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null")
_FORMULA_ERROR = re.compile(
    r"#(N/A|NV|N/D|NAME\?|¿NOMBRE\?|NOM\?|GETTING_DATA)|Err:\d{3}|#¡?(REF|VALUE|DIV/0|NUM|NULL|"
    r"ERROR|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|WERT|BEZUG|ZAHL|VALEUR|VALORE?)!"
)
_SCENE_COLUMNS = ("image", "images", "objects")
_OFTEN_MERGED = ("split", "group")
_MERGED_HINT = "in CSV, a merged cell fills only its first row"
_MAPPING_HINT = "groundling import table --column"


@dataclass(frozen=True)
class TableOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading that holds a field, where it is not the field's name. "" leaves it unread."""
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in self.columns.keys() - FIELDS:
            raise GroundlingError(f"`{name}` is not a field; the fields are {', '.join(FIELDS)}")


def table_rows(
    path: Path, options: TableOptions | None = None, fields: Sequence[str] = FIELDS
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Numbered rows as JSON Lines would give them. An empty cell is an absent field.

    A label that is neither given nor plainly left empty, such as `#N/A`, is there as None.
    """
    options = options or TableOptions()
    headings = {
        name: [field_name(options.columns[name])]
        if name in options.columns
        else [name, *_OTHER_HEADINGS.get(name, ())]
        for name in fields
        if options.columns.get(name) != ""
    }
    known = {heading for choices in headings.values() for heading in choices}
    table = read_table(
        path, lambda cell: field_name(cell) in known, encoding=options.encoding, sheet=options.sheet
    )
    with located(f"{path}, row {table.header_row}"):
        columns = _match_columns(table.header, headings, options)
    if unread := [h for i, h in enumerate(table.header) if h and i not in columns.values()]:
        logger.warning("%s: these columns are not read: %s", path, ", ".join(unread))
    first_row: dict[tuple[str, bool], int] = {}
    rows_with_two = []
    for number, cells in table.rows:
        try:
            row = _row(cells, columns)
        except GroundlingError as error:
            raise GroundlingError(f"{path}, row {number}: {error}") from error
        is_supervised = row.get("label") is not None or row.get("target") is not None
        if is_supervised and row.pop("answer", None) is not None:
            rows_with_two.append(number)
        for name in _OFTEN_MERGED:
            first_row.setdefault((name, name in row), number)
        yield number, row
    if rows_with_two:
        logger.warning(
            f"{path}: `answer` is not read in rows that have a `label` or a `target` too "
            f"(first: row {rows_with_two[0]})"
        )
    for name in _OFTEN_MERGED:
        if (name, True) in first_row and (name, False) in first_row:
            logger.warning(
                "%s: `%s` is empty in some rows (first: row %d); %s",
                *(path, name, first_row[name, False], _MERGED_HINT),
            )


def _row(cells: Sequence[str], columns: Mapping[str, int]) -> dict[str, Any]:
    values = {name: _value(name, cells[index]) for name, index in columns.items()}
    row = {name: value for name, value in values.items() if value is not None}
    for name in columns.keys() & SUPERVISION_FIELDS:
        if isinstance(cell := cells[columns[name]], Covered) or cell.endswith("N/A"):
            row.setdefault(name, None)
    if not row.keys() & _SCENE_COLUMNS:
        name = next(name for name in _SCENE_COLUMNS if name in columns)
        raise GroundlingError(
            f"`{name}` is empty; fill it in ({_MERGED_HINT}), or remove a row of notes or totals"
        )
    return row


def _match_columns(
    header: Sequence[str], headings: Mapping[str, Sequence[str]], options: TableOptions
) -> dict[str, int]:
    written = [field_name(heading) for heading in header]
    shown = f"the columns are {', '.join(filter(None, header)):.300}"
    mapped = {field_name(heading) for heading in options.columns.values()}
    columns: dict[str, int] = {}
    for name, choices in headings.items():
        free = [h for h in choices if name in options.columns or h not in mapped]
        accepted = [name] if name in free and name in written else free
        matches = [index for index, heading in enumerate(written) if heading in accepted]
        if len(matches) > 1 and name not in options.columns:
            matches = [index for index in matches if written[index] != "question"] or matches
        if len(matches) > 1:
            raise GroundlingError(
                f"the columns {' and '.join(header[index] for index in matches)} could each be "
                f"`{name}`; rename or remove one"
            )
        if matches:
            columns[name] = matches[0]
        elif name in options.columns:
            raise GroundlingError(f"there is no column {options.columns[name]!r}; {shown}")
    # Logs of experiments have columns such as `parent` and `scores`, and `answers` beside a target.
    common_words = {"parents", "scores"}
    if columns.keys() & {"label", "target"}:
        common_words.add("answer")
    if "scores" not in options.columns and not columns.keys() & {"boxes", "names"}:
        columns.pop("scores", None)
    absent = [name for name in headings if name not in columns and name not in common_words]
    for index, heading in enumerate(written):
        close = difflib.get_close_matches(heading, absent, n=1, cutoff=0.75)
        # A table has one kind of scene, so `image_id` beside `image` is no misspelt `images`.
        second_scene = close in (["image"], ["images"]) and columns.keys() & {"image", "images"}
        if close and index not in columns.values() and not second_scene:
            raise GroundlingError(
                f"unknown column `{header[index]}`; did you mean `{close[0]}`? If not, rename it, "
                f"or leave it unread with: {_MAPPING_HINT} {close[0]}="
            )
    if not columns.keys() & _SCENE_COLUMNS:
        raise GroundlingError(
            f"no column is headed `image`; {shown}. Add a header row, rename a column, "
            f"or map one with: {_MAPPING_HINT} image=HEADING"
        )
    return columns


def _value(name: str, cell: str) -> Any:
    if not cell or (cell in _NO_VALUE and name not in ("text", "group", "id", "image")):
        return None
    if cell == UNCALCULATED:
        raise GroundlingError(
            f"`{name}` is a formula that was never calculated; open the workbook in a "
            "spreadsheet, recalculate it and save it, or type the value"
        )
    if _FORMULA_ERROR.fullmatch(cell):
        raise GroundlingError(f"`{name}` holds the spreadsheet error {cell}; type the value again")
    if name in ("group", "id"):
        return key_in(cell)
    if name == "scores" and not cell.startswith(("[", "(")):
        cell = f"[{cell.replace('|', ';')}]"
    if name in ("boxes", "objects", "parents", "scores", "annotations") or (
        name in ("target", "images", "names", "tags") and cell.startswith("[")
    ):
        with located(f"in `{name}`"):
            return _structure(name, cell)
    if name in ("images", "names", "tags"):
        delimiter = next((d for d in "|;\n" if d in cell), ",")
        return [item.strip() for item in cell.split(delimiter) if item.strip()]
    return cell


def key_in(cell: str) -> int | str:
    """An id or a group. 007 is a name, but 7.0 and 7E+00 are how data frames write 7."""
    text = normalize("NFKC", cell)
    if whole := re.fullmatch(r"(0|-?[1-9][0-9]{0,17})([.,]0)?", text):
        return int(whole[1])
    number = whole_number(text) if re.search(r"[eE]\+0\d$", text) else None
    return cell if number is None else number


def _structure(name: str, cell: str) -> Any:
    """A list or a mapping in one cell."""
    if name in ("boxes", "target", "parents", "scores") and re.search(r"\d\s*;", cell):
        # Numbers parted by semicolons have decimal commas.
        cell = re.sub(r"(?<=\d),(?=\d)", ".", cell).replace(";", ",")
    try:
        return parse_json(cell)
    except GroundlingError as error:
        # pandas writes lists as Python does, with single quotes and tuples.
        if len(cell) < 1_000_000 and re.search(r"['(]|None", cell):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return parse_json(json.dumps(ast.literal_eval(cell)))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                pass
        example = "; write [[x0, y0, x1, y1], ...]" if name == "boxes" else ""
        raise GroundlingError(f"{error}{example}") from error
