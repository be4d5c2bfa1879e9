"""Rows of the logical kinds.

Real classes are far from equally common, so "there are at least three pawns" would give its label
away. Each statement and question is therefore written for two scenes, with different answers.
"""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any, TypeAlias

from groundling.logic.formulas import (
    Connected,
    CountsCompared,
    Formula,
    HowMany,
    Quantified,
    Ranked,
    Related,
    Which,
    subformulas,
)
from groundling.logic.notation import to_data
from groundling.worlds.describe.logical_forms import Draft, Drafter, LogicalKind
from groundling.worlds.describe.logical_wording import Wording
from groundling.worlds.describe.meaning import NounPhrase, Relation
from groundling.worlds.describe.sampling import Sampler
from groundling.worlds.describe.truth import SceneTruth

Row: TypeAlias = dict[str, Any]
"""Keyword arguments of `Example`."""
_Value: TypeAlias = bool | int | str | list[int]

_PARTNER_TRIES = 6
_PATIENCE = 12
"""Drafts in a row that add nothing, before a scene is taken to have no more of a kind to say."""


class LogicalWriter:
    """Writes up to `limit` rows for each of a batch of scenes from one split."""

    def __init__(
        self,
        scenes: Sequence[SceneTruth],
        limit: int,
        held_out: Sequence[frozenset[str]],
        rng: Random,
    ) -> None:
        self._scenes = scenes
        self._limit = limit
        self._held_out = held_out
        self._rng = rng
        self._rows: list[dict[Formula, Row]] = [{} for _ in scenes]
        self._referent_counts: Counter[int] = Counter()

    def write(
        self, kinds: Sequence[LogicalKind], wording: Wording, relations: Sequence[Relation]
    ) -> list[list[Row]]:
        rng = self._rng
        drafters = [Drafter(Sampler(scene, relations, rng), wording, rng) for scene in self._scenes]
        lively = {kind: list(range(len(self._scenes))) for kind in rng.sample(kinds, len(kinds))}
        written = dict.fromkeys(lively, 0)
        while lively:
            kind = min(lively, key=written.__getitem__)
            scene = rng.choice(lively[kind])
            for _ in range(_PATIENCE if self._has_room(scene) else 0):
                if (draft := drafters[scene].draft(kind)) and (
                    added := self._add(kind, draft, scene)
                ):
                    written[kind] += added
                    break
            else:
                lively[kind].remove(scene)
                if not lively[kind]:
                    del lively[kind]
        return [list(rows.values()) for rows in self._rows]

    def _has_room(self, scene: int) -> bool:
        return len(self._rows[scene]) < self._limit

    def _add(self, kind: LogicalKind, draft: Draft, scene: int) -> int:
        """The number of rows that the draft gave."""
        value = self._value(kind, draft, scene)
        if value is None:
            return 0
        if isinstance(value, list):
            counts, size = self._referent_counts, min(len(value), 2)
            if size == 0 and 2 * counts[0] > counts[1]:
                return 0
            counts[size] += 1
            self._record(kind, draft, scene, value)
            return 1
        others = [
            other for other in range(len(self._scenes)) if other != scene and self._has_room(other)
        ]
        others = self._rng.sample(others, min(len(others), _PARTNER_TRIES))
        # Scenes that have all that the sentence names give near misses, so they come first.
        for other in sorted(others, key=lambda other: not self._has_all(draft, other)):
            contrast = self._value(kind, draft, other)
            if contrast is not None and contrast != value:
                self._record(kind, draft, scene, value)
                self._record(kind, draft, other, contrast)
                return 2
        return 0

    def _has_all(self, draft: Draft, scene: int) -> bool:
        return all(map(self._scenes[scene].fitting, draft.phrases))

    def _value(self, kind: LogicalKind, draft: Draft, scene: int) -> _Value | None:
        """None if the draft is undecided in the scene, does not suit it, or was said of it."""
        truth, formula = self._scenes[scene], draft.formula
        evaluator = truth.evaluator
        if formula in self._rows[scene] or (kind == "holder" and not truth.knows_parents):
            return None
        for things, least, most in draft.presuppositions:
            members = evaluator.membership(things)
            if not least <= members.count(True) <= len(members) - members.count(False) <= most:
                return None
        if isinstance(formula, Quantified | CountsCompared | Connected):
            return evaluator.truth(formula)
        if not isinstance(formula, HowMany | Which):
            return evaluator.members(formula)
        answer = evaluator.answer(formula)
        # A question and its answer must not combine words that are held out.
        if isinstance(answer, str) and _with_answer(draft, answer) not in truth.lexicon.phrases:
            return None
        return answer

    def _record(self, kind: LogicalKind, draft: Draft, scene: int, value: _Value) -> None:
        parts = subformulas(draft.formula)
        tags: list[str] = [kind, *(part.relation for part in parts if isinstance(part, Related))]
        tags += [part.order for part in parts if isinstance(part, Ranked)]
        if isinstance(value, list):
            tags.append(("none", "one", "several")[min(len(value), 2)])
        elif value is False and self._has_all(draft, scene):
            tags.append("near-miss")
        phrases = [_with_answer(draft, value)] if isinstance(value, str) else []
        if any(words <= p.words for words in self._held_out for p in draft.phrases + phrases):
            tags.append("held-out")
        self._rows[scene][draft.formula] = {
            "text": draft.text,
            {bool: "label", list: "target"}.get(type(value), "answer"): value,
            "tags": tags,
            "annotations": {"formula": to_data(draft.formula)},
        }


def _with_answer(question: Draft, answer: str) -> NounPhrase:
    noun = question.phrases[0].noun
    return NounPhrase(answer) if noun is None else NounPhrase(noun, (answer,))
