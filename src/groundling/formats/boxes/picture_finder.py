"""Which picture each listing of an export describes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from groundling.files.paths import fold, is_file, locate, path_parts
from groundling.files.reading import located
from groundling.formats.boxes.annotations import Listing
from groundling.formats.boxes.export_folder import Export, files_under
from groundling.formats.boxes.picture_index import (
    ANY_SUFFIX,
    IMAGE_SUFFIXES,
    PictureIndex,
    only,
    shared_tail,
)


class PictureFinder:
    def __init__(self, export: Export, images: Path | None) -> None:
        self.export = export
        self.images = None if images is None else images.absolute()

    def find_all(self, listings: Sequence[Listing]) -> list[Path | None]:
        """Each listing's picture. One that another listing names more exactly is not borrowed."""
        found = []
        best: dict[object, int] = {}
        for listing in listings:
            with located(listing.file):
                path, name = self._find(listing)
            scores: dict[object, int] = {}
            if path is not None:
                *folders, last = map(fold, path_parts(name))
                is_exact = last in (fold(path.name), fold(path.stem) + ANY_SUFFIX)
                scores[path] = is_exact + 2 * (name in listing.image_names[: listing.sure_names])
                scores[path, listing.file] = shared_tail(folders, path)
            best |= {key: max(score, best.get(key, 0)) for key, score in scores.items()}
            found.append((path, scores))
        return [
            path if all(score == best[key] for key, score in scores.items()) else None
            for path, scores in found
        ]

    @cached_property
    def _index(self) -> PictureIndex:
        root = self.images or self.export.root
        return PictureIndex(files_under(root, IMAGE_SUFFIXES), root)

    def _find(self, listing: Listing) -> tuple[Path | None, str]:
        for name in listing.image_names:
            path = locate(name, self.images or listing.file.parent)
            if path.suffix.lower() in IMAGE_SUFFIXES and is_file(path):
                return path.parent.resolve() / path.name if ".." in path.parts else path, name
            if found := only(self._nearest(self._index.candidates(name), listing), name):
                return found, name
        return None, ""

    def _nearest(self, paths: list[Path], listing: Listing) -> list[Path]:
        """Splits often reuse file names, so a picture in another split's folder is no match."""
        splits = {listing.split, self.export.split_of(listing.file)} - {None}
        if splits:
            paths = [path for path in paths if self.export.split_of(path) in {*splits, None}]
        folders = set(listing.file.parent.parts)
        shared = {path: len(folders.intersection(path.parent.parts)) for path in paths}
        most = max(shared.values(), default=0)
        return [path for path in paths if shared[path] == most]
