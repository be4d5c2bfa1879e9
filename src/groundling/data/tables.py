"""CSV, TSV and xlsx files as numbered rows of text under a header."""

import csv
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.archives import ARCHIVE_ERRORS, check_zip, zip_chunks
from groundling.files.reading import located, read_lines
from groundling.files.xml_guard import check_xml

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
NEEDS_FORMULA_GUARD = re.compile(r"'*[=+\-@＝＋－＠\s]")
"""Text that is exported behind an apostrophe, which reading takes off again."""

_HEADER_SEARCH_ROWS = 50
_LONGEST_HEADER = 500_000
_SMALL_WORKBOOK_BYTES = 5_000_000
_DELIMITERS = ",;\t|"
_WORKBOOK_ERRORS = (*ARCHIVE_ERRORS, SyntaxError, LookupError, TypeError, AttributeError)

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
        _check_workbook(path)
        name = sheet or _choose_sheet(path, is_heading)
        found = _find_header(_sheet_cells(path, name), is_heading)
        cells = _sheet_cells(path, name)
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
    cell = cell.strip()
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


def _choose_sheet(path: Path, is_heading: Callable[[str], bool]) -> str:
    workbook = _open_workbook(path)
    names = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    workbook.close()
    known = {name: _find_header(_sheet_cells(path, name), is_heading).known for name in names}
    # One known word can be a coincidence on a sheet of notes; two are another table.
    enough = min(2, max(known.values(), default=0))
    tables = [name for name in names if known[name] >= enough]
    if not tables:
        raise GroundlingError(f"{path} has no visible sheet")
    if len(tables) > 1 and enough:
        raise GroundlingError(
            f"{path}: several sheets hold a table ({', '.join(tables)}); keep one, "
            "or choose with: groundling import table --sheet NAME"
        )
    return str(tables[0])


def _check_workbook(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            expanded = max(
                path.stat().st_size * limits.MAX_WORKBOOK_EXPANSION, _SMALL_WORKBOOK_BYTES
            )
            try:
                check_zip(archive, min(limits.MAX_WORKBOOK_BYTES, expanded))
            except GroundlingError as error:
                raise GroundlingError(f"{path} {error}; save it as CSV") from error
            for member in archive.infolist():
                chunks = zip_chunks(archive, member)
                # Any member may be XML, whatever its name. openpyxl reports a broken one.
                with located(path), suppress(ExpatError):
                    check_xml(chunks)
                deque(chunks, maxlen=0)
    except GroundlingError:
        raise
    except _WORKBOOK_ERRORS as error:
        raise _unreadable(path, error) from error


def _open_workbook(path: Path) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            return openpyxl.load_workbook(path, read_only=True, data_only=True)
    except _WORKBOOK_ERRORS as error:
        raise _unreadable(path, error) from error


def _sheet_cells(path: Path, name: str) -> Iterator[NumberedCells]:
    workbook = _open_workbook(path)
    try:
        if name not in workbook.sheetnames:
            raise GroundlingError(
                f"{path} has no sheet {name!r}; it has {', '.join(workbook.sheetnames)}"
            )
        sheet = workbook[name]
        sheet.reset_dimensions()  # Some writers state a wrong extent, which would hide rows.
        cell_count = 0
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            cell_count += len(values)
            if number > limits.MAX_WORKBOOK_ROWS or cell_count > limits.MAX_WORKBOOK_CELLS:
                raise GroundlingError(
                    f"{path} has more than the limit of {limits.MAX_WORKBOOK_ROWS:,} rows or "
                    f"{limits.MAX_WORKBOOK_CELLS:,} cells; save it as CSV"
                )
            yield number, [*map(_cell_text, values)]
    except GroundlingError:
        raise
    except _WORKBOOK_ERRORS as error:
        raise _unreadable(path, error) from error
    finally:
        workbook.close()


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else _clean(str(value).replace("_x000D_", ""))


def _unreadable(path: Path, error: Exception) -> GroundlingError:
    if isinstance(error, OSError) and error.filename:
        return GroundlingError(f"cannot read {path}: {error.strerror}")
    return GroundlingError(
        f"{path} is damaged, protected by a password, or not an xlsx workbook "
        f"({error.__cause__ or error!s:.100}); save it again as .xlsx or CSV"
    )
