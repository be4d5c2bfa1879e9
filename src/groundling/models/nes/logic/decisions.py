"""The choices within an operator: its sides, its numeral and the like.

They stay open in training, as probabilities, and are made outright when the model answers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional


@dataclass
class Decisions:
    """In training a reading may be a trial: its choices are turned at random, to escape a trap.

    "No square is above a circle" can pass for "a square is above no circle", and every small
    step from one to the other is for the worse. A trial that does well becomes a target.
    """

    outright: bool
    trials: Tensor | None = None  # [reading, operator]: uniform draws, or negative if no trial
    empty_holders: float = 1.0  # how far a thing that holds nothing may pass for a holder
    plain: Tensor | None = None  # [reading]: whether its quantifiers all say "some"
    sides: Tensor | None = None  # [reading]: the side that its compared counts must be on, or -1
    independent_rivals: bool = False  # whether a ranking's places are counted so, and not by rank
    exhaustive: bool = False  # whether a holder's phrases may be said to list all that it holds
    sharpness: Tensor | float = 0.0  # the squared size of all the logits
    trial_losses: list[tuple[Tensor, Tensor]] = field(default_factory=list)  # readings, losses

    def one_of(
        self, logits: Tensor, prior: Sequence[float], trial: tuple[Tensor, int] | None = None
    ) -> Tensor:
        """[node, option], summing to 1. `trial` is the nodes' readings and their operator."""
        logits = self._with_prior(logits, prior)
        if self.outright:
            return functional.one_hot(logits.argmax(-1), len(prior)).to(logits)
        chances = logits.softmax(-1)
        if trial is None or self.trials is None:
            return chances
        # The draw's later digits decide, so that this is independent of `any_of`. Half stay open.
        draw = torch.where(self.trials[trial] < 0, -1, 2 * (64 * self.trials[trial]).frac() - 1)
        option = (draw.clamp(min=0) * len(prior)).long().clamp(max=len(prior) - 1)
        loss = functional.cross_entropy(logits, option, reduction="none")
        self.trial_losses.append((trial[0], loss * (draw >= 0)))
        tried = functional.one_hot(option, len(prior)).to(logits)
        return torch.where(draw[:, None] >= 0, tried, chances)

    def any_of(
        self, logits: Tensor, prior: Sequence[float], trial: tuple[Tensor, int] | None = None
    ) -> Tensor:
        """[node, option], each a yes or a no."""
        logits = self._with_prior(logits, prior)
        if self.outright:
            return (logits > 0).to(logits)
        chances = logits.sigmoid()
        if trial is None or self.trials is None:
            return chances
        draw = self.trials[trial][:, None]
        tried = torch.where(draw > 0.5, 1 - chances, chances).detach()
        loss = functional.binary_cross_entropy_with_logits(logits, tried, reduction="none")
        self.trial_losses.append((trial[0], (loss * (draw >= 0)).sum(1)))
        return torch.where(draw >= 0, tried, chances)

    def unless_plain(self, reading: Tensor, chances: Tensor, usual: Sequence[int]) -> Tensor:
        """[node, option]: the `usual` choice for the nodes of plain readings, as a trial."""
        if self.plain is None:
            return chances
        return self._imposed(self.plain[reading], reading, chances, chances.new_tensor(usual))

    def sides_of_counts(self, logits: Tensor, prior: Sequence[float], reading: Tensor) -> Tensor:
        """[node, side]: whether fewer, as many and more are allowed."""
        chances = self.any_of(logits, prior)
        if self.sides is None:
            return chances
        side = self.sides[reading]
        tried = functional.one_hot(side.clamp(min=0), 3).to(chances)
        return self._imposed(side >= 0, reading, chances, tried)

    def _imposed(self, is_tried: Tensor, reading: Tensor, chances: Tensor, tried: Tensor) -> Tensor:
        misses = -(1 - (chances - tried).abs()).clamp(min=1e-6).log().sum(1)
        self.trial_losses.append((reading, misses * is_tried))
        return torch.where(is_tried[:, None], tried, chances)

    def _with_prior(self, logits: Tensor, prior: Sequence[float]) -> Tensor:
        if not self.outright:
            self.sharpness = self.sharpness + logits.square().sum()
        return logits + logits.new_tensor(prior)
