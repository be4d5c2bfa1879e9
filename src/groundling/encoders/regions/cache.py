"""Arrays computed from pictures, kept on disk so that no run computes them twice."""

import hashlib
import logging
import os
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

logger = logging.getLogger(__name__)

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """$GROUNDLING_CACHE, or else `groundling` in the user's cache folder."""
    if chosen := os.environ.get("GROUNDLING_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundling"


def image_digest(image: Image.Image) -> str:
    """A hash of an RGB picture's pixels, so that a renamed file hits and an edited one misses."""
    digest = hashlib.sha256(f"{image.mode} {image.size}".encode())
    digest.update(image.tobytes())
    return digest.hexdigest()


class ArrayCache:
    """Flat float32 arrays by key, for the model with this `identity`.

    An entry is one file, renamed into place when complete, so runs can share a cache and be
    interrupted at any point. An entry that fails its checksum reads as absent.
    """

    def __init__(self, identity: str) -> None:
        self._name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._warned = False

    @property
    def folder(self) -> Path:
        return cache_folder() / self._name

    def get(self, key: str) -> NDArray[np.float32] | None:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, values = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != _checksum(key, values):
            return None
        return np.frombuffer(values, dtype="<f4").astype(np.float32)

    def put(self, key: str, array: NDArray[np.float32]) -> None:
        values = array.astype("<f4").tobytes()
        path = self._path(key)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(key, values) + values)
            partial.replace(path)
        except OSError as error:
            if not self._warned:
                self._warned = True
                logger.warning(
                    f"cannot write to the cache {self.folder} ({error.strerror}), so every run "
                    "will compute its features again; set GROUNDLING_CACHE to a writable folder"
                )
        finally:
            with suppress(OSError):
                partial.unlink()

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()
        return self.folder / name[:2] / name[2:]


def _checksum(key: str, values: bytes) -> bytes:
    return hashlib.sha256(key.encode() + values).digest()
