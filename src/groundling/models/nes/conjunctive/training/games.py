"""Reference games in people's own words: few messages, each a forced choice.

A choice says only that the text fits its target better than two or three other things. But a
speaker says a word of a thing the more often the better it fits, so a word that was said of this
target is also evidence about all the targets that it was not said of (McDowell and Goodman,
"Learning from Omission").
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.holders import NesWithinHolders
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.training.objective import TARGET_FITS
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective, TrainingBatch, supervised_loss
from groundling.training.open_text import OpenText

_OMISSION = 0.5
_SLIPS = 0.02
"""How often a word is said of what it does not fit, beside what it does."""
_SUBJECT_PRIOR = 4.0
_FEWEST_ROWS = 300
"""The ridge for fewer rows than this would leave a word that was met twice with no meaning."""


def is_game(run: Run, card: ModelCard) -> bool:
    """Holders that have looks of their own, or are not the candidates, need the logic."""
    is_simple = not card.holders or (card.only_holders and card.plain_holders)
    return run.open_text is not None and card.supervision == ("choice",) and is_simple


def game_card(card: ModelCard) -> ModelCard:
    """Words are about the candidate unless the messages show otherwise."""
    thresholds = card.thresholds.updated(
        subject_prior=_SUBJECT_PRIOR,
        scopes="polarity" not in card.config.ablate,
        within_holders=card.only_holders,
    )
    return card.updated(thresholds=thresholds)


class GameObjective(Objective):
    def __init__(self, run: Run, card: ModelCard) -> None:
        rows = max(len(run.task.training_rows), _FEWEST_ROWS)
        start = NesWithinHolders.sparse_from if card.only_holders else 0.0
        super().__init__(run.task, OpenText(rows, start))

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        inputs, model = batch.inputs, network.model
        assert isinstance(model, Nes)
        output = network.run(inputs)
        loss = supervised_loss(output, batch)
        targets = batch.supervision.referents.int().argmax(1).to(inputs.events.device)
        logits = output.candidate_logits.gather(1, targets[:, None].to(loss.total.device))
        total = loss.total + TARGET_FITS * functional.softplus(-logits).mean()
        omission = omission_loss(_fits(model, inputs, targets), inputs.word_mask)
        return replace(loss, total=total + _OMISSION * omission.mean().cpu())


def _fits(model: Nes, batch: ModelInput, targets: Tensor) -> Tensor:
    """[text, word, target]. A word fits a holder by its mean fit to the things held."""
    events = batch.events[batch.scene_index]
    if not batch.only_holders or batch.parents is None:
        return model.said_of(batch, events[torch.arange(len(targets)), targets])
    owners, regions = (batch.parents[batch.scene_index] == targets[:, None]).nonzero().unbind(1)
    shares = functional.normalize(functional.one_hot(owners, len(targets)).to(events), p=1, dim=0)
    return model.said_of(batch, events[owners, regions]) @ shares


def omission_loss(fits: Tensor, word_mask: Tensor) -> Tensor:
    """[text]: the surprise at each word's being said of its own target, of all the targets.

    `fits` [text, word, target] has the text's own target on the diagonal. How often a word is said
    at all cancels out, so one that fits everything costs nothing.
    """
    chances = _SLIPS + fits
    own = chances.diagonal(dim1=0, dim2=2).T
    return ((chances.mean(-1).log() - own.log()) * word_mask).sum(1)
