"""The one place where a trained network is run and its logits become answers."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from math import isqrt
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from groundling.data.schema import Example, Scene
from groundling.encoders.boxes.detectors import Detector
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.inference.answer import Answer
from groundling.inference.doubts import Doubter
from groundling.inference.pragmatics import Speaker, literal_choices
from groundling.inference.questions import Question, question_of, questions_heard
from groundling.inference.remarks import remarked
from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.registry import BUILT_IN
from groundling.progress import progress_bars
from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.inputs import (
    Inputs,
    PreparedScene,
    check_size,
    place_of,
    prepare,
    read_inputs,
    words_of,
)
from groundling.runtime.interface import (
    ExplainingModel,
    ModelInput,
    ModelOutput,
    ScoresWords,
)
from groundling.runtime.network import Network
from groundling.runtime.probabilities import UNCALIBRATED
from groundling.runtime.sources import ReadsNames, Sources

Events = NDArray[np.float32]
"""[..., region, 1 + cell, event_feature]"""
Scores = NDArray[np.float64]

_ROWS_AT_ONCE = 4096
_EVENTS_AT_ONCE = 4096
_NO_TEXT = Answer(None, None, None, None, None, None, unknown_words=[])
_detector = lru_cache(maxsize=2)(Detector)


@dataclass(frozen=True, eq=False)
class Predictor:
    """With a `speaker`, referents are chosen as by a pragmatic listener."""

    card: ModelCard
    network: Network
    vocabulary: Vocabulary
    speaker: Speaker | None = None

    @property
    def event_shape(self) -> tuple[int, int]:
        encoder = self.network.encoder
        return 1 + encoder.cell_count, sum(facet.size for facet in encoder.facets)

    @cached_property
    def doubter(self) -> Doubter:
        return Doubter(self.card, self.network.encoder)

    def prepare(self, scene: Scene | PreparedScene, detector: str | None = None) -> PreparedScene:
        """Find and read the scene's regions, unless this model already has."""
        if not isinstance(scene, PreparedScene):
            return self.detected(scene, detector, self.classes_for(None, detector))
        if scene.encoder is self.network.encoder:
            return scene
        # Another model read it, and its numbers may mean other things to this one.
        again = self.prepare(scene.scene)
        return replace(again, box_source=scene.box_source, detector=scene.detector)

    def detected(
        self, scene: Scene, detector: str | None, classes: Sequence[str] | None
    ) -> PreparedScene:
        """As `prepare`, with the classes that the detector is to look for."""
        find_boxes = partial(_detector(detector).boxes, classes=classes) if detector else None
        prepared = prepare(scene, self.network.encoder, self.card.input_kind, find_boxes)
        return replace(prepared, detector=detector if prepared.box_source == "detected" else None)

    def classes_for(self, text: str | None, detector: str | None) -> list[str] | None:
        """The text's nouns, if the model reads names and the detector takes any class."""
        if not isinstance(model := self.network.model, ReadsNames):
            return None
        if text is None or detector is None or _detector(detector).classes is not None:
            return []
        words = self.words(text)
        return model.nouns(words, self.word_vectors(words))

    def _prepared_for(
        self, text: str, scene: Scene | PreparedScene, detector: str | None = None
    ) -> PreparedScene:
        if not isinstance(scene, PreparedScene):
            return self.detected(scene, detector, self.classes_for(text, detector))
        if classes := self.classes_for(text, scene.detector):
            return self.detected(Scene(image=scene.scene.image), scene.detector, classes)
        return self.prepare(scene)

    def words(self, text: str) -> list[str]:
        return words_of(text, self.vocabulary)

    def predict(self, rows: Iterator[Example], detector: str | None) -> Iterator[Answer]:
        """One answer for each row, in order and without explanations."""
        while examples := list(islice(rows, _ROWS_AT_ONCE)):
            with_text = [row for row in examples if row.text]
            answers = iter(self._predict(with_text, detector) if with_text else ())
            for example in examples:
                yield replace(next(answers) if example.text else _NO_TEXT, id=example.id)

    @torch.no_grad()
    def explain(
        self, scene: Scene | PreparedScene, text: str, question: Question | None
    ) -> tuple[Answer, Question]:
        """One answer, with an explanation from the same pass if the model gives one.

        Without a `question` the model decides what the text is, and that comes back too.
        """
        network, model = self.network, self.network.model
        words, prepared = self.words(text), self._prepared_for(text, scene)
        if model.needs:
            raise GroundlingError(
                f"this model needs each sentence's `annotations.{model.needs[0]}`, so it can only "
                "`predict` or `evaluate` rows that have it"
            )
        check_size(len(words), prepared.region_count, network.cost)
        inputs, rows = Inputs([words], [0]), np.zeros(1, np.int64)
        inputs.add_scene(prepared.arrays, prepared.box_source, prepared.scene.parents)
        batch = self._batch(Corpus(inputs, self.vocabulary), inputs, rows, [prepared])
        output, explain = (
            model.explain(batch) if isinstance(model, ExplainingModel) else (model(batch), None)
        )
        output = network.checked(batch, output)
        question = question or questions_heard(self.card, output)[0]
        answer = next(self._answers(inputs, rows, batch, output, [question], [prepared]))
        [answer] = self.doubter.doubted([answer], [question], [prepared.scene], inputs)
        if explain is None:
            return answer, question
        is_one = len(answer.referents or ()) <= 1
        is_swayed = self.speaker is not None or (output.choice_prior is not None and is_one)
        asked = Asked(
            text,
            words,
            answer.unknown_words,
            prepared.scene,
            fails=answer.verdict is False,
            grid=isqrt(network.encoder.cell_count),
            referent=answer.referent if is_swayed and question == "find" else None,
            answer=answer.answer,
        )
        return replace(answer, explanation=explain(asked)), question

    @torch.no_grad()
    def events(self, scenes: Iterable[PreparedScene]) -> Events:
        """The event values of the scenes' regions, scene after scene."""
        arrays = [scene.arrays for scene in scenes if scene.region_count]
        if not arrays:
            return np.empty((0, *self.event_shape), np.float32)
        regions = {name: np.concatenate([one[name] for one in arrays]) for name in arrays[0]}
        events: Tensor = self.network.encoder({k: self._tensor(v) for k, v in regions.items()})
        return events.float().cpu().numpy().reshape(-1, *self.event_shape)

    @torch.no_grad()
    def word_vectors(self, words: Sequence[str]) -> Tensor:
        """[word, word_feature]"""
        rows = [self._tensor([self.vocabulary.rows(word)]) for word in words]
        return torch.cat([self.network.embedding(one) for one in rows])

    @torch.no_grad()
    def word_scores(
        self, word_vector: Tensor, events: Events, *, precise: bool = False
    ) -> Scores | None:
        """One word alone on each region. None if it describes no single region."""
        model, parts = self._precise_model if precise else self.network.model, []
        if not isinstance(model, ScoresWords):
            return None
        # By way of the CPU, because Apple's MPS has no float64.
        vector = word_vector.cpu().to(next(model.parameters(), word_vector))
        values = events if len(events) else np.zeros((1, *self.event_shape), np.float32)
        for start in range(0, len(values), _EVENTS_AT_ONCE):
            part = torch.tensor(values[start : start + _EVENTS_AT_ONCE, 0]).to(vector)
            if (scores := model.word_scores(vector, part)) is None:
                return None
            parts.append(scores.cpu().double().numpy())
        return np.concatenate(parts)[: len(events)]

    @torch.no_grad()
    def fits(
        self,
        word_vectors: Tensor,
        events: Events,
        parents: Indices | None = None,
        sources: Sources | None = None,
    ) -> tuple[Scores, Scores]:
        """One text on scenes of equal size: that it fits each region, and is true of each scene."""
        batch = replace(self._in_every_scene(word_vectors, events, parents), sources=sources)
        fits, truths = self._probabilities(self.network.run(batch))
        return fits[:, : events.shape[1]], truths

    @torch.no_grad()
    def explanation(
        self, word_vectors: Tensor, events: Events, parents: Indices | None, asked: Asked
    ) -> Explanation | None:
        """As `fits` on a single scene, but the model's reasons, if it gives any."""
        if not isinstance(model := self.network.model, ExplainingModel):
            return None
        batch = self._in_every_scene(word_vectors, events, parents)
        if self.card.reads_names:
            batch = replace(batch, sources=Sources.of([asked.words], [asked.scene]))
        return model.explain(batch)[1](asked)

    def _in_every_scene(
        self, word_vectors: Tensor, events: Events, parents: Indices | None
    ) -> ModelInput:
        values, count = self._tensor(events), events.shape[1]
        if not count:  # As in every batch, an empty scene has one place of padding.
            values = values.new_zeros(len(events), 1, *self.event_shape)
        mask = torch.full(values.shape[:2], count > 0, device=values.device)
        cells = values[:, :, 1:] if self.network.encoder.cell_count else None
        holders = self._tensor(parents) if parents is not None and count else None
        wholes = values[:, :, 0].contiguous()
        return self.network.in_every_scene(word_vectors, wholes, mask, cells, holders)

    @cached_property
    def _precise_model(self) -> nn.Module:
        """In 32 bits all of a word's best regions score exactly 1, and could not be ranked."""
        if self.card.model not in BUILT_IN:
            return self.network.model
        with torch.random.fork_rng(devices=[]):
            model = build_network(self.card).model
        model.load_state_dict(self.network.model.state_dict())
        return model.double().eval()

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.network.device)

    @torch.no_grad()
    def _predict(self, examples: Sequence[Example], detector: str | None) -> list[Answer]:
        network, kind = self.network, type(self.network.model)
        if self.card.reads_names:
            examples = [self._with_detections(*one, detector) for one in enumerate(examples)]
        given = {row.scene: row.prepared for row in examples if row.prepared is not None}
        found: dict[Scene, PreparedScene] = {}

        def read_scene(scene: Scene) -> PreparedScene:
            own = given.get(scene)
            prepared = self.prepare(own if isinstance(own, PreparedScene) else scene, detector)
            found[scene] = replace(prepared, arrays={})
            return prepared

        with progress_bars() as bars:
            inputs = read_inputs(examples, read_scene, kind, network.cost, bars, self.vocabulary)
        # Other processes may have read some, and only found boxes need be read again.
        scenes = [
            found.get(scene)
            or (PreparedScene(scene, source, {}, network.encoder) if source == "given" else None)
            or read_scene(scene)
            for scene, source in zip(
                dict.fromkeys(row.scene for row in examples), inputs.box_sources, strict=True
            )
        ]
        corpus = Corpus(inputs, self.vocabulary)
        answered: dict[int, tuple[Answer, Question]] = {}
        for rows in corpus.for_scoring(np.arange(len(corpus)), network.cost):
            output = network.run(batch := self._batch(corpus, inputs, rows, scenes))
            heard = zip(rows, questions_heard(self.card, output), strict=True)
            questions = [question_of(examples[row]) or question for row, question in heard]
            forced = {row for row in rows.tolist() if isinstance(examples[row].target, int)}
            own = self._answers(inputs, rows, batch, output, questions, scenes, forced)
            answered.update(zip(rows, zip(own, questions, strict=True), strict=True))
        answers, asked = zip(*(answered[row] for row in range(len(corpus))), strict=True)
        return self.doubter.doubted(answers, asked, [row.scene for row in examples], inputs)

    def _with_detections(self, index: int, row: Example, detector: str | None) -> Example:
        scene = row.prepared if isinstance(row.prepared, PreparedScene) else row.scene
        if detector is None and scene is row.scene:
            return row
        with located(place_of(row, index)):
            prepared = self._prepared_for(row.text or "", scene, detector)
        return replace(row, scene=prepared)  # type: ignore[arg-type]

    def _batch(
        self, corpus: Corpus, inputs: Inputs, rows: Indices, scenes: Sequence[PreparedScene]
    ) -> ModelInput:
        batch = self.network.embed(corpus.batch(rows))
        if not self.card.reads_names:
            return batch
        own = [scenes[number] for number in np.unique(corpus.scene_of_row[rows])]
        reportable = [_detector(one.detector).classes if one.detector else None for one in own]
        sentences = [inputs.sentences[row] for row in rows]
        sources = Sources.of(sentences, [one.scene for one in own], reportable)
        return replace(batch, sources=sources)

    def _probabilities(self, output: ModelOutput) -> tuple[Scores, Scores]:
        """[batch, region] that the text fits, and [batch] that it is true."""
        # A forced choice calibrates only the comparison within a scene.
        calibration = self.card.calibration if self.card.has_verdicts else UNCALIBRATED
        fits, truths = (
            calibration.of_truth(logits.double()).sigmoid().numpy()
            for logits in (output.candidate_logits, output.sentence_logits)
        )
        return fits, truths

    def _replies(self, output: ModelOutput) -> list[dict[int | str, float]]:
        """Each text's probability of every answer, were it a question."""
        if output.answer_logits is None or not self.card.has_answers:
            return []
        chances = self.card.calibration.of_answer(output.answer_logits.double()).exp()
        words = self.card.answers
        columns: list[int | str] = [*words, *range(chances.shape[1] - len(words))]
        return [dict(zip(columns, own, strict=True)) for own in chances.tolist()]

    def _answers(
        self,
        inputs: Inputs,
        rows: Indices,
        batch: ModelInput,
        output: ModelOutput,
        questions: Sequence[Question],
        scenes: Sequence[PreparedScene],
        forced: Container[int] = (),
    ) -> Iterator[Answer]:
        """`forced` has the rows that are forced choices."""
        card = self.card
        choices = literal_choices(output, card, batch.candidate_mask.cpu())
        if self.speaker:
            choices = self.speaker.listen(self.network, batch, choices)
        chances, best = choices.exp().tolist(), choices.argmax(1).tolist()
        fits, truths = (values.tolist() for values in self._probabilities(output))
        replies = self._replies(output)
        for place, row in enumerate(rows.tolist()):
            scene = scenes[inputs.scene_of_row[row]]
            count, remarks = scene.region_count, output.remarks and output.remarks[place]
            fields: dict[str, Any] = _placed(scene)
            is_asked = questions[place] == "ask" and card.has_answers
            if is_asked:
                own = (remarks and remarks.replies) or replies[place]
                reply, chance = max(own.items(), key=itemgetter(1))
                fields |= {"answer": reply, "answer_probability": chance}
                fields["_answer_probabilities"] = own
            elif card.has_referents:
                fields["referent"] = best[place] if count else None
                fields["candidate_probabilities"] = chances[place][:count]
                if card.has_verdicts:
                    fields |= {"verdict": truths[place] > 0.5, "probability": truths[place]}
            # The ready model's question always has things that it is about.
            if card.has_verdicts and (not is_asked or remarks):
                fields["candidate_fits"] = own_fits = fits[place][:count]
                fields["referents"] = [i for i, fit in enumerate(own_fits) if fit > 0.5]
            unknown = self.vocabulary.unknown(inputs.sentences[row])
            answer = replace(_NO_TEXT, unknown_words=unknown, doubts=[], **fields)
            if remarks and card.glossary:
                looks = card.glossary.looks
                answer = remarked(answer, remarks, questions[place], looks, is_forced=row in forced)
            yield answer


def _placed(prepared: PreparedScene) -> dict[str, Any]:
    """An answer's fields for what its indices point to."""
    scene = prepared.scene
    return {
        "box_source": prepared.box_source,
        "image": os.fspath(scene.image) if isinstance(scene.image, str | os.PathLike) else None,
        "boxes": None if scene.boxes is None else list(scene.boxes),
        "names": None if scene.names is None or scene.boxes is None else list(scene.names),
    }
