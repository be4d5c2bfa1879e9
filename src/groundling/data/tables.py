"""CSV, TSV and xlsx files as numbered rows of text under a header."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from groundling.data.workbooks import Workbook, open_workbook
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.reading import read_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
NEEDS_FORMULA_GUARD = re.compile(r"'*[=+\-@＝＋－＠\s]")
"""Text that is exported behind an apostrophe, which reading takes off again."""

_HEADER_SEARCH_ROWS = 50
_LONGEST_HEADER = 500_000
_DELIMITERS = ",;\t|"

NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Row numbers are those that an editor (CSV) or a spreadsheet (xlsx) shows."""

    header_row: int
    header: list[str]
    rows: Iterator[NumberedCells]
    """Rows that are not empty, each with one cell for each heading."""


def read_table(
    path: Path,
    is_heading: Callable[[str], bool],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Open a table. The header, delimiter and sheet are those that give most known headings."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise GroundlingError(f"{path}: {path.suffix} files are not read; save it as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        with open_workbook(path) as workbook:
            cells: Iterable[NumberedCells] = _sheet_cells(
                workbook, sheet or _choose_sheet(workbook, is_heading)
            )
        found = _find_header(cells, is_heading)
    else:
        lines = islice(read_lines(path, encoding), _HEADER_SEARCH_ROWS)
        start = [line[:_LONGEST_HEADER] for line in lines]
        headers = {d: _find_header(_split_each_line(start, d), is_heading) for d in _DELIMITERS}
        delimiter = max(headers, key=lambda d: (headers[d].known, len(headers[d].cells)))
        found = headers[delimiter]
        cells = _text_cells(path, encoding, delimiter, found.row)
    if not found.cells:
        raise GroundlingError(f"{path} has no rows")
    return Table(found.row, found.cells, _body(path, cells, found))


@dataclass(frozen=True)
class _Header:
    row: int
    cells: list[str]
    known: int


def _find_header(rows: Iterable[NumberedCells], is_heading: Callable[[str], bool]) -> _Header:
    candidates = [
        _Header(number, cells, len({cell for cell in cells if is_heading(cell)}))
        for number, cells in islice(rows, _HEADER_SEARCH_ROWS)
        if any(cells)
    ]
    # Where no heading is known, the widest row is the best one to show in the error.
    return max(
        candidates,
        key=lambda header: (header.known, 0 if header.known else len(header.cells)),
        default=_Header(0, [], 0),
    )


def _body(path: Path, rows: Iterable[NumberedCells], header: _Header) -> Iterator[NumberedCells]:
    # Unnamed columns at the end are stray delimiters, or the overflow of an unquoted cell.
    width = max(index for index, heading in enumerate(header.cells) if heading) + 1
    for number, cells in rows:
        if number <= header.row or not any(cells) or cells == header.cells:
            continue
        if any(cells[width:]):
            raise GroundlingError(
                f"{path}, row {number}: the row has more cells than the header has headings "
                f"({width}); name every column, and put double quotes around a cell that holds "
                "the delimiter"
            )
        yield number, cells[:width] + [""] * (len(header.cells) - min(len(cells), width))


def _clean(cell: str) -> str:
    cell = cell and cell.strip()  # An empty cell keeps its class, which may be `Covered`.
    return cell[1:] if cell.startswith("'") and NEEDS_FORMULA_GUARD.match(cell, 1) else cell


def _split_each_line(lines: Sequence[str], delimiter: str) -> Iterator[NumberedCells]:
    """Lines are split one by one, so that a stray quote in a title cannot swallow the header."""
    for number, line in enumerate(lines, start=1):
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            yield number, [*map(_clean, cells)]


def _text_cells(
    path: Path, encoding: str | None, delimiter: str, header_row: int
) -> Iterator[NumberedCells]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    lines = islice(read_lines(path, encoding), header_row, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = header_row + 1
    try:
        for cells in reader:
            yield number, [*map(_clean, cells)]
            number = header_row + reader.line_num + 1
    except csv.Error as error:
        raise GroundlingError(
            f"{path}, row {number}: a quoted cell is not closed properly ({error}); put double "
            'quotes around the whole cell, and write a quote inside it as ""'
        ) from error


def _choose_sheet(workbook: Workbook, is_heading: Callable[[str], bool]) -> str:
    known = {
        name: _find_header(_sheet_cells(workbook, name, _HEADER_SEARCH_ROWS), is_heading).known
        for name in workbook.visible
    }
    # One known word can be a coincidence on a sheet of notes; two are another table.
    enough = min(2, max(known.values(), default=0))
    tables = [name for name in known if known[name] >= enough]
    if not tables:
        raise GroundlingError(f"{workbook.path} has no visible sheet")
    if len(tables) > 1 and enough:
        raise GroundlingError(
            f"{workbook.path}: several sheets hold a table ({', '.join(tables)}); keep one, "
            "or choose with: groundling import table --sheet NAME"
        )
    return str(tables[0])


def _sheet_cells(workbook: Workbook, name: str, last_row: int | None = None) -> list[NumberedCells]:
    return [(n, [*map(_clean, cells)]) for n, cells in workbook.rows(name, last_row).items()]
