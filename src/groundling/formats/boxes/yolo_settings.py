"""The files beside YOLO labels that name the classes and the splits."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from groundling.data.schema import split_name, tidy_name
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.paths import fold, is_file, locate, path_parts
from groundling.files.reading import decode, read_bytes, read_lines, too_deep
from groundling.formats.boxes.annotations import Tally
from groundling.formats.boxes.export_folder import Export, entries_of, is_generic_folder

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
FROM_OUTSIDE = (
    "folders whose class names come from outside the export; check that the file is theirs"
)
_YAML_SUFFIXES = (".yaml", ".yml")
_FOLDERS_SEARCHED = 4


@dataclass(frozen=True)
class Settings:
    path: Path | None = None
    names: dict[int, str] | None = None
    has_keypoints: bool = False
    """Whether the values after a box are keypoints, which would otherwise pass for a polygon."""
    lists: tuple[tuple[Path, str], ...] = ()
    """Files that list pictures, each with its split."""
    folders: tuple[tuple[tuple[str, ...], str], ...] = ()
    """Paths of picture folders without `images` and the like, folded, each with its split."""

    def split_of(self, label_file: Path) -> str | None:
        own = tuple(f for f in map(fold, label_file.parent.parts) if f != "labels")
        splits = {split for tail, split in self.folders if own[-len(tail) :] == tail}
        return splits.pop() if len(splits) == 1 else None


def find_settings(folder: Path, export: Export, tally: Tally) -> Settings:
    """From the export's files in and above `folder`, or else from the nearest outside it."""
    inside = export.folders_up_from(folder)
    paths = [path for parent in inside for path in _name_files(parent)]
    above = [folder, *folder.parents][len(inside) : _FOLDERS_SEARCHED]
    for parent in takewhile(lambda one: not one.name.startswith("."), above):
        is_part_of_it = parent == export.root.parent and is_generic_folder(export.root.name)
        if not paths and (paths := list(_name_files(parent))) and not is_part_of_it:
            tally.add(FROM_OUTSIDE, paths[0])
    if not paths:
        return Settings()
    # Files with the usual names must agree. Tools ship others, such as coco.names, beside them.
    chosen = [path for path in paths if _has_usual_name(path)] or paths
    settings = reduce(_merge, map(read_settings, chosen))
    for path in (path for path in paths if path not in chosen):
        try:
            settings = replace(_merge(settings, read_settings(path)), names=settings.names)
        except GroundlingError as error:
            tally.add(f"files of class names not used, since {chosen[0].name} is", error)
    return settings


def read_settings(path: Path) -> Settings:
    if path.suffix.lower() not in _YAML_SUFFIXES:
        lines = "".join(read_lines(path)).strip().split("\n")
        if not all(line.strip() for line in lines):
            raise GroundlingError(
                f"{path}: an empty line leaves class numbers in doubt; give one name on each line"
            )
        return Settings(path, dict(enumerate(lines)))
    document = _read_yaml(path)
    names = document.get("names") if isinstance(document, dict) else None
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        re.fullmatch(r"\d{1,9}", key) and isinstance(name, str) for key, name in names.items()
    ):
        raise GroundlingError(f"{path}: `names` must list the classes, or map numbers to them")
    count = document.get("nc")
    if isinstance(count, str) and re.fullmatch(r"\d{1,9}", count) and int(count) != len(names):
        raise GroundlingError(
            f"{path}: `nc` is {count}, but there are {len(names)} names; correct the stale one"
        )
    lists, folders = [], []
    for written, split in _split_paths(document):
        parts = [part for part in map(fold, path_parts(written)) if part not in ("..", "images")]
        if not written.lower().endswith(".txt"):
            folders.append((tuple(parts[-2:]), split))
        elif is_file(listed := locate("/" + written, path.parent)):  # Its start may be dead.
            lists.append((listed, split))
    numbered = {int(key): name for key, name in names.items()}
    folders = [(tail, split) for tail, split in folders if tail]
    return Settings(path, numbered, "kpt_shape" in document, tuple(lists), tuple(folders))


def _split_paths(document: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        with suppress(GroundlingError):
            split = split_name(key)
            for written in value if isinstance(value, list) else [value]:
                if isinstance(written, str):
                    yield written.strip(), split


def _name_files(folder: Path) -> Iterator[Path]:
    for path in entries_of(folder):
        if _has_usual_name(path) or path.suffix.lower() == ".names":
            yield from filter(Path.is_file, [path])
        elif path.suffix.lower() in _YAML_SUFFIXES:
            with suppress(GroundlingError):
                if any(line.startswith("names:") for line in read_lines(path)):
                    yield path


def _has_usual_name(path: Path) -> bool:
    return path.name.lower() in (*NAME_LISTS, "data.yaml", "dataset.yaml")


def _merge(first: Settings, second: Settings) -> Settings:
    ours, theirs = first.names or {}, second.names or {}
    for index in sorted(ours.keys() & theirs.keys()):
        if tidy_name(ours[index]) != tidy_name(theirs[index]):
            raise GroundlingError(
                f"class {index} is {ours[index]!r:.60} in {first.path}, but {theirs[index]!r:.60} "
                f"in {second.path}; give the right file as the source, or remove the other"
            )
    return replace(
        first,
        names=theirs | ours,
        has_keypoints=first.has_keypoints or second.has_keypoints,
        lists=first.lists or second.lists,
        folders=first.folders or second.folders,
    )


def _read_yaml(path: Path) -> Any:
    text, depth = decode(read_bytes(path, limits.MAX_SETTINGS_BYTES), path), 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.MAX_NESTING:
                raise too_deep()
        # BaseLoader leaves every value as text, so a class called `no` or `1.10` keeps its name.
        # An alias stays a reference, and is never expanded.
        return yaml.load(text, yaml.BaseLoader)
    except GroundlingError as error:
        raise GroundlingError(f"{path}: {error}") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = " ".join(str(error).split())
        raise GroundlingError(f"{path}: not valid YAML: {cause:.300}") from error
