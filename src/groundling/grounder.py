"""The front door: train, save, load and ask."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from groundling.data.checks import check_examples, only_examples
from groundling.data.reading import iter_examples, read_examples
from groundling.data.schema import Example, Scene
from groundling.data.splits import for_scoring
from groundling.encoders.text.tokens import tokenize
from groundling.errors import GroundlingError
from groundling.evaluation.report import Evaluation, evaluate
from groundling.files.outputs import staged_folder
from groundling.inference.answer import Answer
from groundling.inference.pragmatics import Speaker
from groundling.inference.predictor import Predictor
from groundling.models import storage
from groundling.models.building import vocabulary_of
from groundling.models.card import ModelCard
from groundling.models.config import configure
from groundling.models.further import train_further
from groundling.models.registry import check_name, model_class
from groundling.models.train import train
from groundling.progress import tracked
from groundling.render.display import displayable
from groundling.runtime.devices import choose_device
from groundling.runtime.inputs import PreparedScene
from groundling.runtime.network import Network
from groundling.training.clock import Clock

__all__ = ["Grounder", "PreparedScene"]

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[Example]


class Grounder:
    """A trained model. Get one from `train` or `load`. Threads may share it."""

    def __init__(self, card: ModelCard, network: Network) -> None:
        self._predictor = Predictor(card, network.eval(), vocabulary_of(card))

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
        minutes: float | None = None,
        start_from: "PathLike | Grounder | None" = None,
    ) -> Self:
        """Learn from a dataset's path or from examples. Rows of the test split play no part.

        Progress is kept in the file `checkpoint`, and a run goes on from there if it exists.
        With `minutes`, training takes fewer steps if it must, to end in about that time.
        `start_from` is a trained model, which learns the new words and keeps the rest.
        """
        check_name(model)
        clock = Clock(minutes)
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
            raise GroundlingError(
                f"the seed must be an integer from 0 to {2**32 - 1}, not {seed!r}"
            )
        settings, place = configure(config), choose_device(device)
        path = None if checkpoint is None else Path(checkpoint)
        if start_from is None:
            kind = model_class(model)
            examples = _examples(data, (*kind.needs, *kind.learns_from))
            return cls(*train(examples, model, int(seed), settings, place, path, clock))
        if not isinstance(start_from, Grounder):
            start_from = cls.load(start_from, device=device)
        card, network = start_from.info, start_from._predictor.network
        if model not in ("nes", card.model):
            raise GroundlingError(f"the model to start from is {card.model}, and not {model}")
        return cls(*train_further(card, network, _examples(data), int(seed), settings, path, clock))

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
            storage.write_model(self.info, self._predictor.network, folder)

    @property
    def info(self) -> ModelCard:
        """What model.json holds: the configuration, the seed and the validation figures."""
        return self._predictor.card

    @property
    def words(self) -> list[str]:
        return self.info.single_words

    def pragmatic(self, rationality: float = 1.0) -> Self:
        """The same model as a listener who asks what else the speaker could have said."""
        self._require_referents()
        if self._predictor.network.model.needs:
            raise GroundlingError("a model that needs annotations cannot try other texts")
        listener = copy.copy(self)
        speaker = Speaker(self.info, self._predictor.vocabulary, rationality)
        listener._predictor = replace(self._predictor, speaker=speaker)
        return listener

    def tokenize(self, text: str) -> list[str]:
        return tokenize(text, self._predictor.vocabulary)

    def prepare(self, scene: Scene, *, detector: str | None = None) -> PreparedScene:
        """Find and read a scene's regions once, for any number of later questions."""
        return self._predictor.prepare(scene, detector)

    def verify(self, scene: Scene | PreparedScene, text: str) -> Answer:
        """Whether the sentence is true of the scene, and why."""
        self._require_referents()
        if not self.info.has_verdicts:
            taught = "forced choices and questions" if self.info.has_answers else "forced choices"
            raise GroundlingError(
                f"this model was trained only on {taught}, so it knows which candidate fits "
                "best but not whether a sentence is true; use `find`, or train with labels"
            )
        return displayable(*self._predictor.explain(scene, text, "verify"))

    def find(self, scene: Scene | PreparedScene, text: str) -> Answer:
        """What the phrase refers to (nothing, one thing or several), and why."""
        self._require_referents()
        return displayable(*self._predictor.explain(scene, text, "find"))

    def ask(self, scene: Scene | PreparedScene, text: str) -> Answer:
        """The `answer` to a question, and why. A statement is verified, and a phrase found."""
        return displayable(*self._predictor.explain(scene, text, None))

    def _require_referents(self) -> None:
        if not self.info.has_referents:
            raise GroundlingError(
                "this model was trained only on questions, so it has no verdicts or referents; "
                "use `ask`, or train with labels or targets too"
            )

    def predict(self, data: Data, *, detector: str | None = None) -> Iterator[Answer]:
        """One answer for each row, in order and without explanations. Needs no labels."""
        rows = iter_examples(data) if isinstance(data, str | os.PathLike) else only_examples(data)
        yield from self._predictor.predict(rows, detector)

    def evaluate(
        self, data: Data, *, split: str | None = None, detector: str | None = None
    ) -> Evaluation:
        """Accuracy on a split: by default test, else validation, else every row."""
        name, examples = for_scoring(_examples(data), split)
        answers = self.predict(examples, detector=detector)
        return evaluate(name, examples, tracked(answers, "Scoring", len(examples)))

    def word_scores(self, scene: Scene | PreparedScene, word: str) -> list[float] | None:
        """One word's score on each region. None for a word that describes no single region."""
        predictor = self._predictor
        if len(words := predictor.words(word)) != 1:
            raise GroundlingError(f"{word!r} is {len(words)} words; give one")
        if self.info.reads_names:
            return predictor.explain(scene, word, "find")[0].candidate_fits
        events = predictor.events([predictor.prepare(scene)])
        scores = predictor.word_scores(predictor.word_vectors(words)[0], events)
        return None if scores is None else scores.tolist()


def _examples(data: Data, annotations: Sequence[str] | None = None) -> list[Example]:
    """If `annotations` names some, a file's others are dropped, to save memory."""
    if isinstance(data, str | os.PathLike):
        return read_examples(data, annotations=annotations)
    return check_examples(data)
