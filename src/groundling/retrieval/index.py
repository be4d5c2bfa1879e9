"""A dataset's event values under one model, kept in the cache so that each is computed once.

A model has one index for each dataset. It is used only if it matches the rows, the pictures and
any feature file. Otherwise it is made again, reusing the scenes that recent indexes already hold.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from groundling.data.reading import examples_from_rows, numbered_rows, rows_file
from groundling.data.rows import SCENE_FIELDS, canonical_row, scene_from_row
from groundling.data.schema import Example, Scene
from groundling.encoders.hub import HubModel
from groundling.encoders.regions.cache import cache_folder
from groundling.encoders.regions.given import FileEncoder, file_in_use
from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.files.reading import located
from groundling.inference.predictor import Events
from groundling.progress import progress_bars
from groundling.retrieval.fingerprints import are_unchanged, file_digest, fingerprint
from groundling.retrieval.index_file import Contents, IndexFile
from groundling.retrieval.scoring import REGIONS_AT_ONCE, Naming, Regions, Scorer
from groundling.runtime.inputs import PreparedScene

logger = logging.getLogger(__name__)

_VERSION = 4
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
    """How many scenes this run had to encode."""
    has_names: bool = False

    @cached_property
    def regions(self) -> Regions:
        if not self.has_names:
            return self.file.regions
        names, index = self.file.contents.names, np.array(self.file.contents.name_index, np.int64)
        naming = Naming(list(names), index, lambda scene: self.entry(scene).scene)
        return replace(self.file.regions, naming=naming)

    def entry(self, scene: int) -> Entry:
        record = self.file.record(scene)
        return Entry(record["row"], record["id"], scene_from_row(record["scene"], self.folder))


def open_index(
    scorer: Scorer, data: Path, detector: str | None = None, text: str | None = None
) -> Index:
    """For the ready model, a detector that takes any class looks for the nouns of `text`."""
    rows, has_names = rows_file(data), scorer.card.reads_names
    classes = scorer.predictor.classes_for(text, detector)
    boxes_from = None if detector is None else [HubModel(detector).fingerprint, classes]
    feature_files = _feature_files(scorer)
    identity = _digest([_VERSION, scorer.identity, boxes_from, feature_files])
    path = cache_folder() / "search" / identity / f"{_digest(str(rows.absolute()))}.safetensors"
    kept = IndexFile.read(path)
    if kept and kept.contents.identity == identity and _is_current(kept.contents, rows):
        return Index(kept, rows.parent, 0, has_names)
    earlier = [kept, *map(IndexFile.read, _recent_indexes(path))]
    sources = [one for one in earlier if one and one.contents.identity == identity]
    contents = Contents(identity, file_digest(rows))
    earlier_contents = [one.contents for one in sources]
    scenes = _distinct_scenes(rows, feature_files, contents, earlier_contents, has_names)
    events, encoded = _encode(scenes, contents, scorer, detector, classes, sources)
    made = IndexFile(contents, events)
    del kept, earlier, sources  # Windows replaces no file that is mapped.
    # A file that changed meanwhile could be filed under the digest that it had before.
    if _is_current(contents, rows):
        _keep(made, path)
    return Index(made, rows.parent, encoded, has_names)


def index_in_memory(
    scorer: Scorer, examples: Iterable[Example], detector: str | None, text: str
) -> Index:
    """For scenes of one picture each that come from no dataset. It is not kept."""

    def listed(row: int, example: Example) -> tuple[str, Example, dict[str, Any]]:
        fields = {name: getattr(example.scene, name) for name in SCENE_FIELDS}
        fields["image"] = os.fspath(fields["image"])
        return str(row), example, {"row": row, "id": example.id, "scene": fields}

    contents, classes = Contents("", ""), scorer.predictor.classes_for(text, detector)
    scenes = (listed(*one) for one in enumerate(examples, start=1))
    events, encoded = _encode(scenes, contents, scorer, detector, classes, [])
    return Index(IndexFile(contents, events), Path(), encoded, scorer.card.reads_names)


def _feature_files(scorer: Scorer) -> list[str]:
    """The files that the encoder reads besides the pictures. It reports a missing one itself."""
    encoder = scorer.network.encoder
    if not isinstance(encoder, FileEncoder):
        return []
    path = file_in_use(encoder.path).absolute()
    paths = [path, path.with_suffix(".txt")] if path.suffix.lower() == ".npy" else [path]
    return [str(one) for one in paths if one.is_file()]


def _is_current(contents: Contents, rows: Path) -> bool:
    with suppress(OSError):
        same_rows = file_digest(rows) == contents.rows_digest
        return same_rows and are_unchanged(contents.files, rows.parent)
    return False


def _encode(
    scenes: Iterator[tuple[str, Example, dict[str, Any]]],
    contents: Contents,
    scorer: Scorer,
    detector: str | None,
    classes: Sequence[str] | None,
    sources: Sequence[IndexFile],
) -> tuple[Events, int]:
    """Add the scenes to `contents`. Returns their events, and how many scenes no source held."""
    values = bytearray()  # It grows in place, where joining arrays would need twice the memory.
    waiting: list[PreparedScene] = []
    room, encoded = REGIONS_AT_ONCE, 0
    with progress_bars() as bars:
        for digest, example, record in bars.track(scenes, description="Indexing scenes"):
            source = next((one for one in sources if digest in one.scene_of_digest), None)
            if source is None:
                with located(example.source):
                    prepared = scorer.predictor.detected(example.scene, detector, classes)
                waiting.append(prepared)
                count = prepared.region_count
                regions = {name: getattr(prepared.scene, name) for name in SCENE_FIELDS}
                room, encoded = room - count, encoded + 1
            if waiting and (source is not None or room <= 0):
                values += scorer.predictor.events(waiting).tobytes()
                waiting, room = [], REGIONS_AT_ONCE
            if source is not None:
                scene = source.scene_of_digest[digest]
                events = source.regions.of_scenes(scene, scene + 1).events
                values += events.tobytes()
                count, regions = len(events), source.record(scene)["scene"]
            if example.scene.region_count is None:
                record["scene"] |= {name: regions[name] for name in ("boxes", "names", "scores")}
            else:
                record["scene"]["boxes"] = regions["boxes"]
            if scorer.card.reads_names:
                contents.add_names(regions["names"] or [""] * count)
            contents.add_scene(digest, count, record, example.scene.parents)
    values += scorer.predictor.events(waiting).tobytes()
    return np.frombuffer(values, np.float32).reshape(-1, *scorer.event_shape), encoded


def _distinct_scenes(
    rows: Path,
    feature_files: Sequence[str],
    contents: Contents,
    earlier: Sequence[Contents],
    has_names: bool,
) -> Iterator[tuple[str, Example, dict[str, Any]]]:
    """Each scene's digest, first example and record. Adds the files read to `contents`."""

    def with_digests(names: Sequence[str]) -> list[tuple[str, str]]:
        for name in names:
            if name not in contents.files:
                known = (one.files for one in earlier)
                contents.files[name] = fingerprint(name, rows.parent, known)
        return [(name, contents.files[name][1]) for name in names]

    # A feature file knows a picture by its path, so a copy in another folder is another scene.
    features = [with_digests(feature_files), str(rows.absolute().parent)] if feature_files else None
    as_written, to_check = tee(numbered_rows(rows))
    examples = examples_from_rows(to_check, rows, remember_scenes=False)
    seen: set[str] = set()
    previous = None
    for example, (number, written) in zip(examples, as_written, strict=True):
        if example.scene is previous:
            continue
        previous, row = example.scene, canonical_row(written)
        scene, pictures = example.scene, with_digests(_picture_names(row))
        regions: list[object] = [
            scene.boxes,
            scene.objects,
            *([scene.parents] if scene.parents else []),
        ]
        regions += [scene.names, scene.scores] if has_names else []
        digest = _digest([features, pictures, scene.images is None, *regions])
        if digest not in seen:
            seen.add(digest)
            fields = {name: row.get(name) for name in SCENE_FIELDS} | {"names": scene.names}
            yield digest, example, {"row": number, "id": example.id, "scene": fields}


def _picture_names(row: Mapping[str, Any]) -> list[str]:
    return [row["image"]] if row.get("image") is not None else list(row.get("images") or ())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _recent_indexes(path: Path) -> list[Path]:
    with suppress(OSError):
        others = set(path.parent.glob("*.safetensors")) - {path}
        return sorted(others, key=os.path.getmtime)[-_MOST_INDEXES_REUSED:]
    return []


def _keep(index: IndexFile, path: Path) -> None:
    try:
        with staged_file(path, force=True) as staged:
            index.write(staged)
    except (OSError, SafetensorError, GroundlingError) as error:
        cause = getattr(error.__cause__ or error, "strerror", error)
        logger.warning(
            f"cannot keep the index in {path.parent} ({cause}), so every search will encode the "
            "scenes again; set GROUNDLING_CACHE to a writable folder"
        )
