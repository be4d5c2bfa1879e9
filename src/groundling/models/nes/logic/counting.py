"""Counting by rank: with scores sorted as s₁ ≥ s₂ ≥ …, "at least n" is sₙ.

The paper's "exists" (equation 7) is the case n = 1. Sharp scores give exact counts.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

FRACTIONS = ((1, 4), (1, 3), (1, 2), (2, 3), (3, 4), (1, 1))


def counts(scores: Tensor) -> Tensor:
    """[..., region] -> [..., count]: the probability of each count from 0."""
    at_least = scores.sort(descending=True).values
    return functional.pad(at_least, (1, 0), value=1.0) - functional.pad(at_least, (0, 1))


def accepted_counts(sides: Tensor, numeral: Tensor) -> Tensor:
    """[node, count]: whether fewer, as many or more than the numeral allows each count.

    `sides` is [node, 3] and `numeral` [node, value]. The last count stands for all higher ones.
    """
    up_to = numeral.cumsum(-1)
    fewer, as_many, more = sides[..., None].unbind(1)
    return (
        fewer * functional.pad(1 - up_to, (0, 1))
        + as_many * functional.pad(numeral, (0, 1))
        + more * functional.pad(up_to, (1, 0))
    )


def count_is_accepted(scores: Tensor, accepted: Tensor) -> Tensor:
    """[node, subject, region] and [node, count] -> [node, subject]"""
    at_least = scores.topk(min(accepted.shape[1] - 1, scores.shape[-1])).values
    steps = accepted.diff()[:, None, : at_least.shape[-1]]
    return accepted[:, :1] + (at_least * steps).sum(-1)


def independent_counts(chances: Tensor, width: int) -> Tensor:
    """[..., region] -> [..., count]: of each count under `width`, if regions are independent."""
    table = functional.pad(chances.new_ones(*chances.shape[:-1], 1), (0, width - 1))
    for chance in chances[..., None].unbind(-2):
        table = table.lerp(functional.pad(table[..., :-1], (1, 0)), chance)
    return table


def sides_of_fractions(inside: Tensor, outside: Tensor) -> Tensor:
    """[node, fraction, side]: that `inside` is under, at or over each share of the two together."""
    joint = counts(inside)[:, :, None] * counts(outside)[:, None]
    table = _sides_by_counts(inside.shape[-1]).to(joint)
    return (joint.flatten(1) @ table).view(len(joint), len(FRACTIONS), 3)


@lru_cache(maxsize=32)
def _sides_by_counts(region_count: int) -> Tensor:
    """[inside * outside, fraction * side]"""
    inside = torch.arange(region_count + 1)[:, None]
    excess = torch.stack([inside * whole - part * (inside + inside.T) for part, whole in FRACTIONS])
    return (
        (excess.sign()[..., None] == torch.arange(-1, 2))
        .permute(1, 2, 0, 3)
        .reshape((region_count + 1) ** 2, -1)
    )
