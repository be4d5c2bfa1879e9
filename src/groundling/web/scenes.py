"""The scenes that a server holds, each encoded once for each set of boxes."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cachetools import LRUCache
from PIL import Image

from groundling.data.schema import Box, Example, Scene
from groundling.errors import GroundlingError
from groundling.grounder import PreparedScene
from groundling.render.scene_art import SceneArt
from groundling.web.bodies import QuestionBody, SceneBody
from groundling.web.memory import in_turn
from groundling.web.uploads import uploaded_scene

CACHE_BYTES = 512 * 2**20
_BOX_SETS_PER_SCENE = 8
_FEATURE_BYTES_PER_SCENE = 2**20
# Allows for those features, and for the preview of one picture.
_BYTES_PER_SCENE = 4 * 2**20
_PREVIEW_BYTES_PER_CANDIDATE = 5 * 256**2


class UnknownScene(GroundlingError):
    """The id was never given out, or its scene has left the cache."""


class HeldScene:
    def __init__(self, key: str, scene: Scene, prepare: Callable[[Scene], PreparedScene]) -> None:
        self.key = key
        self.scene = scene
        self._prepare = prepare
        self._prepared: LRUCache[object, PreparedScene] = LRUCache(
            _FEATURE_BYTES_PER_SCENE, _room_taken
        )
        self._art: SceneArt | None = None
        self._lock = threading.Lock()

    def prepared(
        self,
        boxes: Sequence[Box] | None = None,
        parents: Sequence[int | None] | None = None,
        names: Sequence[str] | None = None,
        scores: Sequence[float] | None = None,
    ) -> PreparedScene:
        """The scene with `boxes`, or else with its own, or else with those that can be found.

        Other boxes than its own have no parents, names or scores but those given.
        """
        scene = self.scene
        if boxes is not None:
            scene = replace(scene, boxes=boxes, names=None, parents=None, scores=None)
        if scene.boxes == self.scene.boxes:
            scene = self.scene
        given: dict[str, Any] = {"parents": parents, "names": names, "scores": scores}
        if changes := {field: values for field, values in given.items() if values is not None}:
            scene = replace(scene, **changes)
        regions = scene.boxes, scene.parents, scene.names, scene.scores
        with self._lock:
            if regions not in self._prepared:
                self._prepared[regions] = in_turn(lambda: self._prepare(scene))
            return self._prepared[regions]

    def art(self, regions: Scene) -> SceneArt:
        with self._lock:
            self._art = self._art or in_turn(lambda: SceneArt(self.scene))
            return self._art.with_regions(regions)


def _room_taken(prepared: PreparedScene) -> int:
    """Large features leave room for fewer sets of boxes, but always for the latest."""
    size = sum(array.nbytes for array in prepared.arrays.values())
    least = _FEATURE_BYTES_PER_SCENE // _BOX_SETS_PER_SCENE
    return min(max(size, least), _FEATURE_BYTES_PER_SCENE)


@dataclass(frozen=True)
class _Entry:
    held: HeldScene
    size: int


class SceneStore:
    """The data's scenes go by their numbers, and uploaded ones by a hash of their content."""

    def __init__(
        self,
        examples: Iterable[Example],
        prepare: Callable[[Scene], PreparedScene],
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        by_scene: dict[Scene, list[Example]] = {}
        for example in examples:
            by_scene.setdefault(example.scene, []).append(example)
        self.examples = {str(number): rows for number, rows in enumerate(by_scene.values())}
        self._prepare = prepare
        self._cache: LRUCache[str, _Entry] = LRUCache(cache_bytes, lambda entry: entry.size)
        self._lock = threading.Lock()

    def get(self, key: str) -> HeldScene:
        if (held := self._cached(key)) is not None:
            return held
        if key not in self.examples:
            raise UnknownScene("the server holds no scene with that id; send the scene again")
        return self._keep(key, self.examples[key][0].scene, 0)

    def add(self, body: SceneBody) -> HeldScene:
        content = json.dumps(
            [
                body.image,
                body.images,
                body.objects,
                body.boxes,
                body.parents,
                body.names,
                body.scores,
            ]
        ).encode()
        key = hashlib.sha256(content).hexdigest()[:32]
        if (held := self._cached(key)) is not None:
            return held
        scene = in_turn(lambda: uploaded_scene(body))
        pictures = [p for p in (scene.image, *(scene.images or ())) if isinstance(p, Image.Image)]
        size = sum(4 * picture.width * picture.height for picture in pictures)
        # A Python number takes several times the room of its JSON.
        return self._keep(key, scene, size if pictures else 16 * len(content))

    def asked_about(self, body: QuestionBody) -> HeldScene:
        sent = any(part is not None for part in (body.image, body.images, body.objects))
        if sent == (body.scene is not None):
            raise GroundlingError("give exactly one of `scene`, `image`, `images` and `objects`")
        return self.add(body) if body.scene is None else self.get(body.scene)

    def _cached(self, key: str) -> HeldScene | None:
        with self._lock:
            entry = self._cache.get(key)
        return None if entry is None else entry.held

    def _keep(self, key: str, scene: Scene, size: int) -> HeldScene:
        size += _PREVIEW_BYTES_PER_CANDIDATE * len(scene.images or ())
        size = min(size + _BYTES_PER_SCENE, int(self._cache.maxsize))
        with self._lock:
            entry = _Entry(HeldScene(key, scene, self._prepare), size)
            return self._cache.setdefault(key, entry).held
