"""A dataset's event values under one model, kept in the cache so that each is computed once.

A model has one index for each dataset. It is used only if it matches the data's content, and is
otherwise made again from the scenes that the model's recent indexes already hold.
"""

import hashlib
import json
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import IO, Any

from groundling.data.reading import examples_from_rows, numbered_rows, rows_file
from groundling.data.rows import SCENE_FIELDS, canonical_row, scene_from_row
from groundling.data.schema import Example, Scene
from groundling.encoders.hub import Checkpoint
from groundling.encoders.regions.cache import cache_folder
from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.files.reading import located
from groundling.progress import progress_bars
from groundling.retrieval.fingerprints import file_digest, fingerprint, is_current
from groundling.retrieval.index_file import Contents, IndexFile, IndexWriter
from groundling.retrieval.scoring import REGIONS_AT_ONCE, Regions, Scorer
from groundling.runtime.inputs import PreparedScene

logger = logging.getLogger(__name__)

_VERSION = 1
"""Raise it when the file's layout changes, or what an encoder makes of a scene."""
_MOST_INDEXES_REUSED = 4


@dataclass(frozen=True)
class Entry:
    """A scene, with the number and the `id` of the first row that is about it."""

    row: int
    id: str | int | None
    scene: Scene


@dataclass(frozen=True)
class Index:
    file: IndexFile
    folder: Path
    scenes_encoded: int
    """By this run."""

    @property
    def regions(self) -> Regions:
        return self.file.regions

    def entry(self, scene: int) -> Entry:
        record = self.file.record(scene)
        return Entry(record["row"], record["id"], scene_from_row(record["scene"], self.folder))


def open_index(scorer: Scorer, data: Path, detector: str | None = None) -> Index:
    rows = rows_file(data)
    boxes_from = None if detector is None else Checkpoint(detector).fingerprint
    identity = _digest([_VERSION, scorer.identity, boxes_from])
    path = cache_folder() / "search" / identity / f"{_digest(str(rows.absolute()))}.index"
    kept = IndexFile.read(path)
    if kept and kept.contents.identity == identity and is_current(kept.contents, rows):
        return Index(kept, rows.parent, 0)
    earlier = [kept, *map(IndexFile.read, _recent_beside(path))]
    contents = Contents(identity, scorer.event_shape, file_digest(rows))
    with _scratch(path.parent) as file, _scratch(path.parent) as records:
        writer = IndexWriter(contents, file, records)
        sources = [one for one in earlier if one and one.contents.identity == identity]
        encoded = _fill(writer, rows, scorer, detector, sources)
        made = writer.finish()
    del kept, earlier, sources  # Windows replaces no file that is mapped.
    # A picture that changed meanwhile could be filed under the digest that it had before.
    if is_current(contents, rows):
        _keep(made, path)
    return Index(made, rows.parent, encoded)


def _fill(
    writer: IndexWriter,
    rows: Path,
    scorer: Scorer,
    detector: str | None,
    sources: Sequence[IndexFile],
) -> int:
    """Write each distinct scene, and return how many of them had to be encoded."""
    waiting: list[PreparedScene] = []
    room, encoded = REGIONS_AT_ONCE, 0
    scenes = _distinct_scenes(rows, writer.contents, [source.contents for source in sources])
    with progress_bars() as bars:
        for digest, example, record in bars.track(scenes, description="Indexing scenes"):
            source = next((one for one in sources if digest in one.scene_of_digest), None)
            if source is None:
                with located(example.source):
                    prepared = scorer.grounder.prepare(example.scene, detector=detector)
                waiting.append(prepared)
                count, boxes = prepared.region_count, prepared.scene.boxes
                room, encoded = room - count, encoded + 1
            if waiting and (source is not None or room <= 0):
                writer.add_events(scorer.encode(waiting))
                waiting, room = [], REGIONS_AT_ONCE
            if source is not None:
                scene = source.scene_of_digest[digest]
                events = source.regions.of_scenes(scene, scene + 1).events
                writer.add_events(events)
                count, boxes = len(events), source.record(scene)["scene"]["boxes"]
            record["scene"]["boxes"] = boxes
            writer.add_scene(digest, count, record)
    writer.add_events(scorer.encode(waiting))
    return encoded


def _distinct_scenes(
    rows: Path, contents: Contents, earlier: Sequence[Contents]
) -> Iterator[tuple[str, Example, dict[str, Any]]]:
    """Each scene's digest, first example and record. Notes the pictures in `contents`."""
    as_written, to_check = tee(numbered_rows(rows))
    examples = examples_from_rows(to_check, rows, remember_scenes=False)
    seen: set[str] = set()
    previous = None
    for example, (number, written) in zip(examples, as_written, strict=True):
        if example.scene is previous:
            continue
        previous, row = example.scene, canonical_row(written)
        for name in (names := _picture_names(row)):
            if name not in contents.pictures:
                contents.pictures[name] = fingerprint(name, rows.parent, earlier)
        pictures = [(name, contents.pictures[name][1]) for name in names]
        scene = example.scene
        digest = _digest([pictures, scene.images is None, scene.boxes, scene.objects])
        if digest not in seen:
            seen.add(digest)
            fields = {name: row.get(name) for name in SCENE_FIELDS}
            yield digest, example, {"row": number, "id": example.id, "scene": fields}


def _picture_names(row: Mapping[str, Any]) -> list[str]:
    return [row["image"]] if row.get("image") is not None else list(row.get("images") or ())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _recent_beside(path: Path) -> list[Path]:
    with suppress(OSError):
        others = set(path.parent.glob("*.index")) - {path}
        return sorted(others, key=os.path.getmtime)[-_MOST_INDEXES_REUSED:]
    return []


def _scratch(folder: Path) -> IO[bytes]:
    """A file without a name, of which even a killed run leaves nothing."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=folder)
    return tempfile.TemporaryFile()


def _keep(index: IndexFile, path: Path) -> None:
    try:
        with staged_file(path, force=True) as staged:
            staged.write_bytes(index.bytes)
    except (OSError, GroundlingError) as error:
        cause = getattr(error.__cause__ or error, "strerror", error)
        logger.warning(
            f"cannot keep the index in {path.parent} ({cause}), so every search will encode the "
            "scenes again; set GROUNDLING_CACHE to a writable folder"
        )
