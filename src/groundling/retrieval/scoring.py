"""One text on many scenes, from event values that were computed before."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import compress
from math import isqrt
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from groundling.data.schema import Scene
from groundling.errors import GroundlingError
from groundling.inference.predictor import Events, Predictor, Scores
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.holders import flat_parents
from groundling.runtime.inputs import PreparedScene, check_size
from groundling.runtime.sources import NO_NAME, ReadsNames, Sources

Source = Literal["word", "text"]
"""A word's own one-place classifier, or the whole model reading a text in each scene."""

REGIONS_AT_ONCE = 512
_WORD_SCORES_AT_ONCE = 1_000_000
_LEAST_SCORES, _LEAST_SCORES_OF_NAMES = 1_000, 32


class Trained(Protocol):
    """A `Grounder`, which lies in a higher layer."""

    _predictor: Predictor


@dataclass(frozen=True)
class Naming:
    """What a model that reads names needs besides the events."""

    names: Sequence[str]
    index: NDArray[np.int64]  # [region]
    scene_at: Callable[[int], Scene]


@dataclass(frozen=True)
class Regions:
    """The regions of many scenes, scene after scene."""

    events: Events  # [region, 1 + cell, event_feature]
    counts: NDArray[np.int64]  # [scene]
    parents: NDArray[np.int64] | None = None  # [region]: its holder within its scene, or -1
    naming: Naming | None = None

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Each scene's first region, and then the end."""
        return np.concatenate([[0], np.cumsum(self.counts)])

    def of_scenes(self, start: int, stop: int) -> "Regions":
        stop = min(stop, len(self.counts))
        own = slice(self.starts[start], self.starts[stop])
        parents = None if self.parents is None else self.parents[own]
        naming = whole = self.naming
        if whole is not None:
            naming = Naming(whole.names, whole.index[own], lambda i: whole.scene_at(start + i))
        return Regions(self.events[own], self.counts[start:stop], parents, naming)

    def only(self, kept: NDArray[np.bool_]) -> "Regions":
        """The same scenes with only some of their boxes."""
        whole, starts = self.naming, self.starts
        assert whole is not None

        def scene_at(number: int) -> Scene:
            scene, own = whole.scene_at(number), kept[starts[number] : starts[number + 1]]
            if scene.images is not None:
                return Scene(images=[*compress(scene.images, own)])
            return Scene(image=scene.image, boxes=[*compress(scene.boxes or (), own)])

        counts = np.diff(np.concatenate([[0], np.cumsum(kept)])[starts])
        naming = Naming(whole.names, whole.index[kept], scene_at)
        return Regions(self.events.compress(kept, axis=0), counts, None, naming)


@dataclass(frozen=True)
class Query:
    words: list[str]
    vectors: Tensor  # [word, word_feature]
    unknown_words: list[str]
    source: Source
    text: str


@dataclass(frozen=True)
class Scored:
    regions: Scores
    scenes: Scores | None
    """The probability that the text is true of each scene, if the model can say."""


class Scorer:
    """Cuts a collection of any size into batches for the predictor."""

    def __init__(self, grounder: Trained) -> None:
        self.predictor = grounder._predictor
        self.card, self.network = self.predictor.card, self.predictor.network
        self.event_shape = self.predictor.event_shape

    @cached_property
    def identity(self) -> str:
        """Equal identities give a scene equal event values."""
        description = f"{version('groundling')} {self.card.encoder.model_dump_json()}"
        digest = hashlib.sha256(f"{description} {self.event_shape}".encode())
        for weights in self.network.encoder.state_dict().values():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    def regions(self, scenes: Iterable[Scene]) -> Regions:
        """Encode scenes without an index."""
        events, counts, parents, read = [], [], [], []
        waiting: list[PreparedScene] = []
        room = REGIONS_AT_ONCE
        for scene in map(self.predictor.prepare, scenes):
            waiting.append(scene)
            counts.append(scene.region_count)
            parents.append(scene.scene.parents)
            read.append(scene.scene)
            if (room := room - scene.region_count) <= 0:
                events.append(self.predictor.events(waiting))
                waiting, room = [], REGIONS_AT_ONCE
        events.append(self.predictor.events(waiting))
        regions = Regions(
            np.concatenate(events), np.array(counts, np.int64), flat_parents(parents, counts)
        )
        if not self.card.reads_names:
            return regions
        numbers = {"": NO_NAME}
        names = (name for one in read for name in one.names or [""] * (one.region_count or 0))
        index = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
        return replace(regions, naming=Naming(list(numbers), index, read.__getitem__))

    def query(self, text: str) -> Query:
        predictor = self.predictor
        words = predictor.words(text)
        vectors, unknown = predictor.word_vectors(words), predictor.vocabulary.unknown(words)
        if self.card.reads_names:  # Whether a word is unknown to it depends on the scene.
            return Query(words, vectors, [], "text", text)
        nothing = predictor.events([])
        stands_alone = len(words) == 1 and predictor.word_scores(vectors[0], nothing) is not None
        return Query(words, vectors, unknown, "word" if stands_alone else "text", text)

    def can_score(self, query: Query) -> bool:
        return query.source == "word" or (self.card.has_referents and not self.network.model.needs)

    def check(self, query: Query) -> None:
        if query.source == "text" and not self.card.has_referents:
            raise GroundlingError(
                "this model was trained only on questions, so it cannot rank by "
                f"{' '.join(query.words)!r:.60}; train with labels or targets too"
            )
        if not self.can_score(query):
            raise GroundlingError(
                f"this model needs each sentence's `annotations.{self.network.model.needs[0]}`, "
                f"so it cannot read {' '.join(query.words)!r:.60} alone; use another model, or "
                "one word that describes a single thing"
            )

    def score(self, query: Query, regions: Regions) -> Scored:
        if query.source == "word":
            scores = self.predictor.word_scores(query.vectors[0], regions.events, precise=True)
            assert scores is not None
            return Scored(scores, None)
        model, naming = self.network.model, regions.naming
        if not isinstance(model, ReadsNames) or naming is None:
            return self._in_scenes(query, regions)
        kept = np.array(model.relevance(query.words, query.vectors, naming.names))[naming.index]
        scored, fits = self._in_scenes(query, regions.only(kept)), np.zeros(len(kept))
        fits[kept] = scored.regions
        return Scored(fits, scored.scenes)

    def _in_scenes(self, query: Query, regions: Regions) -> Scored:
        fits, truths = np.empty(len(regions.events)), np.empty(len(regions.counts))
        for count, every in self._batches(query, regions):
            scenes = every if count else every[:1]  # Empty scenes are all alike.
            places = regions.starts[scenes, None] + np.arange(count)  # [scene, region]
            events = np.asarray(regions.events[places])
            parents = None if regions.parents is None else regions.parents[places]
            sources = _sources(query, regions.naming, scenes, places) if regions.naming else None
            own = self.predictor.fits(query.vectors, events, parents, sources)
            fits[places], truths[every] = own
        return Scored(fits, truths if self.card.has_verdicts else None)

    def explanation(self, query: Query, regions: Regions, scene: Scene) -> Explanation | None:
        """Of one scene, from its `regions` alone: no picture is read."""
        grid = isqrt(self.network.encoder.cell_count)
        asked = Asked(query.text, query.words, query.unknown_words, scene, grid=grid)
        events = np.array(regions.events[None])
        parents = None if regions.parents is None else regions.parents[None]
        return self.predictor.explanation(query.vectors, events, parents, asked)

    def _batches(self, query: Query, regions: Regions) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Scenes with equally many regions, so that none is padded."""
        cost, length = self.network.cost, len(query.words)
        least = _LEAST_SCORES_OF_NAMES if self.card.reads_names else _LEAST_SCORES
        for count in np.flatnonzero(np.bincount(regions.counts)).tolist():
            check_size(length, count, cost)
            scenes = np.flatnonzero(regions.counts == count)
            per_word = max(int(cost.scores_per_word(np.array(count))), count**2)
            size = max(_WORD_SCORES_AT_ONCE // max(per_word * max(length, 8), least), 1)
            for start in range(0, len(scenes), size):
                yield count, scenes[start : start + size]


def _sources(
    query: Query, naming: Naming, scenes: NDArray[np.int64], places: NDArray[np.int64]
) -> Sources:
    """As in every batch, an empty scene has one place of padding."""
    index = naming.index[places] if places.size else np.full((len(scenes), 1), NO_NAME)
    return Sources(
        [tuple(query.words)],
        np.zeros(len(scenes), np.int64),
        naming.names,
        index,
        lambda scene: naming.scene_at(int(scenes[scene])),
    )
