"""Whether a text is taken as a statement, a referring phrase or a question."""

from typing import Literal, get_args

import torch

from groundling.data.kinds import Kind, kind_of
from groundling.data.schema import Example
from groundling.models.card import ModelCard
from groundling.runtime.interface import ModelOutput

Question = Literal["verify", "find", "ask"]
"""What is wanted of a text, in the order of a model's `kind_logits`."""

_QUESTIONS: tuple[Question, ...] = get_args(Question)
_OF_KIND: dict[str, Question] = {
    "label": "verify",
    "choice": "find",
    "set": "find",
    "answer": "ask",
}


def question_of_kind(kind: Kind) -> Question:
    return _OF_KIND[kind]


def question_of(example: Example) -> Question | None:
    """What a row's own supervision asks for, if it has any."""
    return _OF_KIND[kind_of(example)] if example.supervised else None


def questions_heard(card: ModelCard, output: ModelOutput) -> list[Question]:
    """For each text, the likeliest of the kinds that the model was trained on.

    A model that cannot tell them apart prefers a question to a statement, and that to a phrase.
    """
    taught = {_OF_KIND[kind] for kind in card.supervision}
    if output.kind_logits is None:
        order: tuple[Question, ...] = ("ask", "verify", "find")
        return [next(one for one in order if one in taught)] * len(output.sentence_logits)
    untaught = torch.tensor([question not in taught for question in _QUESTIONS])
    best = output.kind_logits.masked_fill(untaught, -torch.inf).argmax(1)
    return [_QUESTIONS[index] for index in best.tolist()]
