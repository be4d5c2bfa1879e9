"""One text on many scenes, from event values that were computed before."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Literal, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groundling.data.schema import Example, Scene
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.inference.answer import Answer
from groundling.models.building import build_network
from groundling.models.card import UNCALIBRATED, ModelCard
from groundling.models.registry import BUILT_IN
from groundling.runtime.inputs import PreparedScene, check_size, words_of
from groundling.runtime.interface import ModelInput, ScoresWords
from groundling.runtime.network import Network

Floats = NDArray[np.float32]
Scores = NDArray[np.float64]
Source = Literal["word", "text"]
"""A word's own one-place classifier, or the whole model reading a text in each scene."""

REGIONS_AT_ONCE = 512
_WORD_SCORES_AT_ONCE = 1_000_000
_LEAST_SCORES = 1_000


class Trained(Protocol):
    """A `Grounder`, which lies in a higher layer."""

    _network: Network
    _vocabulary: Vocabulary

    @property
    def info(self) -> ModelCard: ...

    def prepare(self, scene: Scene, *, detector: str | None = None) -> PreparedScene: ...

    def predict(self, data: Iterable[Example]) -> Iterator[Answer]: ...


@dataclass(frozen=True)
class Regions:
    """The regions of many scenes, scene after scene."""

    events: Floats  # [region, 1 + cell, event_feature]
    counts: NDArray[np.int64]  # [scene]

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Each scene's first region, and then the end."""
        return np.concatenate([[0], np.cumsum(self.counts)])

    def of_scenes(self, start: int, stop: int) -> "Regions":
        stop = min(stop, len(self.counts))
        return Regions(self.events[self.starts[start] : self.starts[stop]], self.counts[start:stop])


@dataclass(frozen=True)
class Query:
    words: list[str]
    vectors: Tensor  # [word, word_feature]
    unknown_words: list[str]
    source: Source


@dataclass(frozen=True)
class Scored:
    regions: Scores
    scenes: Scores | None
    """The probability that the text is true of each scene, if the model can say."""


class Scorer:
    def __init__(self, grounder: Trained) -> None:
        self.grounder = grounder
        self.card = grounder.info
        self.network = grounder._network
        self.device = self.network.device
        encoder = self.network.encoder
        self.event_shape = (1 + encoder.cell_count, sum(facet.size for facet in encoder.facets))

    @cached_property
    def identity(self) -> str:
        """Equal identities give a scene equal event values."""
        description = f"{version('groundling')} {self.card.encoder.model_dump_json()}"
        digest = hashlib.sha256(f"{description} {self.event_shape}".encode())
        for weights in self.network.encoder.state_dict().values():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    @torch.no_grad()
    def encode(self, scenes: Sequence[PreparedScene]) -> Floats:
        """[region, 1 + cell, event_feature]"""
        arrays = [scene.arrays for scene in scenes if scene.region_count]
        if not arrays:
            return np.empty((0, *self.event_shape), np.float32)
        regions = {
            name: torch.from_numpy(np.concatenate([one[name] for one in arrays])).to(self.device)
            for name in arrays[0]
        }
        events: Tensor = self.network.encoder(regions)
        return events.float().cpu().numpy().reshape(-1, *self.event_shape)

    def regions(self, scenes: Iterable[Scene]) -> Regions:
        """Encode scenes without an index."""
        events, counts = [], []
        waiting: list[PreparedScene] = []
        room = REGIONS_AT_ONCE
        for scene in map(self.grounder.prepare, scenes):
            waiting.append(scene)
            counts.append(scene.region_count)
            if (room := room - scene.region_count) <= 0:
                events.append(self.encode(waiting))
                waiting, room = [], REGIONS_AT_ONCE
        return Regions(np.concatenate([*events, self.encode(waiting)]), np.array(counts, np.int64))

    @torch.no_grad()
    def query(self, text: str) -> Query:
        words, vocabulary, model = words_of(text), self.grounder._vocabulary, self.network.model
        rows = [torch.tensor([vocabulary.rows(word)], device=self.device) for word in words]
        vectors = torch.cat([self.network.embedding(one) for one in rows])
        any_event = vectors.new_zeros(1, self.event_shape[1])
        stands_alone = (
            len(words) == 1
            and isinstance(model, ScoresWords)
            and model.word_scores(vectors[0], any_event) is not None
        )
        return Query(words, vectors, vocabulary.unknown(words), "word" if stands_alone else "text")

    def can_score(self, query: Query) -> bool:
        return query.source == "word" or not self.network.model.needs

    def check(self, query: Query) -> None:
        if not self.can_score(query):
            raise GroundlingError(
                f"this model needs each sentence's `annotations.{self.network.model.needs[0]}`, "
                f"so it cannot read {' '.join(query.words)!r:.60} alone; use another model, or "
                "one word that describes a single thing"
            )

    @torch.no_grad()
    def score(self, query: Query, regions: Regions) -> Scored:
        if query.source == "word":
            return Scored(self._word_scores(query, regions), None)
        fits, truths = np.empty(len(regions.events)), np.empty(len(regions.counts))
        # A forced choice calibrates only the comparison within a scene.
        calibration = self.card.calibration if self.card.has_verdicts else UNCALIBRATED
        for count, scenes in self._batches(query, regions):
            places = regions.starts[scenes, None] + np.arange(count)  # [scene, region]
            output = self.network.run(self._input(query, regions.events[places]))
            for scores, where, logits in (
                (fits, places, output.candidate_logits[:, :count]),
                (truths, scenes, output.sentence_logits),
            ):
                scores[where] = calibration.of_truth(logits.cpu().double()).sigmoid().numpy()
        return Scored(fits, truths if self.card.has_verdicts else None)

    @cached_property
    def _precise_model(self) -> nn.Module:
        """In 32 bits all of a word's best regions score exactly 1, and could not be ranked."""
        if self.card.model not in BUILT_IN:
            return self.network.model
        with torch.random.fork_rng(devices=[]):
            model = build_network(self.card).model
        model.load_state_dict(self.network.model.state_dict())
        return model.double().eval()

    def _word_scores(self, query: Query, regions: Regions) -> Scores:
        model, scores = self._precise_model, np.empty(len(regions.events))
        vector = query.vectors[0].to(next(model.parameters(), query.vectors))
        assert isinstance(model, ScoresWords)
        for start in range(0, len(scores), 8 * REGIONS_AT_ONCE):
            part = slice(start, start + 8 * REGIONS_AT_ONCE)
            found = model.word_scores(vector, torch.tensor(regions.events[part, 0]).to(vector))
            assert found is not None
            scores[part] = found.cpu().numpy()
        return scores

    def _batches(self, query: Query, regions: Regions) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Scenes with equally many regions, so that none is padded."""
        cost, length = self.network.cost, len(query.words)
        for count in np.unique(regions.counts).tolist():
            check_size(length, count, cost)
            scenes = np.flatnonzero(regions.counts == count)
            per_word = max(int(cost.scores_per_word(np.array(count))), count**2)
            size = max(_WORD_SCORES_AT_ONCE // max(per_word * max(length, 8), _LEAST_SCORES), 1)
            for start in range(0, len(scenes), size):
                yield count, scenes[start : start + size]

    def _input(self, query: Query, values: Floats) -> ModelInput:
        """The text about each of [scene, region, 1 + cell, event_feature]."""
        events = torch.from_numpy(np.asarray(values)).to(self.device)
        scene_count, count = events.shape[:2]
        if not count:  # As in every batch, an empty scene has one place of padding.
            events = events.new_zeros(scene_count, 1, *self.event_shape)
        words = torch.arange(len(query.words), device=self.device).repeat(scene_count, 1)
        return ModelInput(
            word_vectors=query.vectors,
            word_index=words,
            word_mask=torch.ones_like(words, dtype=torch.bool),
            events=events[:, :, 0].contiguous(),
            region_mask=torch.full(events.shape[:2], count > 0, device=self.device),
            scene_index=torch.arange(scene_count, device=self.device),
            cells=events[:, :, 1:] if self.event_shape[0] > 1 else None,
        )
