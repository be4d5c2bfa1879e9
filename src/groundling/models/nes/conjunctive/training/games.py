"""Reference games in people's own words: few messages, each a forced choice.

A choice says only that the text fits its target better than two or three other things. But a
speaker says a word of a thing the more often the better it fits, so a word that was said of this
target is also evidence about all the targets that it was not said of (McDowell and Goodman,
"Learning from Omission").
"""

from dataclasses import replace

from torch import Tensor
from torch.nn import functional

from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.training.objective import TARGET_FITS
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
    return run.open_text is not None and card.supervision == ("choice",)


def game_card(card: ModelCard) -> ModelCard:
    """Words are about the candidate unless the messages show otherwise."""
    thresholds = card.thresholds.updated(
        subject_prior=_SUBJECT_PRIOR,
        scopes="polarity" not in card.config.ablate,
        within_holders=card.only_holders,
    )
    return card.updated(thresholds=thresholds)


class GameObjective(Objective):
    def __init__(self, run: Run) -> None:
        super().__init__(run.task, OpenText(max(len(run.task.training_rows), _FEWEST_ROWS)))

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        inputs, model = batch.inputs, network.model
        assert isinstance(model, Nes)
        output = network.run(inputs)
        loss = supervised_loss(output, batch)
        targets = batch.supervision.referents.int().argmax(1).to(inputs.events.device)
        logits = output.candidate_logits.gather(1, targets[:, None].to(loss.total.device))
        total = loss.total + TARGET_FITS * functional.softplus(-logits).mean()
        if not inputs.only_holders:
            fits = model.said_of(inputs, inputs.events[inputs.scene_index, targets])
            total = total + _OMISSION * omission_loss(fits, inputs.word_mask).mean().cpu()
        return replace(loss, total=total)


def omission_loss(fits: Tensor, word_mask: Tensor) -> Tensor:
    """[text]: the surprise at each word's being said of its own target, of all the targets.

    `fits` [text, word, target] has the text's own target on the diagonal. How often a word is said
    at all cancels out, so one that fits everything costs nothing.
    """
    chances = _SLIPS + fits
    own = chances.diagonal(dim1=0, dim2=2).T
    return ((chances.mean(-1).log() - own.log()) * word_mask).sum(1)
