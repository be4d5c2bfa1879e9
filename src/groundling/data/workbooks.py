"""The cells of an xlsx workbook as a spreadsheet shows them.

This uses openpyxl's streaming parser, since its public interface either hides merged cells or
builds an object for each one. python-calamine shows an error or an uncalculated cell as empty.
"""

import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.archives import ARCHIVE_ERRORS, check_zip, zip_chunks
from groundling.files.reading import located
from groundling.files.xml_guard import check_xml

UNCALCULATED = "#UNCALCULATED!"
_SMALL_WORKBOOK_BYTES = 5_000_000


class Covered(str):
    """An empty cell that lies under a merged cell from another column."""


class Workbook:
    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self.book = path, reader.wb
        self.visible = [s.title for s in self.book.worksheets if s.sheet_state == "visible"]
        # Programs that write formulas without calculating them store 0, and set this flag.
        settings = reader.archive.read(reader.parser.workbook_part_name)
        self.has_placeholders = bool(re.search(rb"fullCalcOnLoad=.(1|true)", settings))

    def rows(self, name: str, last_row: int | None = None) -> dict[int, list[str]]:
        """A sheet's rows by number. A merged cell's value is repeated in each row that it spans."""
        if name not in self.book.sheetnames:
            raise GroundlingError(
                f"{self.path} has no sheet {name!r}; it has {', '.join(self.book.sheetnames)}"
            )
        rows: dict[int, list[str]] = {}
        cell_count = 0
        with self.book[name]._get_source() as source:
            parser = self._parser(source, self.book[name]._shared_strings)
            for number, cells in parser.parse():
                if last_row and number > last_row:
                    break
                texts = {cell["column"]: _text(cell["value"]) for cell in cells}
                cell_count += (width := max(texts, default=0))
                self._check_size(number, cell_count)
                if any(texts.values()):
                    rows[number] = [texts.get(column + 1, "") for column in range(width)]
        for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
            left, top, right, bottom = merged.bounds
            cell_count += right * (bottom - top + 1)
            self._check_size(top, cell_count)
            if value := "".join(rows.get(top, [])[left - 1 : left]):
                for row in filter(None, map(rows.get, range(top, bottom + 1))):
                    row += [""] * (right - len(row))
                    row[left - 1 : right] = [value] + [Covered()] * (right - left)
        return rows

    def _parser(self, source: Any, strings: Any) -> Any:
        from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

        dates = self.book.epoch, self.book._date_formats, self.book._timedelta_formats
        parser: Any = WorkSheetParser(source, strings, True, *dates)
        parse_stored = parser.parse_cell

        def parse_cell(element: Any) -> Any:
            cell = parse_stored(element)
            if element.find(FORMULA_TAG) is not None:
                is_absent = cell["value"] is None and cell["data_type"] != "str"
                if is_absent or (self.has_placeholders and repr(cell["value"]) in ("0", "None")):
                    cell["value"] = UNCALCULATED
            return cell

        parser.parse_cell = parse_cell
        return parser

    def _check_size(self, row: int, cell_count: int) -> None:
        if row > limits.MAX_WORKBOOK_ROWS or cell_count > limits.MAX_WORKBOOK_CELLS:
            raise GroundlingError(
                f"{self.path} has more than the limit of {limits.MAX_WORKBOOK_ROWS:,} rows or "
                f"{limits.MAX_WORKBOOK_CELLS:,} cells; save it as CSV"
            )


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    """Open a workbook that is within the limits. Damage met inside the block is explained."""
    from openpyxl.reader.excel import ExcelReader

    try:
        _check_limits(path)
        reader = ExcelReader(path, read_only=True, data_only=True)
        # The warnings are about styles and extensions.
        with closing(reader.archive), warnings.catch_warnings(action="ignore"):
            reader.read()
            yield Workbook(path, reader)
    except GroundlingError:
        raise
    except (*ARCHIVE_ERRORS, SyntaxError, LookupError, TypeError, AttributeError) as error:
        if isinstance(error, OSError) and error.filename:
            raise GroundlingError(f"cannot read {path}: {error.strerror}") from error
        raise GroundlingError(
            f"{path} is damaged, protected by a password, or not an xlsx workbook "
            f"({error.__cause__ or error!s:.100}); save it again as .xlsx or CSV"
        ) from error


def _check_limits(path: Path) -> None:
    expanded = max(path.stat().st_size * limits.MAX_WORKBOOK_EXPANSION, _SMALL_WORKBOOK_BYTES)
    with zipfile.ZipFile(path) as archive:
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


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).replace("_x000D_", "")
