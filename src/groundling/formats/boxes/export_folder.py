"""Where things lie in a labelling tool's export."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from groundling.data.schema import split_name
from groundling.errors import GroundlingError
from groundling.files.paths import fold, path_parts
from groundling.files.reading import read_lines

_ANNOTATION_FOLDER = re.compile(r"annotations?|annots?|labels?|xmls?|jsons?", re.IGNORECASE)
_SPLIT_WORD = re.compile(r"(train|training|val|valid|validation|test|testing)\d*", re.IGNORECASE)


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

    def nothing_found(self, what: str) -> GroundlingError:
        return GroundlingError(
            f"found no {what} in {self.source}; name the export's folder, unzipped, "
            "and check its format against `groundling import --help`"
        )


def files_under(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """In a fixed order, through links, and without hidden files or archive leftovers."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        for name in sorted(files):
            if not name.startswith(".") and name[name.rfind(".") :].lower() in suffixes:
                yield Path(parent, name)


def split_in(words: Iterable[str]) -> str | None:
    """The last split named among folder names or words, as in `valid` or `train2017`."""
    matches = [match for word in words if (match := _SPLIT_WORD.fullmatch(word))]
    return split_name(matches[-1][1]) if matches else None


def listed_splits(folder: Path) -> dict[str, str]:
    """The split of each folded file stem that lists such as `train.txt` in `folder` name once."""
    splits: dict[str, set[str]] = {}
    for path in sorted(folder.glob("*.txt")):
        if split := split_in([path.stem]):
            for parts in filter(None, map(path_parts, read_lines(path))):
                for stem in {parts[-1], PurePosixPath(parts[-1]).stem}:
                    splits.setdefault(fold(stem), set()).add(split)
    return {stem: named.pop() for stem, named in splits.items() if len(named) == 1}
