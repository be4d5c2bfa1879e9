"""The reasons to distrust an answer, from what the model's card says is familiar."""

from collections.abc import Sequence
from dataclasses import replace

from groundling.data.schema import Scene
from groundling.encoders.regions.base import Encoder
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.models.card import ModelCard
from groundling.models.familiarity.forms import without_punctuation
from groundling.runtime.doubt import Doubt
from groundling.runtime.inputs import Inputs


class Doubter:
    def __init__(self, card: ModelCard, encoder: Encoder) -> None:
        self._silent = card.familiarity is None and card.reads_names

    def doubted(
        self,
        answers: Sequence[Answer],
        questions: Sequence[Question],
        scenes: Sequence[Scene],
        inputs: Inputs,
    ) -> list[Answer]:
        """Each row's answer, with its doubts after any that it came with."""
        if self._silent:
            return list(answers)
        return [
            replace(answer, doubts=[*answer.doubts, Doubt("unknown-word", "unknown words", words)])
            if (words := without_punctuation(answer.unknown_words))
            else answer
            for answer in answers
        ]
