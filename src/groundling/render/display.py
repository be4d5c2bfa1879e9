"""Answers and explanations that show themselves, in `print` and in a notebook."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.render.page import answer_fragment
from groundling.render.terminal import answer_text
from groundling.runtime.explanation import Explanation


@dataclass(frozen=True, kw_only=True)
class ShownExplanation(Explanation):
    _answer: Answer = field(repr=False, compare=False)
    _question: Question = field(repr=False, compare=False)

    def __str__(self) -> str:
        return answer_text(self._answer, self._question)

    def _repr_html_(self) -> str:
        return answer_fragment(self._answer, self._question)


@dataclass(frozen=True)
class ShownAnswer(Answer):
    _question: Question = field(default="verify", repr=False, compare=False)

    def __str__(self) -> str:
        return answer_text(self, self._question)

    def _repr_html_(self) -> str:
        return answer_fragment(self, self._question)

    def to_dict(self) -> dict[str, Any]:
        row = super().to_dict()
        del row["_question"]
        return row


def displayable(answer: Answer, question: Question) -> Answer:
    """The same answer, which renders itself only when it is shown."""
    shown = ShownAnswer(**_values(answer, Answer), _question=question)
    if answer.explanation is None:
        return shown
    values = _values(answer.explanation, Explanation)
    explanation = ShownExplanation(**values, _answer=answer, _question=question)
    return replace(shown, explanation=explanation)


def shown_as(answer: Answer) -> Question:
    """How a `Grounder` took the text of this answer."""
    assert isinstance(answer, ShownAnswer)
    return answer._question


def _values(instance: object, kind: type[Answer] | type[Explanation]) -> dict[str, Any]:
    return {item.name: getattr(instance, item.name) for item in fields(kind)}
