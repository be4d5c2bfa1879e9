"""Paths as people write them, on whichever system they were written."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path


def locate(written: str, folder: Path) -> Path:
    """The file that `written` means in a file kept in `folder`. It may not exist.

    Backslashes and letter case are read as on Windows. An absolute path from another computer
    means the longest tail of it that exists under `folder`.
    """
    portable = written.replace("\\", "/")
    path = folder / portable
    if is_file(path):
        return path
    parts = path_parts(portable)
    absolute = is_absolute(portable)
    for start in range(len(parts) if absolute else 1):
        if found := _find_in_any_case(folder, parts[start:]):
            return found
    return Path(portable) if absolute else path


def is_absolute(written: str) -> bool:
    return re.match(r"([A-Za-z]:)?[\\/]", written.strip()) is not None


def path_parts(written: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", written.strip()) if part not in ("", ".")]


def fold(name: str) -> str:
    """A file name in the form in which Windows and macOS would compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def is_file(path: Path) -> bool:
    # Path.is_file raises on a name that is too long, which any damaged cell can be.
    return os.path.isfile(path)  # noqa: PTH113


def _find_in_any_case(folder: Path, parts: Sequence[str]) -> Path | None:
    for part in parts:
        try:
            names = _names_by_folded(folder, folder.stat().st_mtime_ns).get(fold(part), [])
        except OSError:
            return None
        if part != ".." and part not in names and len(names) != 1:
            return None
        folder /= names[0] if len(names) == 1 else part
    return folder if is_file(folder) else None


@lru_cache(maxsize=32)
def _names_by_folded(folder: Path, modified_ns: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for entry in folder.iterdir():
        names.setdefault(fold(entry.name), []).append(entry.name)
    return names
