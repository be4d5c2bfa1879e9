"""Finding a picture from the name that some tool or person gave it."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from groundling.errors import GroundlingError
from groundling.files.paths import fold, path_parts

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .bmp .gif .webp .tif .tiff .ppm .pgm .jp2 .avif".split()  # noqa: SIM905
)
_ROBOFLOW_RENAMING = re.compile(r"_(jpe?g|png|bmp|webp|tiff?)\.rf\.[0-9a-f]+$")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class PictureIndex:
    """Matches on the file name, then without its extension, then without a tool's renaming."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_key: dict[tuple[int, str], list[Path]] = {}
        self._folder_names: set[str] = set()
        for path in dict.fromkeys(paths):
            self._folder_names.add(fold(path.parent.name))
            stem = _stem(fold(path.name))
            original = _UPLOAD_PREFIX.sub("", _ROBOFLOW_RENAMING.sub("", stem))
            for key in enumerate((fold(path.name), stem, original)):
                self._by_key.setdefault(key, []).append(path)

    def candidates(self, written: str) -> list[Path]:
        """The pictures that fit `written` best, counting its folders from the end."""
        *folders, name = [fold(part) for part in path_parts(written)] or [""]
        for key in enumerate((name, _stem(name), _stem(name))):
            paths = self._by_key.get(key, [])
            # With a folder `a` in sight, a/1.jpg is absent rather than b/1.jpg.
            if folders and folders[-1] in self._folder_names:
                paths = [path for path in paths if fold(path.parent.name) == folders[-1]]
            if paths:
                depths = [_shared_tail(folders, path) for path in paths]
                deepest = max(depths)
                return [path for path, depth in zip(paths, depths, strict=True) if depth == deepest]
        return []

    def find(self, written: str) -> Path | None:
        return only(self.candidates(written), written)


def only(paths: list[Path], written: str) -> Path | None:
    if len(paths) > 1:
        raise GroundlingError(
            f"the image {written!r} could be {paths[0]} or {paths[1]}; "
            "write its folder and extension too, or move one away"
        )
    return paths[0] if paths else None


def _stem(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in IMAGE_SUFFIXES else name


def _shared_tail(folders: list[str], path: Path) -> int:
    actual = [fold(part) for part in reversed(path.parent.parts)]
    pairs = zip(reversed(folders), actual, strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
