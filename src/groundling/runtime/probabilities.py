"""From a model's logits to calibrated probabilities."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from groundling.records import Record

RULED_OUT = -1e4
"""A logit or log probability of what cannot be. It is finite, so that sums of it are."""
VACANCY = -12.0
"""The log score of a word whose argument has no region."""


class Calibration(Record):
    """`scale` and `shift` act on the logit that a text is true, `choice_scale` on a choice's.

    `lapse` is the share of forced choices in which the text is no guide to the target.
    `answer_scale` is the inverse of the temperature of the answers to a question.
    """

    scale: float = 1.0
    shift: float = 0.0
    choice_scale: float = 1.0
    lapse: float = Field(default=0.0, ge=0, le=1)
    answer_scale: float = 1.0

    def of_truth(self, logits: Tensor) -> Tensor:
        return logits * self.scale + self.shift

    def of_choice(self, logits: Tensor, candidate_mask: Tensor) -> Tensor:
        """Log probabilities: a listener picks candidates in proportion to how well they fit."""
        return choice_log_probabilities(logits, candidate_mask, self.choice_scale, self.lapse)

    def of_answer(self, logits: Tensor) -> Tensor:
        return answer_log_probabilities(logits, self.answer_scale)


def answer_log_probabilities(logits: Tensor, scale: Tensor | float) -> Tensor:
    scaled = logits.clamp(min=RULED_OUT) * scale
    return scaled.masked_fill(logits <= RULED_OUT, -1e9).log_softmax(1)


def choice_log_probabilities(
    logits: Tensor, candidate_mask: Tensor, scale: Tensor | float, lapse: Tensor | float
) -> Tensor:
    attentive = (logsigmoid(logits) * scale).masked_fill(~candidate_mask, -1e9).log_softmax(1)
    if not lapse:
        return attentive
    guess = lapse / candidate_mask.sum(1, keepdim=True).clamp(min=1).to(attentive)
    return (attentive.exp() * (1 - lapse) + guess).log().masked_fill(~candidate_mask, -1e9)


UNCALIBRATED = Calibration()


def logit_of(log_probability: Tensor) -> Tensor:
    return log_probability - torch.log(1e-6 - torch.expm1(log_probability.clamp(max=0)))
