"""An index as one safetensors file: the event values, and a JSON table of their scenes."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from groundling.inference.predictor import Events
from groundling.retrieval.fingerprints import Fingerprint
from groundling.retrieval.scoring import Regions
from groundling.runtime.holders import Parents, flat_parents
from groundling.runtime.sources import NO_NAME


@dataclass
class Contents:
    """What an index was made from, and its scenes in order."""

    identity: str
    rows_digest: str
    files: dict[str, Fingerprint] = field(default_factory=dict)
    """Pictures by their names in the rows, and feature files by their full paths."""
    scene_digests: list[str] = field(default_factory=list)
    region_counts: list[int] = field(default_factory=list)
    records: list[str] = field(default_factory=list)
    """JSON, parsed only for the few scenes that a search shows."""
    parents: list[Parents] = field(default_factory=list)
    names: dict[str, int] = field(default_factory=lambda: {"": NO_NAME})
    name_index: list[int] = field(default_factory=list)
    """For each region, if the model reads names."""

    def add_scene(
        self, digest: str, region_count: int, record: dict[str, Any], parents: Parents
    ) -> None:
        self.scene_digests.append(digest)
        self.region_counts.append(region_count)
        self.records.append(json.dumps(record))
        self.parents.append(parents)

    def add_names(self, names: Sequence[str]) -> None:
        self.name_index += [self.names.setdefault(name, len(self.names)) for name in names]


class IndexFile:
    """Once read, it stays valid if another run replaces or deletes the file."""

    def __init__(self, contents: Contents, events: Events) -> None:
        self.contents = contents
        counts = contents.region_counts
        parents = flat_parents(contents.parents, counts)
        self.regions = Regions(events, np.array(counts, np.int64), parents)

    @classmethod
    def read(cls, path: Path) -> "IndexFile | None":
        """None if the file is absent or damaged."""
        try:
            # As PyTorch tensors the values are mapped into memory; as arrays they would be copied.
            with safe_open(path, "pt") as file:
                events, table = (file.get_tensor(name).numpy() for name in ("events", "contents"))
                if file.metadata() != _checksum(events, table):
                    return None
            return cls(Contents(**json.loads(table.tobytes())), events)
        except (OSError, SafetensorError, RuntimeError):
            return None

    def write(self, path: Path) -> None:
        events = self.regions.events
        table = np.frombuffer(json.dumps(vars(self.contents)).encode(), np.uint8)
        path.touch()
        usual_mode = path.stat().st_mode
        save_file({"events": events, "contents": table}, path, _checksum(events, table))
        path.chmod(usual_mode)  # Safetensors makes a private file, and a cache may be shared.

    def record(self, scene: int) -> dict[str, Any]:
        return dict(json.loads(self.contents.records[scene]))

    @cached_property
    def scene_of_digest(self) -> dict[str, int]:
        return {digest: scene for scene, digest in enumerate(self.contents.scene_digests)}


def _checksum(events: Any, table: Any) -> dict[str, str]:
    """Safetensors checks a file's layout, but not its values."""
    return {"crc32": str(zlib.crc32(events, zlib.crc32(table)))}
