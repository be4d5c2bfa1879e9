"""Tells whether files have changed, reading them only where their size and times cannot tell."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from groundling.files.paths import locate

# A file system's clock ticks as seldom as every two seconds, so a file that is younger than this
# could change again and keep its times.
SETTLING_NANOSECONDS = 3_000_000_000

Fingerprint = tuple[str | None, str]
"""A file's stamp, and the digest of its content."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def fingerprint(
    name: str, folder: Path, earlier: Iterable[Mapping[str, Fingerprint]]
) -> Fingerprint:
    """The file is read only if none of the earlier fingerprints has its present stamp."""
    path = locate(name, folder)
    stamp = _stamp(path)
    for files in earlier if stamp else ():
        if (known := files.get(name)) and known[0] == stamp:
            return stamp, known[1]
    return stamp, file_digest(path)


def are_unchanged(files: Mapping[str, Fingerprint], folder: Path) -> bool:
    for name, (stamp, digest) in files.items():
        if stamp is None:
            if file_digest(locate(name, folder)) != digest:
                return False
        # Most names are exact, and joining strings is much quicker than `locate`.
        elif stamp != _stamp(f"{folder}{os.sep}{name}") and stamp != _stamp(locate(name, folder)):
            return False
    return True


def _stamp(path: str | Path) -> str | None:
    """A file's inode, size and times, which any write changes. None if it is absent or too new."""
    try:
        status = os.stat(path)  # noqa: PTH116, as a Path for each of many pictures is slow
    except OSError:
        return None
    if abs(time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns)) < SETTLING_NANOSECONDS:
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
