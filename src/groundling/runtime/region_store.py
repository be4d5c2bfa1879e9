"""What encoders read of every region of a dataset: in memory, or memory-mapped once it is large."""

import mmap
import tempfile
import zlib
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.encoders.regions.base import RegionArrays
from groundling.encoders.regions.cache import cache_folder
from groundling.errors import GroundlingError

_MOST_IN_MEMORY = 256 * 2**20
_READS_BETWEEN_RELEASES = 16


class RegionStore:
    """Append every scene, then `take` regions by their running number."""

    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}
        self.checksum = 0

    @property
    def bytes_per_region(self) -> int:
        return sum(column.bytes_per_region for column in self._columns.values())

    def append(self, arrays: RegionArrays) -> None:
        for name in sorted(arrays):
            content = arrays[name].tobytes()
            self.checksum = zlib.crc32(content, self.checksum)
            if name not in self._columns:
                self._columns[name] = _Column(arrays[name])
            self._columns[name].append(content)

    def take(self, regions: NDArray[np.int64]) -> dict[str, Tensor]:
        return {name: torch.from_numpy(one.take(regions)) for name, one in self._columns.items()}


class _Column:
    def __init__(self, like: NDArray[Any]) -> None:
        self._row = np.dtype((like.dtype, like.shape[1:]))
        self.bytes_per_region = self._row.itemsize
        self._content: bytearray | mmap.mmap = bytearray()
        self._file: IO[bytes] | None = None
        self._reads = 0

    def append(self, content: bytes) -> None:
        assert isinstance(self._content, bytearray)
        self._content += content
        if len(self._content) > _MOST_IN_MEMORY:
            self._spill()

    def take(self, regions: NDArray[np.int64]) -> NDArray[Any]:
        if self._file is not None:
            self._spill()
            with self._file:
                self._content = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
            self._file = None
        values: NDArray[Any] = np.frombuffer(self._content, self._row)[regions]
        self._reads += 1
        if self._reads % _READS_BETWEEN_RELEASES == 0 and hasattr(self._content, "madvise"):
            # The pages stay in the system's cache, but no longer count against this process.
            self._content.madvise(mmap.MADV_DONTNEED)
        return values

    def _spill(self) -> None:
        """To a file with no name, which vanishes however the process ends.

        It is in the cache's folder because the system's temporary one is often memory itself.
        """
        try:
            if self._file is None:
                cache_folder().mkdir(parents=True, exist_ok=True)
                self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
            self._file.write(self._content)
            self._file.flush()
        except OSError as error:
            raise GroundlingError(
                f"the regions' features are too large for memory, and cannot be written to "
                f"{cache_folder()} ({error.strerror}); set GROUNDLING_CACHE to a folder with room"
            ) from error
        self._content = bytearray()
