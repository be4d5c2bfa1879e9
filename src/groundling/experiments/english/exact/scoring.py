"""A model's marks on the exact questions, and the mistakes that its makers may look at."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from groundling.data.images import image_size
from groundling.data.schema import Box, Example
from groundling.experiments.english.exact.cases import SCENES_A_WORDING, Case, Value, draw_cases
from groundling.experiments.english.exact.wordings import read_wordings
from groundling.grounder import Grounder
from groundling.inference.answer import Answer
from groundling.logic.notation import to_text

_QUICK_STRIDE = 25


@dataclass(frozen=True)
class Failure:
    kind: str
    text: str
    size: tuple[int, int]
    names: Sequence[str]
    boxes: Sequence[Box]
    expected: Value
    got: Value | str | None
    formula: str
    """The true one."""
    classes: dict[str, str]
    nouns: str
    doubts: list[str]


def cases_of(part: str, kinds: Collection[str] = (), quick: bool = False) -> list[Case]:
    wordings = [one for one in read_wordings(part) if one.kind in kinds or not kinds]
    stride, count = (_QUICK_STRIDE, 1) if quick else (1, SCENES_A_WORDING)
    return [case for wording in wordings[::stride] for case in draw_cases(wording, count)]


def reply(answer: Answer, expected: Value) -> Value | str | None:
    """The field of the answer that the question calls for."""
    if isinstance(expected, bool):
        return answer.verdict
    return answer.answer if isinstance(expected, int) else answer.referents


def is_right(answer: Answer, expected: Value) -> bool:
    return reply(answer, expected) == expected


def _answers(grounder: Grounder, cases: Iterable[Case]) -> Iterable[Answer]:
    """The rows have no labels, so the model must tell for itself what is being asked."""
    return grounder.predict(Example(case.scene, case.text) for case in cases)


def mark(grounder: Grounder, part: str, quick: bool = False) -> list[dict[str, Any]]:
    """A record for each case. It holds no text, since the test part is not to be read."""
    cases = cases_of(part, quick=quick)
    numbers = {one: number for number, one in enumerate(read_wordings(part))}
    return [
        {
            "kind": case.wording.kind,
            "nouns": case.nouns,
            "wording": numbers[case.wording],
            "right": is_right(answer, case.expected),
            "doubted": bool(answer.doubts),
        }
        for case, answer in zip(cases, _answers(grounder, cases), strict=True)
    ]


def development_failures(grounder: Grounder, kinds: Collection[str] = ()) -> list[Failure]:
    """The development part's wrong answers, of these kinds or of all."""
    cases, failures = cases_of("development", kinds), []
    for case, answer in zip(cases, _answers(grounder, cases), strict=True):
        if (got := reply(answer, case.expected)) != case.expected:
            failures.append(
                Failure(
                    case.wording.kind,
                    case.text,
                    image_size(case.scene.image or ""),
                    case.scene.names or (),
                    case.scene.boxes or (),
                    case.expected,
                    got,
                    to_text(case.formula),
                    case.classes,
                    case.nouns,
                    [doubt.message for doubt in answer.doubts],
                )
            )
    return failures
