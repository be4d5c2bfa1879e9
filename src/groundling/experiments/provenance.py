"""What decides a run's result besides its arguments: the code, its libraries and outside data."""

import hashlib
import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("groundling", "torch", "numpy", "scipy", "pillow", "numba", "transformers")


def provenance(data: Path | None, out: Path) -> dict[str, Any]:
    """`out` is the folder of results, which is no part of `data` even if it lies inside."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return {"code": code_digest(), "versions": versions, "data": data and _data_digest(data, out)}


def code_digest() -> str:
    """A hash of the package's source, which changes far more often than its version number."""
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.toml")]):
        digest.update(f"\0{path.relative_to(PACKAGE).as_posix()}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:16]


def _data_digest(data: Path, out: Path) -> str:
    """A hash of the files' names, sizes and dates: a corpus can be too large to read each time."""
    files, visited = [], {out.resolve()}
    for folder, inner, names in os.walk(data, followlinks=True):
        inner.sort()
        if (real := Path(folder).resolve()) in visited:
            inner.clear()
            continue
        visited.add(real)
        for path in filter(Path.is_file, (Path(folder, name) for name in sorted(names))):
            status = path.stat()
            files.append((path.relative_to(data).as_posix(), status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii(files).encode()).hexdigest()[:16]
