"""Outputs that are written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from groundling.errors import GroundlingError

HTML_OPENING = b"<!doctype html"


@contextmanager
def staged_folder(
    destination: Path, *, marker: str, force: bool = False, keep_others: bool = True
) -> Iterator[Path]:
    """Yield an empty folder that becomes `destination` if the block succeeds.

    Entering checks the destination, so enter before the work starts. `force` replaces only a
    folder that holds the file `marker`: a mistyped path must not cost anyone their photographs.
    With `keep_others`, whatever else is in it and has no namesake in the new folder stays.
    The folder is a sibling of `destination`, so relative paths written into it stay right.
    """
    destination = destination.resolve()
    if destination.exists() and not _is_empty_folder(destination):
        if not force:
            raise GroundlingError(f"{destination} already exists; pass --force to replace it")
        if not (destination / marker).is_file():
            raise GroundlingError(
                f"{destination} exists and has no {marker}, so it is not an earlier output "
                "and will not be replaced; choose another path"
            )
    if os.path.ismount(destination):
        raise GroundlingError(
            f"{destination} is a mount point, which cannot be replaced; give a folder inside it"
        )
    stage = _sibling_folder(destination)
    try:
        yield stage
        _swap_in(stage, destination, keep_others)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def staged_file(destination: Path, *, force: bool = False, opening: bytes = b"") -> Iterator[Path]:
    """Yield a path to write, which becomes `destination` if the block succeeds.

    `force` replaces only a file that is empty or starts with `opening`, so never the input.
    """
    destination = destination.resolve()
    if destination.is_dir():
        raise GroundlingError(f"{destination} is a folder; give a file name")
    if destination.exists():
        if not destination.is_file() or not _opens_with(destination, opening):
            raise GroundlingError(
                f"{destination} exists and is not an earlier output, so it will not be replaced; "
                "choose another path"
            )
        if not force:
            raise GroundlingError(f"{destination} already exists; pass --force to replace it")
    stage = _sibling_folder(destination)
    try:
        yield stage / destination.name
        (stage / destination.name).replace(destination)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _opens_with(path: Path, opening: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)).lower() in (opening, b"")


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _sibling_folder(destination: Path) -> Path:
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    except OSError as error:
        raise GroundlingError(
            f"cannot write {destination}: {error.strerror}; choose another path"
        ) from error
    # mkdtemp makes the folder private, but an output should get the user's usual permissions.
    umask = os.umask(0)
    os.umask(umask)
    stage.chmod(0o777 & ~umask)
    return stage


def _swap_in(stage: Path, destination: Path, keep_others: bool) -> None:
    if not destination.exists():
        stage.rename(destination)
        return
    earlier = stage.with_name(stage.name + ".earlier")
    # Renaming the current folder would leave the user's shell in one that is then deleted.
    move = _move_contents if destination.samefile(os.curdir) else os.rename
    move(destination, earlier)
    try:
        move(stage, destination)
    except BaseException:
        move(earlier, destination)
        raise
    for entry in list(earlier.iterdir()) if keep_others else ():
        if not (destination / entry.name).exists():
            entry.rename(destination / entry.name)
    shutil.rmtree(earlier)


def _move_contents(source: Path, target: Path) -> None:
    """Move every entry or, on failure, none."""
    target.mkdir(exist_ok=True)
    moved = []
    try:
        for entry in list(source.iterdir()):
            moved.append(entry.rename(target / entry.name))
    except BaseException:
        for entry in moved:
            entry.rename(source / entry.name)
        raise
