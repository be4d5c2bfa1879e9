"""Two penalties on the routing. Both are gone before training ends, leaving the paper's loss."""

import math
from collections.abc import Collection

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.settings import ramp

_IMPRINTING = 0.03
"""The share of training in which the router only learns its start."""
_LEANING_WEIGHT = 0.01
_LEANING_PER_VARIABLE = 8.0
_LEAST_GROUNDED = 0.6
_TINY = 1e-30


def routing_penalty(
    routing: Tensor, word_mask: Tensor, progress: float, ablate: Collection[str]
) -> Tensor | float:
    """For routing [batch, word, slot, variable], with the background last."""
    grounding = 1 - ramp(progress, 0.7, 0.85)
    leaning = 1 if progress < _IMPRINTING else _LEANING_WEIGHT * (1 - ramp(progress, 0.3, 0.6))
    total: Tensor | float = 0.0
    if grounding and "plasticity" not in ablate:
        total = total + grounding * silence(routing)[word_mask].mean()
    if leaning and "position-prior" not in ablate:
        total = total + leaning * distance_from_start(routing, word_mask)[word_mask].mean()
    return total


def silence(routing: Tensor) -> Tensor:
    """[batch, word]: how far a word falls short of reading any event.

    Once "red" has its meaning, the quickest gain on "not red" is to give it the background alone.
    It then sees no colour, and no gradient leads from there to the opposite meaning.
    """
    grounded = routing[..., :-1].sum((-1, -2)).clamp(min=_TINY)
    return (math.log(_LEAST_GROUNDED) - grounded.log()).relu()


def distance_from_start(routing: Tensor, word_mask: Tensor) -> Tensor:
    """[batch, word]: the mean squared difference of the logits from `_start`'s.

    A choice that is ruled out, as in a given or a restricted routing, does not count.
    """
    is_open = routing > 0
    gaps = (routing.clamp(min=_TINY).log() - _start(routing, word_mask)) * is_open
    offsets = gaps.sum(-1, keepdim=True) / is_open.sum(-1, keepdim=True).clamp(min=1)
    return ((gaps - offsets) * is_open).square().mean((-1, -2))


def _start(routing: Tensor, word_mask: Tensor) -> Tensor:
    """Early words lean to early variables, which parts the variables alike in every sentence.

    Each further slot leans to the next variable, but more to the background.
    """
    _, length, slots, choices = routing.shape
    count = choices - 1
    places, variables = (torch.arange(n, device=routing.device) + 0.5 for n in (length, count))
    gaps = (places / word_mask.sum(1, keepdim=True))[..., None] - variables / count
    first = (-_LEANING_PER_VARIABLE * count * gaps.square()).log_softmax(-1)
    by_slot = [
        functional.pad(first.roll(slot, -1), (0, 1), value=1.0 if slot else -1.0)
        for slot in range(slots)
    ]
    return torch.stack(by_slot, dim=2)
