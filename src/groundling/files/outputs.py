"""Outputs that are written whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from groundling.errors import GroundlingError
from groundling.files import disk
from groundling.files.reading import read_json
from groundling.files.stages import Stage, clear_dead_stages, open_stage

HTML_OPENING = b"<!doctype html"
# Other programs use these file names too.
_KEYS_OF_OURS = {"dataset.json": {"format_version"}, "model.json": {"format_version", "config"}}


@contextmanager
def staged_folder(
    destination: Path, *, marker: str, force: bool = False, keep_others: bool = True
) -> Iterator[Path]:
    """Yield an empty folder that becomes `destination` if the block succeeds.

    Entering checks the destination, so enter before the work starts. `force` replaces only a
    folder that holds our file `marker`: a mistyped path must not cost anyone their photographs.
    With `keep_others`, whatever else is in it and has no namesake in the new folder stays.
    The folder is a sibling of `destination`, so relative paths written into it stay right.
    """
    destination = destination.resolve()
    clear_dead_stages(destination.parent)
    if destination.exists() and not _is_empty_folder(destination):
        if not force:
            raise GroundlingError(f"{destination} already exists; pass --force to replace it")
        _check_is_earlier_output(destination, marker)
    if os.path.ismount(destination):
        raise GroundlingError(
            f"{destination} is a mount point, which cannot be replaced; give a folder inside it"
        )
    if sys.platform == "win32" and _holds_current_folder(destination):
        raise GroundlingError(
            f"Windows cannot replace {destination} while it is the current folder; "
            "run the command from outside it"
        )
    with open_stage(destination, exclusive=True) as stage:
        _check_not_written_since(destination / marker, force)
        yield stage.folder
        _check_not_written_since(destination / marker, force)
        _swap_in(stage, keep_others)


@contextmanager
def staged_file(destination: Path, *, force: bool = False, opening: bytes = b"") -> Iterator[Path]:
    """Yield a path to write, which becomes `destination` if the block succeeds.

    `force` replaces only a file that is empty or starts with `opening`, so never the input.
    """
    destination = destination.resolve()
    clear_dead_stages(destination.parent)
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
    # With `force`, runs may share a file, such as a cache: each replaces it whole.
    with open_stage(destination, exclusive=not force) as stage:
        yield (staged := stage.folder / destination.name)
        _check_not_written_since(destination, force)
        disk.flush(staged)
        staged.replace(destination)
        disk.flush(destination.parent)


def recover(path: Path) -> None:
    """Put back an absent output, if a run died after moving it aside. Call this before reading.

    It can happen only on a file system that cannot exchange two folders in one step.
    """
    if not os.path.lexists(path):
        clear_dead_stages(path.resolve().parent)


def _check_is_earlier_output(folder: Path, marker: str) -> None:
    if not (folder / marker).is_file():
        cause = f"{folder} exists and has no {marker}"
    elif marker in _KEYS_OF_OURS and not _has_keys(folder / marker, _KEYS_OF_OURS[marker]):
        cause = f"{folder / marker} is damaged or another program's, without our `format_version`"
    else:
        return
    raise GroundlingError(
        f"{cause}, so the folder is not an earlier output and will not be replaced; "
        "choose another path"
    )


def _has_keys(path: Path, keys: set[str]) -> bool:
    try:
        content = read_json(path)
    except GroundlingError:
        return False
    return isinstance(content, dict) and keys <= content.keys()


def _check_not_written_since(path: Path, force: bool) -> None:
    if not force and path.exists():
        raise GroundlingError(f"another program has just written {path}; choose another path")


def _opens_with(path: Path, opening: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)).lower() in (opening, b"")


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _holds_current_folder(folder: Path) -> bool:
    try:
        return Path.cwd().is_relative_to(folder)
    except FileNotFoundError:
        return False


def _swap_in(stage: Stage, keep_others: bool) -> None:
    """Put the staged folder at its destination, never changing the earlier one in place."""
    destination = stage.destination
    if not destination.exists():
        disk.flush_tree(stage.folder)
        stage.folder.rename(destination)
        disk.flush(destination.parent)
        return
    names = _names(destination) if keep_others else set()
    others = {name for name in names if not os.path.lexists(stage.folder / name)}
    for name in others:
        disk.duplicate(destination / name, stage.folder / name)
    disk.flush_tree(stage.folder)
    is_in_use = _holds_current_folder(destination)
    stage.swap()
    if is_in_use:
        # The user's shell would be left in a deleted folder, so that one is refilled and put back.
        for name in _names(stage.folder) - others:
            disk.remove(stage.folder / name)
        for name in _names(destination) - others:
            disk.duplicate(destination / name, stage.folder / name)
        disk.flush_tree(stage.folder)
        stage.swap()


def _names(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()}
