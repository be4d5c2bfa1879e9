"""How well a phrase fits each candidate, when it is said of the target and when it is denied."""

from dataclasses import dataclass

import torch
from torch import Tensor

from groundling.models.nes.settings import ramp
from groundling.runtime.holders import NO_PARENT
from groundling.runtime.interface import ModelInput
from groundling.runtime.probabilities import RULED_OUT

_SUREST = 1e-6
_NONE_FITS = 0.003
"""Where the candidates fit a phrase far worse than this, denying it rules none out."""
_MISTAKEN_DENIAL = 1e-3
_FIRST_WEIGHT, _GROWS_FROM = 0.02, 0.6


@dataclass(frozen=True)
class Candidates:
    """Words describe `things`: the candidates themselves, or else what they hold."""

    mask: Tensor  # [batch, region]
    things: Tensor  # [batch, region]
    owners: Tensor | None  # [batch, region]: each thing's candidate, if any candidate is a holder
    weight: float = 1.0  # how far one held thing counts

    @classmethod
    def of(cls, batch: ModelInput, progress: float) -> "Candidates":
        mask = batch.candidate_mask
        if not batch.only_holders or batch.parents is None:
            return cls(mask, mask, None)
        parents = batch.parents[batch.scene_index]
        held = parents != NO_PARENT
        things = torch.where(held.any(1, keepdim=True), held, mask)
        regions = torch.arange(mask.shape[1], device=mask.device)
        # A new word half fits everything, so a full holder would surely fit and teach nothing.
        weight = _FIRST_WEIGHT ** (1 - ramp(progress, _GROWS_FROM, 1))
        return cls(mask, things, torch.where(held, parents, regions), weight)

    def said(self, log_fits: Tensor) -> Tensor:
        """[batch, phrase, region], as logs: from each thing's fit, that some thing of it fits."""
        if self.owners is not None:
            misses = (-log_fits.exp().clamp(max=1 - _SUREST)).log1p() * self.things[:, None]
            owners = self.owners[:, None].expand_as(misses)
            none_fits = torch.zeros_like(misses).scatter_add(2, owners, self.weight * misses)
            log_fits = (_SUREST**4 - none_fits.expm1()).log()
        return log_fits.masked_fill(~self.mask[:, None], RULED_OUT)


def shares_of_fit(said: Tensor) -> Tensor:
    """[..., region]. "Not the dark green" rules out the best fit, however poor or good it is."""
    fits = said.exp()
    return fits / (fits.sum(-1, keepdim=True) + _NONE_FITS)


def denied(said: Tensor) -> Tensor:
    """[..., region], as logs."""
    return (1 - (1 - _MISTAKEN_DENIAL) * shares_of_fit(said)).log()
