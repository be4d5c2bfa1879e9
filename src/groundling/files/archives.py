"""Zip and tar archives, read within limits. Nothing is ever extracted to disk."""

import bz2
import copy
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from groundling.errors import GroundlingError
from groundling.files import limits

ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)
_CHUNK_BYTES = 2**20
_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x5d\0\0": lzma.open,
}


def read_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each plain file, once all are known to fit. Links are skipped."""
    try:
        yield from _zip_files(path) if path.suffix.lower() == ".zip" else _tar_files(path)
    except GroundlingError as error:
        raise GroundlingError(f"{path} {error}; unpack it first") from error
    except ARCHIVE_ERRORS as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it is cut off"
        raise GroundlingError(f"cannot read {path} as a zip or tar archive: {cause}") from error


def check_zip(archive: zipfile.ZipFile, most_bytes: int) -> None:
    """Go by what the archive declares, which `zip_chunks` then holds each member to."""
    members = archive.infolist()
    _check_totals(len(members), sum(member.file_size for member in members), most_bytes)
    # zipfile inflates the other methods without any bound.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise GroundlingError("is zipped by a method other than deflate")


def zip_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    # A member that is longer than it declares then fails its checksum, and is not just cut off.
    longer = copy.copy(member)
    longer.file_size += 1
    with archive.open(longer) as file:
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _check_totals(members: int, size: int, most_bytes: int) -> None:
    if members > limits.MAX_ARCHIVE_MEMBERS:
        raise GroundlingError(f"has more than the limit of {limits.MAX_ARCHIVE_MEMBERS:,} files")
    if size > most_bytes:
        raise GroundlingError(f"unpacks to more than the limit of {most_bytes:,} bytes")


def _zip_files(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        check_zip(archive, limits.MAX_ARCHIVE_BYTES)
        for member in archive.infolist():
            if not member.filename.endswith("/"):
                yield member.filename, b"".join(zip_chunks(archive, member))


def _tar_files(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((o for magic, o in _OPENERS.items() if start.startswith(magic)), None)
    with opener(path) if opener else path.open("rb") as unpacked:
        guarded: Any = _Guarded(unpacked)
        with tarfile.open(fileobj=guarded, mode="r:") as archive:
            size = 0
            for count, header in enumerate(archive, start=1):
                size += abs(header.size)
                _check_totals(count, max(size, unpacked.tell()), limits.MAX_ARCHIVE_BYTES)
            guarded.longest_read = limits.MAX_ARCHIVE_BYTES
            for header in archive.getmembers():
                if header.isfile() and (content := archive.extractfile(header)):
                    yield header.name, content.read()


class _Guarded(io.RawIOBase):
    """tarfile reads an extended header whole, however long it claims to be."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.longest_read = _CHUNK_BYTES // 16

    def read(self, size: int = -1) -> bytes:
        if not 0 <= size <= self.longest_read:
            raise tarfile.TarError("a header is too long")
        return self.file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()

    def seekable(self) -> bool:
        return True
