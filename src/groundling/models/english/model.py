"""The model: a reader picks one reading, and names, geometry and looks evaluate it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from groundling.models.english import geometry as measured
from groundling.models.english.execution import BoxExecution, BoxTrace
from groundling.models.english.geometry import Geometry
from groundling.models.english.glossary import Glossary
from groundling.models.english.grounding import Classifiers, Grounding, NamedBoxes
from groundling.models.english.learned import StandIns, Text
from groundling.models.english.looks import LookJudge
from groundling.models.english.names import Match, Names, spelling_of
from groundling.models.english.reader import Reader
from groundling.models.english.reading import Reading, read
from groundling.models.english.remarks import COUNTED_KINDS, Remarker
from groundling.models.english.respelling import Respellings
from groundling.models.nes.logic.counting import counts
from groundling.models.nes.logic.explaining import explain
from groundling.runtime.batching import Indices
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.interface import ExplainingModel, ModelInput, ModelOutput
from groundling.runtime.probabilities import RULED_OUT
from groundling.runtime.sources import Remarks

_SUREST = 1e-6
_WORDS_IN_A_MASK = 62
_MOST_READINGS = 32
_READINGS_REMEMBERED = 4096


@dataclass(frozen=True)
class Evaluated:
    """One reading, in the scenes of some of a batch's rows."""

    rows: Indices
    reading: Reading
    scenes: NamedBoxes
    grounding: Grounding
    execution: BoxExecution


class ReadyNes(ExplainingModel):
    def __init__(self, word_size: int, glossary: Glossary, words: Sequence[str]) -> None:
        super().__init__()
        self.reader = Reader(word_size, glossary.options)
        self.geometry = Geometry(glossary.options)
        self._dictionary = frozenset(words)
        self._readings: dict[object, Reading] = {}
        self._taught = Respellings(glossary, self._dictionary)
        self.stand_ins = StandIns(glossary.learned, word_size)
        names = Names(glossary.nouns, self._dictionary).knowing(glossary.learned)
        judge = LookJudge(glossary.looks).knowing(glossary.learned)
        self.classifiers = Classifiers(glossary, names, self.geometry, judge)

    def send_heavy_part_to(self, device: torch.device) -> None:
        self.classifiers.judge.encoder.device = device

    def forward(self, batch: ModelInput) -> ModelOutput:
        return self._output(batch, list(self._evaluated(batch)))

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        [only] = self._evaluated(batch)
        # A pair that could not matter was never measured, and its relation would take the blame.
        shown = self._executed(only.reading, only.scenes, only.grounding, every_pair=True)
        return self._output(batch, [only]), partial(_explain, replace(only, execution=shown))

    def nouns(self, words: Sequence[str], vectors: Tensor) -> list[str]:
        spans = self._read(self.text(words, vectors), 0).spans
        nouns = (spelling_of(span.text) for span in spans if span.role == "noun")
        return [self.classifiers.names.usual(noun) for noun in nouns]

    def relevance(self, words: Sequence[str], vectors: Tensor, names: Sequence[str]) -> list[bool]:
        matcher, text = self.classifiers.names, self.text(words, vectors)
        start = text.words[:_WORDS_IN_A_MASK]
        naming = [matcher.naming_words(start, name) for name in names]
        masks = {0}
        for bits in set(naming):
            masks |= {mask | bits for mask in masks}
            if len(masks) > _MOST_READINGS:
                return [True] * len(names)
        readings = [self._read(text, mask) for mask in masks]
        if not all(reading.has_only_named_things for reading in readings):
            return [True] * len(names)
        nouns = {spelling_of(s.text) for one in readings for s in one.spans if s.role == "noun"}
        return [
            bool(bits) or any(matcher.match(noun, name) > Match.AKIN for noun in nouns)
            for name, bits in zip(names, naming, strict=True)
        ]

    def text(self, words: Sequence[str], vectors: Tensor) -> Text:
        return self.stand_ins.text(words, vectors, self.classifiers.names)

    def readings(self, text: Text, scenes: NamedBoxes) -> Iterator[tuple[Reading, Indices]]:
        """Each reading with its scenes. Scenes differ in which of the words name their boxes."""
        naming = partial(self.classifiers.names.naming_words, text.words[:_WORDS_IN_A_MASK])
        masks = np.bitwise_or.reduce(scenes.by_name(naming), axis=1)
        for mask in np.unique(masks).tolist():
            yield self._read(text, mask), np.flatnonzero(masks == mask)

    def _read(self, text: Text, mask: int) -> Reading:
        """`mask` has a bit for each word that names a box."""
        key = text.words, text.said, mask
        if (reading := self._readings.get(key)) is None:
            if len(self._readings) >= _READINGS_REMEMBERED:
                self._readings.clear()
            reading = self._readings[key] = self._read_anew(text, mask)
        return reading

    def _read_anew(self, text: Text, mask: int) -> Reading:
        words = text.words
        named = [bool(mask >> place & 1) for place in range(len(words))]
        # A name that is no word must not be read as a slip for one.
        kept = [not own or word in self._dictionary for word, own in zip(words, named, strict=True)]
        text = replace(text, vectors=text.vectors * text.vectors.new_tensor(kept)[:, None])
        return read(self.reader, self.classifiers.glossary.options, text, named)

    def evaluate(self, reading: Reading, scenes: NamedBoxes) -> tuple[Grounding, BoxExecution]:
        grounding = Grounding(reading, scenes, self.classifiers)
        return grounding, self._executed(reading, scenes, grounding)

    def _executed(
        self,
        reading: Reading,
        scenes: NamedBoxes,
        grounding: Grounding,
        *,
        every_pair: bool = False,
    ) -> BoxExecution:
        present, glossary = torch.from_numpy(scenes.present), self.classifiers.glossary
        return BoxExecution(
            reading,
            grounding.logits,
            scenes.boxes,
            present,
            self.geometry,
            glossary,
            every_pair=every_pair,
        )

    def _evaluated(self, batch: ModelInput) -> Iterator[Evaluated]:
        sources = batch.sources
        assert sources is not None
        present, scene_index = batch.region_mask.cpu().numpy(), batch.scene_index.cpu().numpy()
        every = NamedBoxes(
            batch.events, present, sources.name_index, sources.names, sources.scene_at
        )
        for number, words in enumerate(sources.sentences):
            rows = np.flatnonzero(sources.sentence_index == number)
            scenes = every.of_scenes(scene_index[rows])
            vectors = batch.word_vectors[batch.word_index[rows[0], : len(words)]]
            for reading, some in self.readings(self.text(words, vectors), scenes):
                alike = scenes.of_scenes(some)
                yield Evaluated(rows[some], reading, alike, *self.evaluate(reading, alike))

    def _output(self, batch: ModelInput, parts: Sequence[Evaluated]) -> ModelOutput:
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        index = torch.as_tensor(order, device=batch.events.device)
        truths = torch.cat([part.execution.truths for part in parts])[index]
        referents = torch.cat([part.execution.referents for part in parts])[index]
        output = ModelOutput(
            sentence_logits=truths.logit(_SUREST),
            candidate_logits=referents.logit(_SUREST**4).clamp(max=-np.log(_SUREST)),
        )
        if batch.sources is None or (reportable := batch.sources.reportable) is None:
            return output
        kinds = [kinds_of(part.reading) for part in parts for _ in part.rows]
        of_row = [reportable[scene] for scene in batch.scene_index.tolist()]
        remarks = [one for part in parts for one in self._remarks(part, of_row)]
        numbers = (counts(referents) + _SUREST).log()
        sizes = batch.region_mask.sum(1)[batch.scene_index, None]
        too_many = torch.arange(numbers.shape[1], device=sizes.device) > sizes
        sizes = measured.areas(batch.events[batch.scene_index]).log()
        return replace(
            output,
            answer_logits=numbers.masked_fill(too_many, RULED_OUT),
            kind_logits=truths.new_tensor(kinds)[index].log(),
            choice_prior=self.classifiers.glossary.looks.salience * sizes,
            remarks=[remarks[place] for place in order],
        )

    def _remarks(
        self, part: Evaluated, reportable: Sequence[Sequence[str] | None]
    ) -> list[Remarks]:
        remarker = Remarker(
            part.reading, part.scenes, part.grounding, self.classifiers, self._taught
        )
        return [
            remarker.of_scene(scene, referents, reportable[row])
            for scene, (row, referents) in enumerate(
                zip(part.rows, part.execution.referents, strict=True)
            )
        ]


def kinds_of(reading: Reading) -> list[float]:
    """A statement, a referring phrase or a question."""
    in_words = [chance for kind, chance in reading.kinds.items() if kind not in COUNTED_KINDS]
    question = max([reading.kinds["number"], *in_words])
    return [reading.kinds["statement"], reading.kinds["phrase"], question]


def _explain(part: Evaluated, asked: Asked) -> Explanation:
    """A span is shown as one word."""
    spans = part.reading.spans
    unknown = [span.text for span in spans if not set(span.words).isdisjoint(asked.unknown_words)]
    words = [span.said if span.said and span.role != "other" else span.text for span in spans]
    asked = replace(asked, words=words, unknown_words=unknown)
    return explain(BoxTrace(part.execution, part.execution.words, part.reading), asked)
