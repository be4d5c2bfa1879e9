"""The reasons to distrust an answer, from what the model's card says is familiar."""

from collections.abc import Sequence
from dataclasses import replace

from groundling.data.schema import Scene
from groundling.encoders.regions.base import Encoder
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.inference.scene_doubts import SceneDoubter
from groundling.inference.text_doubts import TextDoubter
from groundling.inference.withholding import withheld
from groundling.models.card import ModelCard
from groundling.runtime.doubt import Doubt
from groundling.runtime.inputs import Inputs


class Doubter:
    """A ready model that has no record of what is familiar brings its own doubts instead."""

    def __init__(self, card: ModelCard, encoder: Encoder) -> None:
        self._is_silent = card.familiarity is None and card.reads_names
        self._texts, self._scenes = TextDoubter(card), SceneDoubter(card, encoder)

    def of_text(self, words: Sequence[str], question: Question) -> list[Doubt]:
        return self._texts.doubts(words, question)

    def doubted(
        self,
        answers: Sequence[Answer],
        questions: Sequence[Question],
        scenes: Sequence[Scene],
        inputs: Inputs,
    ) -> list[Answer]:
        """Each row's answer, with its doubts after any that it came with."""
        if self._is_silent:
            return list(answers)
        numbered = dict(zip(inputs.scene_of_row, scenes, strict=True))
        of_scene = self._scenes.doubts([numbered[n] for n in range(len(numbered))], inputs)
        doubted = []
        rows = zip(answers, questions, inputs.sentences, inputs.scene_of_row, strict=True)
        for answer, question, words, scene in rows:
            if inputs.box_sources[scene] == "proposed" and not inputs.region_counts[scene]:
                answer = withheld(answer)
            doubts = of_scene[scene] + self._texts.doubts(words, question)
            doubted.append(replace(answer, doubts=answer.doubts + doubts) if doubts else answer)
        return doubted
