"""How badly a reading does on a row."""

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.counting import counts
from groundling.models.nes.logic.execution import Execution, the_one
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.settings import ramp
from groundling.training.objective import TrainingBatch
from groundling.training.supervision import ANSWER, CHOICE, SET

_TARGET_FITS = 0.1


def reading_losses(
    model: LogicNes,
    batch: TrainingBatch,
    heard: Heard,
    execution: Execution,
    rows: Tensor,
    least_floor: float = 0.0,
) -> Tensor:
    """[reading], by the kind of supervision. A floor keeps one wrong row from deciding a group."""
    floor = max(0.1 - 0.05 * ramp(model.progress, 0, 0.8), least_floor)
    truth, device = batch.supervision, rows.device
    kind, referents = truth.kind.to(device)[rows], execution.referents

    def surprise(chance: Tensor) -> Tensor:
        return -(floor + (1 - floor) * chance).log()

    holds = truth.holds().to(device)[rows]
    losses = surprise(torch.where(holds, execution.truths, 1 - execution.truths))
    targets = truth.referents[:, : referents.shape[1]].to(device)[rows]
    allowed = referents * batch.inputs.candidate_mask[rows]
    if (kind == SET).any():
        each = surprise(torch.where(targets, allowed, 1 - allowed)).sum(1)
        losses = torch.where(kind == SET, 0.7 * each + 0.3 * losses, losses)
    if (kind == CHOICE).any():
        # A choice fixes only the ratios of scores, which could otherwise all sink to 0.
        fit = (allowed * targets).sum(1)
        chosen = surprise(fit / (allowed.sum(1) + 1e-12)) + _TARGET_FITS * surprise(fit)
        losses = torch.where(kind == CHOICE, chosen, losses)
    if (kind == ANSWER).any():
        words = model.answer_words(batch.inputs, heard)[rows]
        words = (words * the_one(referents, outright=False)[:, None]).sum(-1)
        # The last column is for an answer out of reach.
        answers = functional.pad(torch.cat([words, counts(referents)], dim=1), (0, 1))
        column = truth.answer.to(device)[rows, None].clamp(0, answers.shape[1] - 1)
        losses = torch.where(kind == ANSWER, surprise(answers.gather(1, column)[:, 0]), losses)
    return losses
