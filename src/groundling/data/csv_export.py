"""CSV that is safe to open in a spreadsheet."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from groundling.data.tables import NEEDS_FORMULA_GUARD
from groundling.files.outputs import staged_file


def write_csv(
    rows: Iterable[Mapping[str, Any]], file: TextIO, columns: Sequence[str] | None = None
) -> int:
    """Write rows under a header, and return their number. Text never opens as a formula.

    `columns` defaults to the first row's keys. Lists and mappings are written as JSON.
    """
    rows = iter(rows)
    if columns is None:
        first = next(rows, None)
        if first is None:
            return 0
        columns, rows = list(first), chain([first], rows)
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    count = 0
    for row in rows:
        if extra := row.keys() - columns:
            raise ValueError(f"no column for {sorted(extra)}; pass every key in `columns`")
        writer.writerow(_cell(row.get(name)) for name in columns)
        count += 1
    return count


def export_csv(
    rows: Iterable[Mapping[str, Any]],
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    force: bool = False,
    opening: bytes = b"",
) -> int:
    """`write_csv` to a file, whole or not at all. `path` is checked before any row is drawn."""
    # Without the byte-order mark, Excel reads the file in a Windows code page.
    with (
        staged_file(path, force=force, opening=opening) as stage,
        stage.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        return write_csv(rows, file, columns)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    text = str(value)
    return f"'{text}" if NEEDS_FORMULA_GUARD.match(text) else text
