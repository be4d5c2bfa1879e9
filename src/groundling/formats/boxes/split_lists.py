"""The lists of pictures that Darknet, Ultralytics, CVAT and VOC write for each split."""

import re
from collections.abc import Iterable
from pathlib import Path

from groundling.files.paths import fold, path_parts
from groundling.files.reading import read_lines
from groundling.formats.boxes.annotations import Tally
from groundling.formats.boxes.export_folder import is_generic_folder, split_in
from groundling.formats.boxes.picture_index import stem_of

IN_TWO_LISTS = "pictures in the lists of two splits, so neither list is used"


class SplitLists:
    def __init__(self, lists: Iterable[tuple[Path, str]], *, has_marks: bool = False) -> None:
        """`has_marks`: a list named for a class, as in VOC, has -1, 0 or 1 after each name."""
        self._entries: dict[str, list[tuple[list[str], str]]] = {}
        for path, split in lists:
            for line in read_lines(path):
                if has_marks and "_" in path.stem:
                    line = re.sub(r"\s+-?[01]\s*$", "", line)
                *folders, name = [*map(fold, path_parts(line.strip().strip('"')))] or [""]
                for key in {name, stem_of(name)}:
                    self._entries.setdefault(key, []).append((folders, split))

    def split_of(self, annotation: Path, tally: Tally) -> str | None:
        """The split of the entries that fit an annotation file's name and folders best."""
        own = [*map(fold, annotation.parent.parts)]
        splits_by_fit: dict[tuple[int, int], set[str]] = {}
        for folders, split in self._entries.get(fold(annotation.stem), ()):
            telling = [f for f in folders if split_in([f]) or not is_generic_folder(f)]
            # Only the nearest folder counts against an entry, as the rest may be a dead path.
            if not telling or telling[-1] in own or not self._is_rival(telling[-1], own):
                shared = sum(folder in own for folder in telling)
                splits_by_fit.setdefault((shared, shared - len(telling)), set()).add(split)
        splits = splits_by_fit[max(splits_by_fit)] if splits_by_fit else set()
        if len(splits) > 1:
            tally.add(IN_TWO_LISTS, annotation)
        return next(iter(splits)) if len(splits) == 1 else None

    @staticmethod
    def _is_rival(listed: str, own: list[str]) -> bool:
        """Whether an entry lies in one split's folder and the annotation in another's."""
        return len({split_in([listed]), split_in(own[-2:])} - {None}) > 1


def split_of_list(path: Path) -> str | None:
    """The split in a list's name, such as `val.txt`, `autosplit_val.txt` or `cat_val.txt`."""
    return split_in([path.stem.rpartition("_")[2]]) if path.suffix.lower() == ".txt" else None
