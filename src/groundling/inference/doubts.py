"""The reasons to distrust an answer, from what the model's card says is familiar."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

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
        return [] if self._is_silent else list(self._texts.doubts(tuple(words), question))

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
        of_scene: dict[int, list[Doubt]] = {}
        ends, doubted = np.cumsum(inputs.region_counts), []
        for row, (answer, number) in enumerate(zip(answers, inputs.scene_of_row, strict=True)):
            count, source = inputs.region_counts[number], inputs.box_sources[number]
            if number not in of_scene:
                taken = inputs.regions.take(np.arange(ends[number] - count, ends[number]))
                regions = {name: values.numpy() for name, values in taken.items()}
                of_scene[number] = self._scenes.doubts(scenes[row], regions, source)
            if source == "proposed" and not count:
                answer = withheld(answer)
            doubts = of_scene[number] + self.of_text(inputs.sentences[row], questions[row])
            doubted.append(replace(answer, doubts=answer.doubts + doubts) if doubts else answer)
        return doubted
