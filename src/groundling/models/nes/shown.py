"""The steps of an explanation that stand for sets of things, each beside its formula."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor

from groundling.logic import formulas
from groundling.logic.formulas import Things
from groundling.runtime.explanation import Asked, Operator, Step

F = TypeVar("F", covariant=True)


class Shown(NamedTuple, Generic[F]):
    formula: F
    step: Step


class SetSteps:
    """All `scores` are [region], and may go on past the scene's last region."""

    def __init__(self, asked: Asked) -> None:
        self._asked, self._region_count = asked, asked.scene.region_count or 0

    def _predicate(self, word: int, scores: Tensor) -> Shown[Things]:
        name = self._asked.words[word]
        return Shown(formulas.Is(name), self._step("predicate", name, scores, words=[word]))

    def _complement(
        self, things: Shown[Things], scores: Tensor, words: Sequence[int] = ()
    ) -> Shown[Things]:
        step = self._step("not", "¬", scores, things, words=words)
        return Shown(formulas.Not(things.formula), step)

    def _joined(self, how: Operator, parts: list[Shown[Things]], scores: Tensor) -> Shown[Things]:
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return Shown(formulas.ANYTHING, self._step("anything", "⊤", scores))
        join, sign = (formulas.And, "∧") if how == "and" else (formulas.Or, "∨")
        return Shown(join(tuple(p.formula for p in parts)), self._step(how, sign, scores, *parts))

    def _step(
        self,
        operator: Operator,
        label: str,
        scores: Tensor,
        *operands: Shown[Things],
        words: Sequence[int] = (),
        rivals: Sequence[int] = (),
    ) -> Step:
        return Step(
            operator,
            label,
            tuple(words),
            scores=tuple(scores[: self._region_count].clamp(0, 1).tolist()),
            members=self._members(scores),
            rivals=tuple(rivals),
            operands=tuple(operand.step for operand in operands),
        )

    def _members(self, scores: Tensor) -> tuple[int, ...]:
        return tuple((scores[: self._region_count] > 0.5).nonzero()[:, 0].tolist())
