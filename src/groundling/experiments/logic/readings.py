"""Whether explanations show the generator's own formulas, and how wrong answers were read."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from groundling.data.schema import Example
from groundling.evaluation.report import Evaluation
from groundling.experiments.logic.equivalence import are_equivalent
from groundling.experiments.logic.grounding import MeaninglessError, formula_of, grounded
from groundling.grounder import Grounder
from groundling.inference.answer import Answer
from groundling.logic import formulas
from groundling.logic.formulas import Formula
from groundling.logic.notation import from_data, to_text
from groundling.worlds.shapeworld.vocabulary import COLORS

_SENTENCES_CHECKED = 600
_FAILURES_KEPT = 15


def formula_agreement(grounder: Grounder, examples: Sequence[Example]) -> dict[str, Any]:
    """Of a sample of English rows, those whose explanation has an equivalent formula.

    `right_but_for_idle_words` also allows a function word to be shown as a property.
    """
    sample = Random(0).sample(examples, min(len(examples), _SENTENCES_CHECKED))
    answered = [(example, _answer(grounder, example)) for example in sample]
    wrong = [pair for pair in answered if not has_true_formula(*pair)]
    right = len(sample) - len(wrong)
    idle = sum(has_true_formula(*pair, idle_words=True) for pair in wrong)
    return {
        "right": right,
        "n": len(sample),
        "right_but_for_idle_words": right + idle,
        "wrong_by_kind": dict(Counter(example.tags[0] for example, _ in wrong)),
        "misread": [_reading(*pair) for pair in wrong[:_FAILURES_KEPT]],
    }


def has_true_formula(example: Example, answer: Answer, *, idle_words: bool = False) -> bool:
    assert answer.explanation is not None
    try:
        shown = grounded(formula_of(answer.explanation), idle_words=idle_words)
    except MeaninglessError:
        return False
    true = from_data(example.annotations["formula"])
    if isinstance(shown, formulas.Which):
        shown = formulas.Which("color" if answer.answer in COLORS else "shape", shown.things)
    elif example.target is not None:
        shown = _referents(shown)
    return are_equivalent(true, shown)


def wrong_answers(grounder: Grounder, evaluation: Evaluation) -> list[dict[str, Any]]:
    """A few of the rows that were answered wrongly, with how each was read."""
    wrong = [outcome.example for outcome in evaluation.outcomes if not outcome.correct]
    sample = Random(0).sample(wrong, min(len(wrong), _FAILURES_KEPT))
    return [_reading(example, _answer(grounder, example)) for example in sample]


def _referents(formula: Formula) -> Formula:
    """A phrase is shown as a sentence, and refers to the things that its first clause counts."""
    match formula:
        case formulas.Quantified(_, restrictor, scope):
            return formulas.all_of(restrictor, scope)
        case formulas.CountsCompared(first=first) | formulas.Connected(first=first):
            return _referents(first)
    return formula


def _answer(grounder: Grounder, example: Example) -> Answer:
    asking = grounder.ask if example.answer is not None else grounder.find
    return (asking if example.label is None else grounder.verify)(example.scene, example.text or "")


def _reading(example: Example, answer: Answer) -> dict[str, Any]:
    expected, given = next(
        pair
        for pair in [
            (example.label, answer.verdict),
            (example.answer, answer.answer),
            (example.target, answer.referents),
        ]
        if pair[0] is not None
    )
    true = example.annotations.get("formula")
    return {
        "text": example.text,
        "read_as": answer.explanation and answer.explanation.logical_form,
        "formula": true and to_text(from_data(true)),
        "expected": expected,
        "answered": given,
    }
