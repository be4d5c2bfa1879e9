"""Judges what only a picture can show, with a pretrained encoder of pictures and texts."""

import copy
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from groundling.data.images import load_image
from groundling.data.schema import Scene
from groundling.encoders.siglip import Siglip
from groundling.errors import GroundlingError
from groundling.models.english.glossary import Looks, Meaning

_SUREST_LOGIT = 8.0
_TEXTS_REMEMBERED = 4096


@dataclass(frozen=True)
class Description:
    """It fits a crop as far as it suits the crop better than its best rival does."""

    text: str
    rivals: tuple[str, ...] = ()
    """None for a user's word, which has a classifier of its own."""


class LookJudge:
    def __init__(self, looks: Looks) -> None:
        self._looks, self._lock = looks, threading.Lock()
        self.encoder = Siglip(looks.encoder, looks.revision)
        self._texts = lru_cache(_TEXTS_REMEMBERED)(self._encoded_texts)
        self.probes: dict[str, Tensor] = {}

    def knowing(self, learned: Mapping[str, Meaning]) -> "LookJudge":
        judge = copy.copy(self)
        judge.probes = {word: torch.tensor(one.look) for word, one in learned.items() if one.look}
        return judge

    def of_noun(self, noun: str, broader: str | None, kin: Sequence[str] = ()) -> Description:
        """Against the `broader` name of its box or, without one, all things but its `kin`."""
        others = [one for one in self._looks.nouns if one not in (noun, *kin)]
        rivals = self._group_of(noun) if broader else []
        return Description(noun, tuple(rivals or ([broader] if broader else others)))

    def of_look(self, look: str, noun: str | None, *, before: bool) -> Description:
        noun = noun or self._looks.anything

        def said(one: str) -> str:
            return f"{one} {noun}" if before or " " not in one else f"{noun} {one}"

        return Description(said(look), tuple(map(said, self._group_of(look))) or (noun,))

    def logits(self, scene: Scene, regions: Sequence[int], description: Description) -> Tensor:
        """[region] of those given."""
        if description.rivals:
            scores = self._scores(scene, regions, (description.text, *description.rivals))
            lead = scores[:, 0] - scores[:, 1:].amax(1) + self._looks.benefit
        else:
            probe = self.probes[description.text]
            lead = self.crops(scene, regions) @ probe[:-1] + probe[-1]
        return _SUREST_LOGIT * (lead / _SUREST_LOGIT).tanh()

    def likeness(self, scene: Scene, phrase: str, regions: Sequence[int]) -> list[float]:
        """Of the phrase as it was said, which keeps what a reading in parts has lost."""
        with self._lock:
            cosines = self._crops(scene, regions) @ self.encoder.texts([phrase])[0]
        return (self._looks.phrase_weight * cosines).tolist()

    def answers(self, scene: Scene, region: int, group: str, noun: str | None) -> dict[str, float]:
        """The probability of each word of a group, or with no such group of each noun."""
        words = self._looks.groups.get(group, self._looks.nouns)
        texts = [self.of_look(word, noun, before=False).text for word in words]
        scores = self._scores(
            scene, [region], tuple(texts) if group in self._looks.groups else words
        )
        return dict(zip(words, scores[0].softmax(0).tolist(), strict=True))

    def crops(self, scene: Scene, regions: Sequence[int]) -> Tensor:
        """[region, feature]"""
        with self._lock:
            return self._crops(scene, regions)

    def _scores(self, scene: Scene, regions: Sequence[int], texts: tuple[str, ...]) -> Tensor:
        """[region, text]"""
        with self._lock:
            try:
                vectors = self._texts(texts)
            except GroundlingError as error:
                raise GroundlingError(
                    f"{texts[0]!r:.60} can only be told from the picture, which needs the model "
                    f"{self._looks.encoder}: {error}"
                ) from error
        return self._looks.weight * self.crops(scene, regions) @ vectors.T

    def _crops(self, scene: Scene, regions: Sequence[int]) -> Tensor:
        if scene.image is not None:
            boxes = scene.boxes or ()
            return self.encoder.crops(load_image(scene.image), [boxes[one] for one in regions])
        pictures = (load_image((scene.images or ())[one]) for one in regions)
        return torch.cat([self.encoder.crops(one, [(0, 0, *one.size)]) for one in pictures])

    def _encoded_texts(self, texts: tuple[str, ...]) -> Tensor:
        return self.encoder.texts([self._looks.prompt.replace("{}", text) for text in texts])

    def _group_of(self, word: str) -> list[str]:
        """The others of the word's group."""
        group = next((own for own in self._looks.groups.values() if word in own), ())
        return [other for other in group if other != word]
