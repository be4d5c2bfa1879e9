"""Each span of a reading as a classifier, tried on every box of some scenes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.data.schema import Scene
from groundling.models.english.geometry import Geometry, box_measures
from groundling.models.english.glossary import Glossary
from groundling.models.english.looks import Description, LookJudge
from groundling.models.english.names import Match, Names, Spelling, spelling_of
from groundling.models.english.reading import Reading
from groundling.models.nes.logic.moves import Move

Flags = NDArray[np.bool_]

# A miss is not nothing, so that the best guess still follows the other words.
_MISS, _NEAR_MISS, _SURE = -8.0, -5.0, 12.0


@dataclass(frozen=True)
class NamedBoxes:
    """Scenes side by side."""

    boxes: Tensor  # [scene, region, 6]
    present: Flags  # [scene, region]
    name_index: NDArray[np.int64]  # [scene, region]
    names: Sequence[str]
    scene_at: Callable[[int], Scene]

    @cached_property
    def names_in_use(self) -> list[int]:
        used = np.bincount(self.name_index[self.present], minlength=1).nonzero()[0]
        return [int(index) for index in used]

    def by_name(self, value: Callable[[str], int]) -> NDArray[np.int64]:
        """[scene, region]: the value of each box's name, and 0 for padding."""
        values = np.zeros(len(self.names), np.int64)
        values[self.names_in_use] = [value(self.names[index]) for index in self.names_in_use]
        return values[self.name_index] * self.present

    def of_scenes(self, scenes: NDArray[np.int64]) -> "NamedBoxes":
        return NamedBoxes(
            self.boxes[torch.from_numpy(scenes)],
            self.present[scenes],
            self.name_index[scenes],
            self.names,
            lambda scene: self.scene_at(int(scenes[scene])),
        )


@dataclass(frozen=True)
class Classifiers:
    """Where the meanings of spans come from."""

    glossary: Glossary
    names: Names
    geometry: Geometry
    judge: LookJudge


class Grounding:
    """`logits` is [scene, span, region], and `best` has each noun's best match in each scene."""

    def __init__(self, reading: Reading, scenes: NamedBoxes, classifiers: Classifiers) -> None:
        self._reading, self._scenes, self._classifiers = reading, scenes, classifiers
        self.looked = np.zeros(len(scenes.present), bool)
        self.best: dict[int, NDArray[np.int64]] = {}
        self._candidates: dict[int, Flags] = {}
        self._confidence = scenes.boxes[..., 5].logit().clamp(_MISS, _SURE)
        spans = reading.spans
        self.logits = scenes.boxes.new_zeros(len(scenes.present), len(spans), scenes.boxes.shape[1])
        # Nouns come first, since they say which boxes are worth a look.
        for index in reading.with_role(range(len(spans)), "noun"):
            self.logits[:, index] = self._noun(index)
        for index, span in enumerate(spans):
            if span.role == "thing":
                self.logits[:, index] = self._confidence
            elif span.role == "place":
                sense = classifiers.glossary.options["place"].index(span.sense or "")
                shift, factor = classifiers.names.meaning(span.said).grading
                self.logits[:, index] = (factor * (self._places[..., sense] + shift)).clamp(
                    _MISS, _SURE
                )
            elif span.role == "look":
                self.logits[:, index] = self._look(index)

    def noun_of(self, span: int) -> str | None:
        """What the thing that this span describes is called."""
        nouns = self._nouns_beside(span)
        return self._classifiers.names.usual(self._spelling(nouns[0])) if nouns else None

    @cached_property
    def _places(self) -> Tensor:
        logits: Tensor = self._classifiers.geometry.places(box_measures(self._scenes.boxes))
        return logits

    def _noun(self, span: int) -> Tensor:
        names, scenes, noun = self._classifiers.names, self._scenes, self._spelling(span)
        matches = scenes.by_name(lambda name: names.match(noun, name))
        self.best[span] = best = matches.max(1)
        # A box without a name may be anything, whatever the others are called.
        chosen = (matches == best[:, None]) & (matches > Match.AKIN) | (matches == Match.BLANK)
        self._candidates[span] = chosen
        misses = self._tensor(np.where(matches == Match.AKIN, _NEAR_MISS, _MISS))
        logits = torch.where(self._tensor(chosen) > 0, self._confidence, misses)
        unsure = chosen & (matches <= Match.BROADER)
        for name in np.unique(scenes.name_index[unsure]).tolist():
            own = unsure & (scenes.name_index == name)
            is_blank = names.match(noun, scenes.names[name]) == Match.BLANK
            broader = None if is_blank else names.usual(spelling_of(scenes.names[name]))
            description = self._classifiers.judge.of_noun(
                names.usual(noun), broader, names.kin(noun)
            )
            if word := names.learned_word(noun):
                description = Description(word)
            logits = logits.minimum(self._judged(description, own, _SURE))
        return logits

    def _look(self, span: int) -> Tensor:
        scenes, look = self._scenes, self._spelling(span)
        nouns = self._nouns_beside(span)
        in_play = np.any([self._candidates[noun] for noun in nouns] or [scenes.present], axis=0)
        word = self._classifiers.names.learned_word((self._reading.spans[span].said or "?",))
        if word in self._classifiers.judge.probes:
            return self._judged(Description(word), in_play, _MISS)
        # Where names such as "white-rook" tell, the picture is not needed.
        group = {
            w
            for own in self._classifiers.glossary.looks.groups.values()
            if look[:1] and look[0] in own
            for w in own
        }
        says = scenes.by_name(lambda name: bool(look) and set(look) < set(spelling_of(name))) > 0
        tells = says | (scenes.by_name(lambda name: _has_modifier(name, group)) > 0)
        tells |= (says & in_play).any(1, keepdims=True)
        before = bool(nouns) and span < nouns[0]
        text = self._reading.spans[span].text
        description = self._classifiers.judge.of_look(text, self.noun_of(span), before=before)
        judged = self._judged(description, in_play & ~tells, _MISS)
        return torch.where(self._tensor(says) > 0, _SURE, judged)

    def _judged(self, description: Description, wanted: Flags, otherwise: float) -> Tensor:
        logits = torch.full_like(self._confidence, otherwise)
        for scene in np.flatnonzero(wanted.any(1)).tolist():
            regions = np.flatnonzero(wanted[scene]).tolist()
            own = self._classifiers.judge.logits(self._scenes.scene_at(scene), regions, description)
            logits[scene, regions], self.looked[scene] = own.to(logits), True
        return logits

    def _nouns_beside(self, span: int) -> list[int]:
        """The nouns that bound what the span is about. None do if it may be any other thing."""
        reading = self._reading
        own = next(variable for variable in reading.variables if span in variable)
        nouns = reading.with_role(own, "noun")
        return [] if any(Move.NOT in reading.moves[noun] for noun in nouns) else nouns

    def _spelling(self, span: int) -> Spelling:
        return spelling_of(self._reading.spans[span].text)

    def _tensor(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._confidence)


def _has_modifier(name: str, group: set[str]) -> bool:
    words = spelling_of(name)
    return len(words) > 1 and not group.isdisjoint(words)
