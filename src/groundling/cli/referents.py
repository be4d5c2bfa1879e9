"""The boxes that an answer points to, and the files that `--coco` and `--draw` make of them."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from groundling.data.images import image_size
from groundling.data.schema import Box, ImageSource
from groundling.errors import GroundlingError
from groundling.files.archives import is_archive
from groundling.files.outputs import staged_file, staged_folder
from groundling.formats.boxes.export_folder import DRAWINGS_MARK
from groundling.formats.coco_output import COCO_OPENING, CocoOutput

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Referent:
    region: int
    box: Box
    name: str | None
    probability: float


def referents_of(answer: Mapping[str, Any]) -> list[Referent] | None:
    """None unless the answer points into boxes. A model of forced choices points to its best."""
    regions, chances = answer["referents"], answer["candidate_fits"]
    if regions is None and (chances := answer["candidate_probabilities"]) is not None:
        regions = [] if answer["referent"] is None else [answer["referent"]]
    boxes, names = answer.get("boxes"), answer.get("names")
    if regions is None or boxes is None:
        return None
    return [Referent(i, boxes[i], names[i] if names else None, chances[i]) for i in regions]


class ReferentFiles:
    """Get one from `referent_files`."""

    def __init__(self, source: Path, coco: Path | None, drawings: Path | None) -> None:
        self.coco, self._drawings = CocoOutput(), None
        self._root = source if source.is_dir() or is_archive(source) else source.parent
        # Paths in a COCO file start from its folder, or from the top of the archive.
        self._coco_root = coco and (source if is_archive(source) else coco.parent)
        if drawings is not None:
            from groundling.render.drawing import Drawings

            self._drawings = Drawings(drawings)

    def add(
        self, picture: ImageSource | None, path: str | None, text: str, answer: Mapping[str, Any]
    ) -> None:
        """`path` is the picture's as the user knows it."""
        if self._coco_root is None and self._drawings is None:
            return
        if picture is None or path is None:
            raise GroundlingError("--coco and --draw need scenes that have one `image`")
        referents = referents_of(answer) or []
        doubts = [doubt["message"] for doubt in answer["doubts"]]
        if self._drawings is not None:
            from groundling.render.drawing import with_boxes

            mark = " ?" * bool(doubts)
            labelled = [
                (one.box, f"{one.region} {one.name or ''}".strip() + mark) for one in referents
            ]
            self._drawings.save(with_boxes(picture, labelled), _relative(path, self._root))
        if self._coco_root is not None:
            self.coco.add_picture(name := _relative(path, self._coco_root), image_size(picture))
            for one in referents:
                extras = {"score": round(one.probability, 4), "text": text}
                extras |= {"doubts": doubts} if doubts else {}
                self.coco.add_box(name, one.box, one.name or text, extras)


@contextmanager
def referent_files(
    source: Path, coco: Path | None, draw: Path | None, *, force: bool
) -> Iterator[ReferentFiles]:
    """Entering checks both destinations, and they are written if the block succeeds."""
    if draw is not None and source.resolve().is_relative_to(draw.resolve()):
        raise GroundlingError(f"--draw {draw} holds the input, {source}; choose a new folder")
    with ExitStack() as outputs:
        folder = file = None
        if draw is not None:
            folder = outputs.enter_context(staged_folder(draw, marker=DRAWINGS_MARK, force=force))
            (folder / DRAWINGS_MARK).touch()
        if coco is not None:
            file = outputs.enter_context(staged_file(coco, force=force, opening=COCO_OPENING))
        yield (files := ReferentFiles(source, coco, folder))
        if file is not None:
            files.coco.write(file)
    for path in filter(None, (coco, draw)):
        logger.info(f"Wrote the referents to {path}")


def _relative(path: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return Path(path).absolute().as_posix()
