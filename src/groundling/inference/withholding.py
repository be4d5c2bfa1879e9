"""An answer that is only a doubt."""

from dataclasses import replace
from typing import Any

from groundling.inference.answer import Answer

_GUESSES = (
    *("verdict", "probability", "referent", "candidate_probabilities", "candidate_fits"),
    *("referents", "answer", "answer_probability", "_answer_probabilities"),
)


def withheld(answer: Answer) -> Answer:
    """For a model that saw nothing of a picture, whose "false", "none" or 0 is not even a guess."""
    blanks: dict[str, Any] = dict.fromkeys(_GUESSES)
    return replace(answer, **blanks)


def is_withheld(answer: Answer) -> bool:
    saw_nothing = any(doubt.kind == "unfamiliar-scene" for doubt in answer.doubts)
    return saw_nothing and all(getattr(answer, name) is None for name in _GUESSES)
