"""Hidden folders in which outputs are written, and clearing up after runs that died in one."""

import errno
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from groundling.errors import GroundlingError
from groundling.files import disk

if TYPE_CHECKING:
    from filelock import BaseFileLock

_LOCK_NAME = re.compile(r"\.(.+)\.groundling-([0-9a-f]{8})\.lock", re.DOTALL)
# Where files cannot be locked, a dead run looks like a live one, so no stage is cleared.
_NO_LOCK = (OSError, NotImplementedError)
_TRIES_TO_BE_ALONE = 4


class DiskFull(GroundlingError, OSError):
    """Both kinds of error, so that a caller may catch either."""


@dataclass(frozen=True)
class Stage:
    """A sibling of `destination`. Its run holds a lock, which the system frees if the run dies."""

    destination: Path
    token: str

    @property
    def folder(self) -> Path:
        return self._sibling("")

    @property
    def aside(self) -> Path:
        return self._sibling(".aside")

    @property
    def lock(self) -> Path:
        return self._sibling(".lock")

    def _sibling(self, suffix: str) -> Path:
        name = self.destination.name
        return self.destination.with_name(f".{name}.groundling-{self.token}{suffix}")

    def swap(self) -> None:
        """Exchange `folder` and `destination`. If that takes steps, `clear` can undo the first."""
        if not disk.exchange(self.folder, self.destination):
            self.destination.rename(self.aside)
            self.folder.rename(self.destination)
            self.aside.rename(self.folder)
        disk.flush(self.destination.parent)

    def clear(self) -> None:
        """Put back what an unfinished `swap` moved aside, and only then delete the rest."""
        if self.aside.exists() and self.folder.exists():
            if self.destination.exists():
                self.destination.rmdir()
            self.aside.rename(self.destination)
        disk.remove(self.aside)
        disk.remove(self.folder)


@contextmanager
def open_stage(destination: Path, *, exclusive: bool) -> Iterator[Stage]:
    """A new stage, cleared afterwards. `exclusive` refuses while another run writes there."""
    from filelock import FileLock

    stage = Stage(destination, secrets.token_hex(4))
    lock = FileLock(stage.lock)
    try:
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            _lock(stage, lock, exclusive)
            stage.folder.mkdir()
        except OSError as error:
            raise GroundlingError(
                f"cannot write {destination}: {error.strerror}; choose another path"
            ) from error
        yield stage
    except Exception as error:
        if isinstance(error, DiskFull) or not _is_disk_full(error):
            raise
        raise DiskFull(
            f"cannot write {destination}: the disk is full (no space is left, or a quota is used "
            "up). Any earlier output is still whole; free some space, or choose another path"
        ) from error
    finally:
        _finish(stage, lock)


def clear_dead_stages(parent: Path) -> list[Stage]:
    """Clear the stages in `parent` whose runs have died, and return those whose runs live."""
    try:
        names = os.listdir(parent)  # noqa: PTH208
    except OSError:
        return []
    live = []
    for match in filter(None, map(_LOCK_NAME.fullmatch, names)):
        from filelock import FileLock, Timeout

        stage = Stage(parent / match[1], match[2])
        with suppress(*_NO_LOCK, ValueError):
            try:
                (lock := FileLock(stage.lock)).acquire(timeout=0)
                _finish(stage, lock)
            except Timeout:
                live.append(stage)
    return live


def _lock(stage: Stage, lock: "BaseFileLock", exclusive: bool) -> None:
    for _ in range(_TRIES_TO_BE_ALONE):
        try:
            lock.acquire()
        except _NO_LOCK:
            return
        live = clear_dead_stages(stage.destination.parent) if exclusive else []
        if all(other == stage or other.destination != stage.destination for other in live):
            return
        # Two runs that start together see each other, so both step back for a random time.
        lock.release()
        time.sleep(secrets.randbelow(40) / 1000)
    raise GroundlingError(
        f"another run is writing {stage.destination}; wait until it ends, or choose another path"
    )


def _is_disk_full(error: BaseException) -> bool:
    """Goes by the wording, since libraries such as safetensors raise errors of their own."""
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)) or (
        isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    )


def _finish(stage: Stage, lock: "BaseFileLock") -> None:
    try:
        with suppress(OSError):
            stage.clear()
    finally:
        lock.release()
        # The lock's file is how a later run finds whatever could not be cleared.
        with suppress(OSError):
            if stage.folder.exists() or stage.aside.exists():
                stage.lock.touch()
            else:
                stage.lock.unlink(missing_ok=True)
