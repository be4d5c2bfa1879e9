"""Where things lie in a labelling tool's export."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from groundling.data.schema import split_name
from groundling.errors import GroundlingError

DRAWINGS_MARK = ".groundling-drawings"
"""The file that marks a folder written by `--draw`."""
_ANNOTATION_FOLDER = re.compile(r"annotations?|annots?|labels?|xmls?|jsons?", re.IGNORECASE)
_GENERIC_FOLDER = re.compile(
    r"(jpeg|png)?images?|imgs?|photos?|pics?|pictures?|frames?|data|dataset|obj|default|\.\.",
    re.IGNORECASE,
)
_SPLIT_WORD = re.compile(
    r"(obj_)?(train|training|val|valid|validation|test|testing)\d*(?(1)_data)", re.IGNORECASE
)


@dataclass(frozen=True)
class Export:
    source: Path
    """The file or folder that the user named."""
    root: Path
    """The folder that holds both annotations and pictures."""

    @classmethod
    def at(cls, source: Path) -> "Export":
        if not source.exists():
            raise GroundlingError(f"{source} does not exist")
        source = Path(os.path.abspath(source))  # noqa: PTH100, since links must stay as named
        folder = source if source.is_dir() else source.parent
        # Pictures lie beside an annotations folder, which may have one folder for each split.
        if _ANNOTATION_FOLDER.fullmatch(folder.name):
            return cls(source, folder.parent)
        if _ANNOTATION_FOLDER.fullmatch(folder.parent.name) and split_in([folder.name]):
            return cls(source, folder.parent.parent)
        return cls(source, folder)

    def files(self, suffix: str) -> list[Path]:
        """The source if it is a file, or else the files under it that end in `suffix`."""
        return list(files_under(self.source, [suffix])) if self.source.is_dir() else [self.source]

    def split_of(self, path: Path) -> str | None:
        """The split that the folders from the root down to `path` name."""
        if not path.parent.is_relative_to(self.root):
            return split_in([path.parent.name])
        return split_in([self.root.name, *path.parent.relative_to(self.root).parts])

    def folders_to(self, path: Path) -> tuple[str, ...]:
        """The names of the folders between the root and a file under it."""
        return path.parent.relative_to(self.root).parts

    def folders_up_from(self, folder: Path) -> list[Path]:
        """`folder` and those above it, as far as the root."""
        return [one for one in (folder, *folder.parents) if one.is_relative_to(self.root)]

    def mirrored(self, path: Path) -> str:
        """The folder of the picture that a file describes: `images/a/` for `labels/a/b.txt`.

        Empty unless the file is in a folder of annotations.
        """
        folders = self.folders_to(path)
        if not any(map(_ANNOTATION_FOLDER.fullmatch, folders)):
            return ""
        folders = tuple("images" if name.lower() == "labels" else name for name in folders)
        return "".join(f"{name}/" for name in folders if not _ANNOTATION_FOLDER.fullmatch(name))

    def nothing_found(self, what: str) -> GroundlingError:
        return GroundlingError(
            f"found no {what} in {self.source}; name the export's folder or zip, "
            "and check its format against `groundling import --help`"
        )


def files_under(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """In a fixed order, through links, and without hidden files, archive leftovers or drawings."""
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen or (seen and DRAWINGS_MARK in files):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        for name in sorted(files):
            if not name.startswith(".") and name[name.rfind(".") :].lower() in suffixes:
                yield Path(parent, name)


def split_in(words: Iterable[str]) -> str | None:
    """The last split named among these words, as in `valid`, `train2017`, `obj_test_data`."""
    matches = [match for word in words if (match := _SPLIT_WORD.fullmatch(word))]
    return split_name(matches[-1][2]) if matches else None


def is_generic_folder(name: str) -> bool:
    """Whether a folder's name, such as `images` or `train`, says nothing of which pictures."""
    return bool(
        _GENERIC_FOLDER.fullmatch(name) or _ANNOTATION_FOLDER.fullmatch(name) or split_in([name])
    )


def entries_of(folder: Path) -> tuple[Path, ...]:
    """What a folder holds, in order and without hidden files. Nothing if it cannot be listed."""
    try:
        return tuple(sorted(path for path in folder.iterdir() if not path.name.startswith(".")))
    except OSError:
        return ()
