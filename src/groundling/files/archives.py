"""Zip and tar archives, read within limits. Their links are never followed."""

import copy
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.paths import path_parts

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
_LONGEST_TAR_HEADER = 2**16


def read_archive(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each plain file, once all are known to fit. Links are skipped."""
    try:
        yield from _zip_files(path) if path.suffix.lower() == ".zip" else _tar_files(path)
    except GroundlingError as error:
        raise GroundlingError(f"{path} {error}; unpack it first") from error
    except ARCHIVE_ERRORS as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it is cut off"
        raise GroundlingError(f"cannot read {path} as a zip or tar archive: {cause}") from error


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")) and path.is_file()


def unpack(path: Path, folder: Path) -> None:
    """Write an archive's plain files under `folder`, and nowhere else."""
    folder.mkdir(parents=True)
    for name, content in read_archive(path):
        parts = path_parts(name)
        if not parts or ".." in parts or ":" in parts[0]:
            raise GroundlingError(
                f"{path} holds {name!r:.80}, which points outside it; pack it again"
            )
        if not name.endswith("\\"):  # a folder, as Windows may write it
            (target := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def check_zip(archive: zipfile.ZipFile, most_bytes: int) -> None:
    """Refuse an archive that declares too much. `zip_chunks` holds each member to its size."""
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
    # macOS writes names in UTF-8 without saying so.
    with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
        check_zip(archive, limits.MAX_ARCHIVE_BYTES)
        for member in archive.infolist():
            if not member.filename.endswith("/"):
                yield member.filename, b"".join(zip_chunks(archive, member))


def _tar_files(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path, tarinfo=_BoundedHeader) as archive:
        size = 0
        for count, header in enumerate(archive, start=1):
            size += abs(header.size)
            _check_totals(count, max(size, archive.offset), limits.MAX_ARCHIVE_BYTES)
        for header in archive.getmembers():
            if header.isfile() and (content := archive.extractfile(header)):
                yield header.name, content.read()


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads an extended header whole, however long it claims to be."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isreg() and not 0 <= self.size <= _LONGEST_TAR_HEADER:
            raise tarfile.TarError("a header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]
