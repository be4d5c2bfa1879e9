"""Turns a model's scores into probabilities, fitted on validation (Platt scaling)."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from groundling.runtime.probabilities import (
    Calibration,
    answer_log_probabilities,
    choice_log_probabilities,
)
from groundling.training.supervision import ANSWER, CHOICE, LABEL, SET
from groundling.training.task import Scored

_USUAL_LAPSE_LOGIT = -4.0


def calibrate(scored: Scored) -> Calibration:
    """Sentences and referents share one map, so a true sentence always has a referent."""
    truth, output, mask = scored.supervision, scored.output, scored.candidate_mask
    reached = truth.within_reach(output, mask)
    labelled, chosen = truth.kind == LABEL, (truth.kind == CHOICE) & reached
    in_sets = mask & (truth.kind == SET)[:, None]
    logits = torch.cat([output.sentence_logits[labelled], output.candidate_logits[in_sets]])
    answers = torch.cat([truth.label[labelled], truth.referents[in_sets]]).double()
    # Platt's targets stop short of 0 and 1, so that a flawless validation set is not certainty.
    trues, falses = answers.sum(), (1 - answers).sum()
    targets = torch.where(answers > 0, (trues + 1) / (trues + 2), 1 / (falses + 2))
    log_scale, shift = _minimise(
        lambda p: functional.binary_cross_entropy_with_logits(
            logits.double() * p[0].exp() + p[1], targets, reduction="sum"
        ),
        size=2,
    )
    of_truth = Calibration(scale=float(log_scale.exp()), shift=float(shift))
    if output.answer_logits is not None and (asked := (truth.kind == ANSWER) & reached).any():
        answer_scale = _answer_scale(output.answer_logits[asked].double(), truth.answer[asked])
        of_truth = of_truth.updated(answer_scale=answer_scale)
    if not chosen.any():
        return of_truth

    def scale_and_lapse(parameters: Tensor) -> tuple[Tensor, Tensor]:
        return parameters[0].exp(), (2 * parameters[1] + _USUAL_LAPSE_LOGIT).sigmoid()

    def choice_loss(parameters: Tensor) -> Tensor:
        fits, picked = output.candidate_logits[chosen].double(), truth.referents[chosen]
        return -choice_log_probabilities(fits, mask[chosen], *scale_and_lapse(parameters))[
            picked
        ].sum()

    scale, lapse = map(float, scale_and_lapse(_minimise(choice_loss, size=2)))
    return of_truth.updated(choice_scale=scale, lapse=lapse)


def _answer_scale(logits: Tensor, columns: Tensor) -> float:
    def loss(parameters: Tensor) -> Tensor:
        answers = answer_log_probabilities(logits, parameters[0].exp())
        return functional.nll_loss(answers, columns, reduction="sum")

    return float(_minimise(loss, size=1).exp())


def _minimise(loss: Callable[[Tensor], Tensor], size: int) -> Tensor:
    """A prior at zero, which is no change, decides where the rows are few or none."""
    parameters = torch.zeros(size, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([parameters], max_iter=100, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        value = loss(parameters) + parameters.square().sum()
        value.backward()
        return value

    optimiser.step(step)
    return parameters.detach()
