"""An index as one file, which is mapped into memory and not read into it.

It holds the event values, a JSON record for each scene, a JSON table of contents, that table's
length, and a checksum of all of those.
"""

import json
import mmap
import shutil
import struct
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from groundling.retrieval.scoring import Floats, Regions

_LENGTH, _CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
_EVENT_TYPE = np.dtype("<f4")


@dataclass
class Contents:
    identity: str
    event_shape: tuple[int, int]
    rows_digest: str
    pictures: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """The stamp and the digest of each picture, by its name in the rows."""
    scene_digests: list[str] = field(default_factory=list)
    region_counts: list[int] = field(default_factory=list)
    record_ends: list[int] = field(default_factory=list)


class IndexFile:
    """It stays valid if another run replaces or deletes the file."""

    def __init__(self, mapped: mmap.mmap) -> None:
        self.bytes = mapped
        end = len(mapped) - _LENGTH.size - _CHECKSUM.size
        (length,) = _LENGTH.unpack_from(mapped, end)
        self.contents = Contents(**json.loads(mapped[end - length : end]))
        counts = np.array(self.contents.region_counts, np.int64)
        shape = (int(counts.sum()), *self.contents.event_shape)
        self.regions = Regions(np.ndarray(shape, _EVENT_TYPE, mapped), counts)

    @classmethod
    def read(cls, path: Path) -> "IndexFile | None":
        """None if the file is absent or damaged."""
        try:
            with path.open("rb") as file:
                mapped = _map(file)
            (expected,) = _CHECKSUM.unpack(mapped[-_CHECKSUM.size :])
            is_sound = zlib.crc32(memoryview(mapped)[: -_CHECKSUM.size]) == expected
            return cls(mapped) if is_sound else None
        except (OSError, ValueError, TypeError, struct.error):
            return None

    def record(self, scene: int) -> dict[str, Any]:
        ends, offset = self.contents.record_ends, self.regions.events.nbytes
        start = ends[scene - 1] if scene else 0
        record: dict[str, Any] = json.loads(self.bytes[offset + start : offset + ends[scene]])
        return record

    @cached_property
    def scene_of_digest(self) -> dict[str, int]:
        return {digest: scene for scene, digest in enumerate(self.contents.scene_digests)}


class IndexWriter:
    """Streams into two empty files, and ends with the whole index in the first."""

    def __init__(self, contents: Contents, file: IO[bytes], records: IO[bytes]) -> None:
        self.contents = contents
        self._file = file
        self._records = records

    def add_scene(self, digest: str, region_count: int, record: dict[str, Any]) -> None:
        self._records.write(json.dumps(record).encode())
        self.contents.scene_digests.append(digest)
        self.contents.region_counts.append(region_count)
        self.contents.record_ends.append(self._records.tell())

    def add_events(self, events: Floats) -> None:
        self._file.write(events.astype(_EVENT_TYPE, copy=False).tobytes())

    def finish(self) -> IndexFile:
        self._records.seek(0)
        shutil.copyfileobj(self._records, self._file)
        table = json.dumps(vars(self.contents)).encode()
        self._file.write(table + _LENGTH.pack(len(table)))
        self._file.flush()
        with _map(self._file) as mapped:
            checksum = zlib.crc32(mapped)
        self._file.write(_CHECKSUM.pack(checksum))
        self._file.flush()
        return IndexFile(_map(self._file))


def _map(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
