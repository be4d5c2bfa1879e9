"""What the ready model has to say of a row beyond its logits: doubts, and answers in words."""

from collections import Counter
from collections.abc import Container, Sequence
from difflib import get_close_matches
from functools import partial

import numpy as np
from torch import Tensor

from groundling.encoders.boxes.detectors import OWL_VIT
from groundling.models.english.execution import needs_a_number
from groundling.models.english.grounding import Classifiers, Grounding, NamedBoxes
from groundling.models.english.names import Match, spelling_of
from groundling.models.english.reading import Reading
from groundling.runtime.doubt import Doubt
from groundling.runtime.sources import Remarks

COUNTED_KINDS = ("statement", "phrase", "number", "unsupported")
"""Texts of any other kind are answered in words."""
_LEAST_SURENESS = 0.6
_OPEN_ROLES = ("noun", "look")
_MOST_NAMES_SHOWN = 8
_OPEN_DETECTOR = f"{OWL_VIT} looks for any class"


class Remarker:
    """For one reading in each of its scenes. `taught` tells whether a word was."""

    def __init__(
        self,
        reading: Reading,
        scenes: NamedBoxes,
        grounding: Grounding,
        classifiers: Classifiers,
        taught: Container[str],
    ) -> None:
        self._reading, self._scenes, self._grounding = reading, scenes, grounding
        self._classifiers = classifiers
        closed = (
            span.words for span in reading.spans if span.role not in _OPEN_ROLES and not span.said
        )
        words = dict.fromkeys(word for own in closed for word in own)
        self._untaught = [word for word in words if word not in taught and word[0].isalpha()]
        self._doubts = [*map(self._untaught_doubt, self._untaught), *self._form_doubts()]

    def of_scene(self, scene: int, referents: Tensor, reportable: Sequence[str] | None) -> Remarks:
        """`referents` is [region], and `reportable` has the names that the detector can give."""
        spans, names = self._reading.spans, self._classifiers.names
        absent = [spans[s] for s, best in self._grounding.best.items() if best[scene] <= Match.AKIN]
        unknown = [span for span in absent if not names.is_known(spelling_of(span.text))]
        doubts = [self._noun_doubt(span.text, list(span.words), scene) for span in unknown]
        if absent and not unknown:
            nouns = [span.text for span in absent]
            doubts = self._denial_doubts(nouns, scene) + self._detector_doubts(nouns, reportable)
        in_words = self._reading.kind not in COUNTED_KINDS and any(self._reading.variables[:1])
        replies = self._replies(scene, referents) if in_words else {}
        return Remarks(
            [*self._doubts, *doubts],
            [*self._untaught, *(word for span in unknown for word in span.words)],
            bool(self._grounding.looked[scene]),
            replies,
            partial(self._likeness, scene),
        )

    def _likeness(self, scene: int, regions: Sequence[int]) -> list[float]:
        phrase = " ".join(span.text for span in self._reading.spans)
        return self._classifiers.judge.likeness(self._scenes.scene_at(scene), phrase, regions)

    def _untaught_doubt(self, word: str) -> Doubt:
        nearest = get_close_matches(word, self._classifiers.glossary.taught, 3, 0.7)
        hint = f"; it knows {', '.join(map(repr, nearest))}" if nearest else ""
        return Doubt("unknown-word", f"the model was not taught {word!r} in this use{hint}", [word])

    def _form_doubts(self) -> list[Doubt]:
        reading = self._reading
        quantified = [*reading.nodes["clauses"], *reading.nodes["links"]]
        takes_two = any(
            move.name.startswith(("SHARE", "COMPARE")) for gap in reading.moves for move in gap
        )
        lacks_a_number = not takes_two and any(
            needs_a_number(node.chosen.get("clause", node.chosen.get("link", "")))
            and reading.number_of(node) is None
            for node in quantified
        )
        if reading.kind == "unsupported" or not reading.variables:
            cause = "the model cannot answer this kind of text; it counts, checks and finds things"
        elif reading.is_too_deep:
            cause = "the text has more parts than the model can hold; ask about them one at a time"
        elif (
            lacks_a_number
            or min(reading.sureness, reading.kinds[reading.kind] + 0.3) < _LEAST_SURENESS
        ):
            cause = "the model is unsure how this text is put together; try plainer words"
        else:
            return []
        return [Doubt("unfamiliar-form", cause)]

    def _noun_doubt(self, noun: str, words: list[str], scene: int) -> Doubt:
        commonest = [
            name for name, _ in Counter(self._names_in(scene)).most_common(_MOST_NAMES_SHOWN)
        ]
        hint = f"; the names here include {', '.join(map(repr, commonest))}" if commonest else ""
        message = f"the model does not know {noun!r}, and no box has that name{hint}"
        return Doubt("unknown-word", message, words)

    def _denial_doubts(self, absent: Sequence[str], scene: int) -> list[Doubt]:
        """Some datasets box "no-helmet" and no people, and then "people with no helmet" is none."""
        names, spans = self._classifiers.names, self._reading.spans
        nouns = [spans[span].text for span in self._grounding.best]
        for name in dict.fromkeys(self._names_in(scene)):
            missing = " ".join(names.denied(name))
            denied = [
                one
                for one in nouns
                if missing and names.match(spelling_of(one), missing) > Match.BROADER
            ]
            if denied and (others := [noun for noun in absent if noun not in denied]):
                message = f"no box is named {others[0]!r}, but some are {name!r}; ask for that name"
                return [Doubt("unfamiliar-scene", message, others[0].split())]
        return []

    def _detector_doubts(
        self, absent: Sequence[str], reportable: Sequence[str] | None
    ) -> list[Doubt]:
        match = self._classifiers.names.match
        return [
            Doubt(
                "unfamiliar-scene",
                f"this detector never reports {noun!r}; {_OPEN_DETECTOR}",
                noun.split(),
            )
            for noun in (absent if reportable else ())
            if all(match(spelling_of(noun), name) <= Match.AKIN for name in reportable or ())
        ]

    def _replies(self, scene: int, referents: Tensor) -> dict[int | str, float]:
        glossary, reading = self._classifiers.glossary, self._reading
        members = np.flatnonzero(referents.cpu().numpy() > 0.5).tolist()
        if not members:
            return {glossary.nothing: 1 - float(referents.max())}
        index = self._scenes.name_index[scene]
        names = list(dict.fromkeys(self._scenes.names[index[one]] for one in members))
        if reading.kind not in glossary.looks.groups and all(names):
            return {", ".join(names): float(referents[members].min())}
        # Of several things that fit, the question may be about any.
        self._grounding.looked[scene] = True
        noun, total = self._grounding.noun_of(reading.variables[0][0]), Counter[int | str]()
        for member in members:
            own = self._classifiers.judge.answers(
                self._scenes.scene_at(scene), member, reading.kind, noun
            )
            total.update({word: chance / len(members) for word, chance in own.items()})
        return dict(total)

    def _names_in(self, scene: int) -> list[str]:
        own = self._scenes.name_index[scene][self._scenes.present[scene]]
        return [name for index in own.tolist() if (name := self._scenes.names[index])]
