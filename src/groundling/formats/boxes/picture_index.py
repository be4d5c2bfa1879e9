"""Finding a picture from the name that some tool or person gave it."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from groundling.errors import GroundlingError
from groundling.files.paths import fold, is_absolute, path_parts
from groundling.formats.boxes.export_folder import is_generic_folder, split_in

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .bmp .gif .webp .tif .tiff .ppm .pgm .jp2 .avif .heic .heif".split()  # noqa: SIM905
)
ANY_SUFFIX = ".*"
_ROBOFLOW_RENAMING = re.compile(r"_(jpe?g|png|bmp|webp|tiff?|heic)\.rf\.[0-9a-z]+$")
_COUNTER_OR_DATE = r"000\d{5}|(19|20)\d\d[01]\d[0-3]\d|[0-3]\d[0-3]\d(19|20)\d\d"
_UPLOAD_PREFIX = re.compile(rf"^(?!{_COUNTER_OR_DATE})[0-9a-f]{{8}}(-|__)")
# Converters draw the annotations into pictures that have the originals' names.
_DRAWINGS = re.compile(r"(annotations|segmentation\w+)visualization|segmentation(class|object)\w*")
_PERHAPS_DRAWINGS = re.compile(r"masks?|vis|viz|visuali[sz]\w+|previews?|overlays?|thumb\w*")


class PictureIndex:
    """Matches on the file name, then without its extension, then without a tool's renaming."""

    def __init__(self, paths: Iterable[Path], root: Path | None = None) -> None:
        """`root` is the folder that written paths are relative to, if that is known."""
        self._root = root
        self._by_key: dict[tuple[str, str], list[Path]] = {}
        self._folder_names: set[str] = set()
        for path in dict.fromkeys(paths):
            self._folder_names.add(fold(path.parent.name))
            name = fold(path.name)
            original = _UPLOAD_PREFIX.sub("", _ROBOFLOW_RENAMING.sub("", stem_of(name)))
            for key in (("name", name), ("stem", stem_of(name)), ("original", original)):
                self._by_key.setdefault(key, []).append(path)

    def candidates(self, written: str) -> list[Path]:
        """The pictures that fit `written` best, counting its folders from the end."""
        *folders, name = [fold(part) for part in path_parts(written)] or [""]
        stem = stem_of(name)
        keys = [("name", name), ("stem", name), ("stem", stem), ("original", stem)]
        is_upload = bool(_UPLOAD_PREFIX.match(stem))
        if is_upload:
            *_, uploaded = path_parts(unquote(_UPLOAD_PREFIX.sub("", stem))) or [""]
            keys.append(("stem", fold(uploaded)))
        is_relative = self._root is not None and not is_absolute(written) and not is_upload
        for key in keys:
            paths = self._by_key.get(key, [])
            # With a folder `a` in sight, a/1.jpg is absent rather than b/1.jpg.
            if folders and folders[-1] in self._folder_names:
                paths = [path for path in paths if fold(path.parent.name) == folders[-1]]
            paths = [path for path in paths if self._may_be_in(folders, path, is_relative)]
            if paths:
                ranks = [
                    (
                        shared_tail(folders, path),
                        not _PERHAPS_DRAWINGS.fullmatch(fold(path.parent.name)),
                    )
                    for path in paths
                ]
                best = max(ranks)
                return [path for path, rank in zip(paths, ranks, strict=True) if rank == best]
        return []

    def find(self, written: str) -> Path | None:
        return only(self.candidates(written), written)

    def _may_be_in(self, folders: Sequence[str], path: Path, is_relative: bool) -> bool:
        """False if `path` lies in a folder that takes the place of a written one."""
        actual = [*map(fold, path.parent.relative_to(self._root or path.anchor).parts)]
        if any(_DRAWINGS.fullmatch(folder) for folder in set(actual) - set(folders)):
            return False
        telling = [[f for f in one if not is_generic_folder(f)] for one in (folders, actual)]
        for written, found in zip(*map(reversed, telling), strict=False):
            if written != found:
                # A path from another computer may differ in any way, but cam2 is never cam1.
                return not is_relative and re.sub(r"\d+", "0", written) != re.sub(
                    r"\d+", "0", found
                )
        splits = {split_in(folders), split_in(actual)} - {None}
        return not is_relative or len(splits) < 2


def only(paths: list[Path], written: str) -> Path | None:
    if len(paths) > 1:
        raise GroundlingError(
            f"the image {written!r} could be {paths[0]} or {paths[1]}; "
            "write its folder and extension too, or move one away"
        )
    return paths[0] if paths else None


def stem_of(name: str) -> str:
    """A file name without a picture's extension. Any other ending is part of the name."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES or dot + suffix == ANY_SUFFIX else name


def shared_tail(folders: Sequence[str], path: Path) -> int:
    """How many of the folded `folders`, counted from the end, lead to `path`."""
    pairs = zip(reversed(folders), map(fold, reversed(path.parent.parts)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
