"""The front door: train, save, load and ask."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from math import isqrt
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from groundling.data.checks import check_examples, only_examples
from groundling.data.reading import iter_examples, read_examples
from groundling.data.schema import Example, Scene
from groundling.data.splits import for_scoring
from groundling.encoders.boxes.detectors import Detector
from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.evaluation.report import Evaluation, evaluate
from groundling.files.outputs import staged_folder
from groundling.inference.answer import Answer
from groundling.inference.answering import answers_from
from groundling.inference.explaining import explain
from groundling.inference.pragmatics import Speaker, literal_choices
from groundling.models import storage
from groundling.models.card import ModelCard
from groundling.models.config import configure
from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.registry import check_name, model_class
from groundling.progress import progress_bars
from groundling.render.display import displayable
from groundling.runtime.batching import Corpus
from groundling.runtime.devices import choose_device
from groundling.runtime.inputs import (
    Inputs,
    PreparedScene,
    check_size,
    prepare,
    read_inputs,
    words_of,
)
from groundling.runtime.interface import ModelInput, ModelOutput, ScoresWords
from groundling.runtime.network import Batch, Network, on_cpu
from groundling.training.attempts import train

__all__ = ["Grounder", "PreparedScene"]

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Example]

_ROWS_AT_ONCE = 4096
_NO_TEXT = Answer(None, None, None, None, None, None, unknown_words=[])
_detector = lru_cache(maxsize=2)(Detector)


class Grounder:
    """A trained model. Get one from `train` or `load`. Threads may share it."""

    def __init__(self, card: ModelCard, network: Network) -> None:
        self._card = card
        self._network = network.eval()
        self._vocabulary = Vocabulary(card.words, card.pieces, card.borrowed)
        self._speaker: Speaker | None = None

    @classmethod
    def train(
        cls,
        data: Data,
        *,
        model: str = "nes",
        seed: int = 0,
        config: Mapping[str, Any] | None = None,
        device: str = "cpu",
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Learn from a dataset's path or from examples. Rows of the test split play no part.

        Progress is kept in the file `checkpoint`, and a run goes on from there if it exists.
        """
        check_name(model)
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
            raise GroundlingError(
                f"the seed must be an integer from 0 to {2**32 - 1}, not {seed!r}"
            )
        settings, place, kind = configure(config), choose_device(device), model_class(model)
        examples = _examples(data, (*kind.needs, *kind.learns_from))
        journal = None if checkpoint is None else Path(checkpoint)
        return cls(*train(examples, model, int(seed), settings, place, journal))

    @classmethod
    def load(cls, path: PathLike, *, device: str = "cpu", trust_code: bool = False) -> Self:
        """`trust_code` allows a model of an outside class to import it."""
        place = choose_device(device)
        with torch.random.fork_rng(devices=[]):
            card, network = storage.read_model(Path(path), trust_code=trust_code)
        return cls(card, network.move(place))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model as a folder, whole or not at all. `force` replaces an earlier model."""
        with staged_folder(Path(path), marker=storage.CARD, force=force) as folder:
            storage.write_model(self._card, self._network, folder)

    @property
    def info(self) -> ModelCard:
        """What model.json holds: the configuration, the seed and the validation figures."""
        return self._card

    @property
    def words(self) -> list[str]:
        return list(self._card.words)

    def pragmatic(self, rationality: float = 1.0) -> Self:
        """The same model as a listener who asks what else the speaker could have said."""
        if self._network.model.needs:
            raise GroundlingError("a model that needs annotations cannot try other texts")
        listener = copy.copy(self)
        listener._speaker = Speaker(self._card, self._vocabulary, rationality)
        return listener

    def tokenize(self, text: str) -> list[str]:
        return tokenize(text)

    def prepare(self, scene: Scene, *, detector: str | None = None) -> PreparedScene:
        """Find and read a scene's regions once, for any number of later questions."""
        find_boxes = None if detector is None else _detector(detector).boxes
        return prepare(scene, self._network.encoder, self._card.input_kind, find_boxes)

    def verify(self, scene: Scene | PreparedScene, text: str) -> Answer:
        """Whether the sentence is true of the scene, and why."""
        if not self._card.has_verdicts:
            raise GroundlingError(
                "this model was trained only on forced choices, so it knows which candidate fits "
                "best but not whether a sentence is true; use `find`, or train with labels"
            )
        return self._explained(scene, text, "verify")

    def find(self, scene: Scene | PreparedScene, text: str) -> Answer:
        """What the phrase refers to (nothing, one thing or several), and why."""
        return self._explained(scene, text, "find")

    def predict(self, data: Data, *, detector: str | None = None) -> Iterator[Answer]:
        """One answer for each row, in order and without explanations. Needs no labels."""
        rows = iter_examples(data) if isinstance(data, str | os.PathLike) else only_examples(data)
        while examples := list(islice(rows, _ROWS_AT_ONCE)):
            answers = iter(self._answers([row for row in examples if row.text], detector))
            for example in examples:
                yield replace(next(answers) if example.text else _NO_TEXT, id=example.id)

    def evaluate(
        self, data: Data, *, split: str | None = None, detector: str | None = None
    ) -> Evaluation:
        """Accuracy on a split: by default test, else validation, else every row."""
        name, examples = for_scoring(_examples(data, self._network.model.needs), split)
        return evaluate(name, examples, self.predict(examples, detector=detector))

    @torch.no_grad()
    def word_scores(self, scene: Scene | PreparedScene, word: str) -> list[float] | None:
        """One word's score on each region. None for a word that describes no single region."""
        if len(words := words_of(word)) != 1:
            raise GroundlingError(f"{word!r} is {len(words)} words; give one")
        prepared, model = self._prepared(scene), self._network.model
        if not isinstance(model, ScoresWords):
            return None
        batch = self._network.embed(self._one(prepared, words, {k: [None] for k in model.needs}))
        scores = model.word_scores(batch.words[0, 0], batch.events[0])
        return None if scores is None else scores[: prepared.region_count].tolist()

    def _prepared(self, scene: Scene | PreparedScene) -> PreparedScene:
        if not isinstance(scene, PreparedScene):
            return self.prepare(scene)
        if scene.encoder is self._network.encoder:
            return scene
        # Another model read it, and its numbers may mean other things to this one.
        return replace(self.prepare(scene.scene), box_source=scene.box_source)

    def _one(self, scene: PreparedScene, words: list[str], annotations: dict[str, Any]) -> Batch:
        check_size(len(words), scene.region_count, self._network.cost)
        inputs = Inputs([words], [0], annotations)
        inputs.add_scene(scene.arrays, scene.box_source)
        return Corpus(inputs, self._vocabulary).batch(np.zeros(1, np.int64))

    def _choices(self, batch: ModelInput, output: ModelOutput) -> Tensor:
        literal = literal_choices(output, self._card, batch.region_mask[batch.scene_index].cpu())
        return self._speaker.listen(self._network, batch, literal) if self._speaker else literal

    @torch.no_grad()
    def _explained(
        self, scene: Scene | PreparedScene, text: str, question: Literal["verify", "find"]
    ) -> Answer:
        words = words_of(text)
        prepared, unknown = self._prepared(scene), self._vocabulary.unknown(words)
        model = self._network.model
        if model.needs:
            raise GroundlingError(
                f"this model needs each sentence's `annotations.{model.needs[0]}`, so it can only "
                "`predict` or `evaluate` rows that have it"
            )
        batch = self._network.embed(self._one(prepared, words, {}))
        reading = model.read(batch) if isinstance(model, EventSemantics) else None
        output = self._network.run(batch) if reading is None else on_cpu(reading.output)
        scenes = [(prepared.region_count, prepared.box_source)]
        (answer,) = answers_from(
            output, self._choices(batch, output), self._card, scenes, [unknown]
        )
        if reading is None:
            return displayable(answer, question)
        explanation = explain(
            reading,
            text,
            words,
            unknown,
            prepared.scene,
            fails=answer.verdict is False,
            grid=isqrt(self._network.encoder.cell_count),
            referent=answer.referent if self._speaker and question == "find" else None,
        )
        return displayable(replace(answer, explanation=explanation), question)

    @torch.no_grad()
    def _answers(self, examples: Sequence[Example], detector: str | None) -> list[Answer]:
        if not examples:
            return []
        network = self._network
        with progress_bars() as bars:
            prepare_scene = partial(self.prepare, detector=detector)
            inputs = read_inputs(examples, prepare_scene, type(network.model), network.cost, bars)
        corpus = Corpus(inputs, self._vocabulary)
        scenes = list(zip(inputs.region_counts, inputs.box_sources, strict=True))
        answers: dict[int, Answer] = {}
        for rows in corpus.for_scoring(np.arange(len(corpus)), network.cost):
            batch = network.embed(corpus.batch(rows))
            output = network.run(batch)
            own = answers_from(
                output,
                self._choices(batch, output),
                self._card,
                [scenes[inputs.scene_of_row[row]] for row in rows],
                [self._vocabulary.unknown(inputs.sentences[row]) for row in rows],
            )
            answers.update(zip(rows, own, strict=True))
        return [answers[row] for row in range(len(corpus))]


def _examples(data: Data, annotations: Sequence[str]) -> list[Example]:
    if isinstance(data, str | os.PathLike):
        return read_examples(data)
    return check_examples(data)
