"""Tries meanings for a user's words on their sentences."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.data.kinds import kind_of
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.models.building import vocabulary_of
from groundling.models.card import ModelCard
from groundling.models.english.glossary import Looks, Meaning
from groundling.models.english.grounding import NamedBoxes
from groundling.models.english.learned import StandIns
from groundling.models.english.looks import Description, LookJudge
from groundling.models.english.model import ReadyNes, kinds_of
from groundling.models.english.names import Names
from groundling.models.nes.logic.counting import counts
from groundling.runtime.batching import padded
from groundling.runtime.inputs import place_of, prepare, words_of
from groundling.runtime.network import Network
from groundling.runtime.sources import Sources

Meanings = Mapping[str, Meaning]

_KINDS = {"label": 0, "choice": 1, "set": 1, "answer": 2}
_SLIP = 0.02
"""The chance that a row is wrong whatever the word means."""


@dataclass(frozen=True, eq=False)
class Row:
    example: Example
    words: tuple[str, ...]
    vectors: Tensor
    scenes: NamedBoxes

    def unnamed_words(self, names: Names) -> list[str]:
        masks = [names.spelling_words(self.words, name) for name in self.scenes.names]
        return [w for i, w in enumerate(self.words) if not any(mask >> i & 1 for mask in masks)]


class Trials:
    """Pictures are looked at only for a learned look, or where `looking` asks for it."""

    def __init__(self, card: ModelCard, network: Network) -> None:
        assert isinstance(network.model, ReadyNes) and card.glossary is not None
        self._card, self._network, self._model = card, network, network.model
        self._vocabulary = vocabulary_of(card)
        self.names, self._judge = self._model.classifiers.names, _Remembering(card.glossary.looks)
        self._judge.encoder = self._model.classifiers.judge.encoder

    def rows(self, examples: Sequence[Example]) -> list[Row]:
        """Answers in words say nothing of which boxes a word fits, and are left out."""
        rows = []
        for index, example in enumerate(examples):
            with located(place_of(example, index)):
                if example.scene.region_count is None:
                    raise GroundlingError("the picture has no `boxes`; give them")
                words = tuple(words_of(example.text or "", self._vocabulary))
                prepared = prepare(example.scene, self._network.encoder, self._card.input_kind)
            sources = Sources.of([words], [prepared.scene])
            present = np.arange(sources.name_index.shape[1])[None] < prepared.region_count
            boxes = torch.zeros(*present.shape, 6)
            boxes[0, : prepared.region_count] = torch.from_numpy(prepared.arrays["values"])
            scenes = NamedBoxes(boxes, present, sources.name_index, sources.names, sources.scene_at)
            if not isinstance(example.answer, str):
                rows.append(Row(example, words, self.vectors(words), scenes))
        return rows

    @torch.no_grad()
    def vectors(self, words: Sequence[str]) -> Tensor:
        if not words:
            return torch.zeros(0, self._card.config.word_size)
        rows = padded([self._vocabulary.rows(word) for word in words])
        vectors: Tensor = self._network.embedding(torch.from_numpy(rows).long())
        return vectors

    def crops(self, row: Row) -> Tensor:
        regions = np.flatnonzero(row.scenes.present[0]).tolist()
        return self._judge.crops(row.example.scene, regions) if regions else torch.zeros(0)

    @torch.no_grad()
    def race(
        self,
        others: Meanings,
        word: str,
        meanings: Sequence[Meaning],
        rows: Sequence[Row],
        behind: float,
    ) -> tuple[float, Meaning]:
        """The likeliest meaning with its log-likelihood. One that falls `behind` is dropped."""
        models = [self._knowing({**others, word: meaning}) for meaning in meanings]
        scores = dict.fromkeys(range(len(meanings)), 0.0)
        for row in rows:
            # Nouns that differ only in classes that this scene lacks fare alike in it.
            known: dict[object, float] = {}
            for i in scores:
                match = partial(models[i].classifiers.names.match, (word,))
                own = tuple(map(match, row.scenes.names)) if meanings[i].names else i
                if own not in known:
                    known[own] = _score(models[i], row)
                scores[i] += known[own]
            least = max(scores.values()) - behind
            scores = {i: score for i, score in scores.items() if score > least}
        best = max(scores, key=scores.__getitem__)
        return scores[best], meanings[best]

    @torch.no_grad()
    def likelihood(self, learned: Meanings, rows: Sequence[Row]) -> float:
        model = self._knowing(learned)
        return sum(_score(model, row) for row in rows)

    def soft_likelihood(
        self, learned: Meanings, rows: Sequence[Row], word: str, probe: Tensor
    ) -> Tensor:
        """With a gradient for the word's `probe`."""
        model = self._knowing(learned, looking=True)
        model.classifiers.judge.probes[word] = probe
        chances = [chance * form for chance, form in (_chances(model, row) for row in rows)]
        return (torch.stack(chances) + 1e-4).log().sum()

    @torch.no_grad()
    def share_right(
        self, learned: Meanings, rows: Sequence[Row], *, looking: bool = False
    ) -> float:
        model = self._knowing(learned, looking=looking)
        return float(np.mean([float(_chances(model, row)[0]) > 0.5 for row in rows]))

    def _knowing(self, learned: Meanings, *, looking: bool = False) -> ReadyNes:
        """The model, sharing its weights, with these meanings."""
        model, classifiers = copy.copy(self._model), self._model.classifiers
        stand_ins = StandIns(learned, self._card.config.word_size)
        stand_ins.vectors = self.vectors(stand_ins.words)
        model._modules = model._modules | {"stand_ins": stand_ins}
        judge = self._judge.knowing(learned)
        if not (looking or judge.probes):
            judge = _Unseeing(classifiers.glossary.looks)
        model.classifiers = replace(classifiers, names=self.names.knowing(learned), judge=judge)
        return model


class _Remembering(LookJudge):
    def __init__(self, looks: Looks) -> None:
        super().__init__(looks)
        self._seen: dict[Scene, Tensor] = {}

    def crops(self, scene: Scene, regions: Sequence[int]) -> Tensor:
        if scene not in self._seen:
            self._seen[scene] = super().crops(scene, range(scene.region_count or 0))
        return self._seen[scene][list(regions)]


class _Unseeing(LookJudge):
    def logits(self, scene: Scene, regions: Sequence[int], description: Description) -> Tensor:
        return torch.full((len(regions),), -0.1)


def _score(model: ReadyNes, row: Row) -> float:
    chance, form = _chances(model, row)
    return float(np.log(_SLIP + float(chance) * form))


def _chances(model: ReadyNes, row: Row) -> tuple[Tensor, float]:
    """The probability of the row's answer, and of its being read as this kind of text."""
    example, text = row.example, model.text(row.words, row.vectors)
    [(reading, _)] = model.readings(text, row.scenes)
    _, execution = model.evaluate(reading, row.scenes)
    truth, fits = execution.truths[0], execution.referents[0]
    if example.label is not None:
        chance = truth if example.label else 1 - truth
    elif isinstance(example.answer, int):
        chance = functional.pad(counts(fits), (0, 1))[min(example.answer, len(fits) + 1)]
    elif isinstance(example.target, int):
        chance = fits[example.target] / fits.sum().clamp(min=1e-3)
    else:
        wanted = torch.zeros_like(fits, dtype=torch.bool)
        wanted[list(example.target or ())] = True
        chance = torch.where(wanted, fits, 1 - fits).prod()
    kind = kinds_of(reading)[_KINDS[kind_of(example)]]
    return chance, (0.5 + kind / 2) * (0.5 + reading.sureness / 2)
