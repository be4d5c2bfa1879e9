"""Whether a dataset's files are still what an index was made from."""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from groundling.files.paths import locate
from groundling.retrieval.index_file import Contents

# A file system's clock ticks as seldom as every two seconds, so a file that is younger than this
# could change again and keep its times.
SETTLING_NANOSECONDS = 3_000_000_000


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def stamp(path: str | Path) -> str | None:
    """What any write to a file changes, even one that resets its date. None if it is too young."""
    status = os.stat(path)  # noqa: PTH116, as a Path for each of many pictures is slow
    if abs(time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns)) < SETTLING_NANOSECONDS:
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def fingerprint(name: str, folder: Path, earlier: Sequence[Contents]) -> tuple[str | None, str]:
    """A picture's stamp and digest. It is read only if no earlier index has this stamp for it."""
    path = locate(name, folder)
    now = stamp(path)
    for contents in earlier if now else ():
        if (known := contents.pictures.get(name)) and known[0] == now:
            return now, known[1]
    return now, file_digest(path)


def is_current(contents: Contents, rows: Path) -> bool:
    folder, prefix = rows.parent, f"{rows.parent}{os.sep}"
    try:
        if file_digest(rows) != contents.rows_digest:
            return False
        for name, (stamped, digest) in contents.pictures.items():
            if stamped is None:
                if file_digest(locate(name, folder)) != digest:
                    return False
            elif _stamp_if_present(prefix + name) != stamped != stamp(locate(name, folder)):
                return False
    except OSError:
        return False
    return True


def _stamp_if_present(path: str) -> str | None:
    try:
        return stamp(path)
    except OSError:
        return None
