"""Swapping, flushing, linking and removing files and folders."""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path
from typing import Any

_AT_CURRENT_FOLDER, _EXCHANGE = -100, 2
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV, errno.EPERM)
# Past this, one flush of the whole file system is quicker than one for each file.
_MOST_SEPARATE_FLUSHES = 200

_LIBC: Any = None if sys.platform == "win32" else ctypes.CDLL(None, use_errno=True)


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step. False, with nothing changed, where the system cannot."""
    one, other = os.fsencode(first), os.fsencode(second)
    if hasattr(_LIBC, "renameat2"):  # Linux
        failed = _LIBC.renameat2(_AT_CURRENT_FOLDER, one, _AT_CURRENT_FOLDER, other, _EXCHANGE)
    elif hasattr(_LIBC, "renamex_np"):  # macOS
        failed = _LIBC.renamex_np(one, other, _EXCHANGE)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code), str(second))
    return not failed


def flush(path: Path, *, whole_file_system: bool = False) -> None:
    """Put a file, or a folder's list of names, on the disk. A full disk may show only now."""
    try:
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    except PermissionError:  # Windows opens no folder.
        return
    try:
        if not whole_file_system:
            os.fsync(descriptor)
        elif _LIBC.syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def flush_tree(folder: Path) -> None:
    paths = [
        Path(parent, name) for parent, _, names in os.walk(folder) for name in (*names, os.curdir)
    ]
    if len(paths) > _MOST_SEPARATE_FLUSHES and hasattr(_LIBC, "syncfs"):
        flush(folder, whole_file_system=True)
        return
    for path in paths:
        if not path.is_symlink() and (path.is_file() or path.is_dir()):
            flush(path)


def duplicate(source: Path, target: Path) -> None:
    """Make a file, link or folder appear at `target` too, by hard links where there are any."""
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            duplicate(entry, target / entry.name)
        shutil.copymode(source, target)
    else:
        try:
            target.hardlink_to(source)
        except OSError as error:
            # The source is about to be deleted, which must not reach into a mounted disk.
            if error.errno == errno.EXDEV:
                raise
            shutil.copy2(source, target)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        try:
            shutil.rmtree(path)
        except PermissionError:  # A user's read-only folder, which `duplicate` has kept.
            for folder, _, _ in os.walk(path):
                Path(folder).chmod(0o700)
            shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
