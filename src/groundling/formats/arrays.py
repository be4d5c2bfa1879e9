"""NumPy's .npy and .npz files, read without pickle."""

import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundling.errors import GroundlingError
from groundling.files.archives import ARCHIVE_ERRORS

MAX_ARCHIVE_BYTES = 4_000_000_000
"""An .npz file, once unzipped. An .npy file is mapped into memory, and has no limit."""

_DAMAGE = (*ARCHIVE_ERRORS, TypeError, SyntaxError, MemoryError, tokenize.TokenError)


def read_npy(path: Path) -> NDArray[Any]:
    with _explained(path):
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    return array


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    with _explained(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise GroundlingError(
                f"{path} unzips to more than the limit of {MAX_ARCHIVE_BYTES:,} bytes; "
                "save it as .npy"
            )
        for name in archive.namelist():
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            arrays[name.removesuffix(".npy")] = array
    return arrays


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except GroundlingError:
        raise
    except OSError as error:
        raise GroundlingError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        if "allow_pickle" in str(error) or "Python objects" in str(error):
            raise GroundlingError(
                f"{path} holds pickled Python objects, which are never loaded; save plain arrays, "
                "with names as numpy.array(names, dtype=str)"
            ) from error
        raise GroundlingError(
            f"{path} is damaged, or is not an {path.suffix} file ({error!s:.100}); save it again"
        ) from error
