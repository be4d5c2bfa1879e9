"""Classifiers of places, relations and orders, over measures of one, two or three boxes.

A box is [..., 6]: x0, y0, x1, y1 as fractions, the picture's width in heights, and a confidence.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_TINY = 1e-6
_BOX_MEASURES, _PAIR_MEASURES, _TRIPLE_MEASURES, _ORDER_MEASURES = 18, 28, 3, 13


class Geometry(nn.Module):
    def __init__(self, options: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        relations = len(options["relation"])
        self.places = _classifiers(_BOX_MEASURES, 96, len(options["place"]))
        self.pairs = _classifiers(_PAIR_MEASURES, 96, relations)
        self.triples = nn.Linear(_TRIPLE_MEASURES, relations)
        self.orders = nn.Linear(_ORDER_MEASURES, len(options["order"]), bias=False)


def _classifiers(measures: int, hidden: int, senses: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(measures, hidden), nn.ReLU(), nn.Linear(hidden, senses))


def box_measures(boxes: Tensor) -> Tensor:
    start, end, sides = boxes[..., :2], boxes[..., 2:4], _sides(boxes)
    off_centre, margins = (start + end) / 2 - 0.5, torch.cat([start, 1 - end], dim=-1)
    return torch.cat(
        [
            4 * off_centre,
            4 * off_centre.abs(),
            (30 * off_centre).tanh(),
            4 * margins.clamp(max=0.3),
            (30 * (margins - 0.05)).tanh(),
            sides.log() + 2,
            4 * (end[..., 1:] - 0.5),
            4 * (boxes[..., 5:] - 0.5),
        ],
        dim=-1,
    )


def pair_measures(one: Tensor, other: Tensor) -> Tensor:
    """The two broadcast against each other."""
    one, other = torch.broadcast_tensors(_even(one), _even(other))
    sides, other_sides = ((b[..., 2:] - b[..., :2]).clamp(min=_TINY) for b in (one, other))
    offset = (other[..., :2] + other[..., 2:] - one[..., :2] - one[..., 2:]) / 2
    shared = one[..., 2:].minimum(other[..., 2:]) - one[..., :2].maximum(other[..., :2])
    areas = torch.stack([sides.prod(-1), other_sides.prod(-1)], dim=-1)
    ratios = (sides / other_sides).log()
    # Where a meaning turns on a sign, a measure is also given magnified about zero.
    signed = torch.cat(
        [
            offset,
            shared.amin(-1, keepdim=True),
            one[..., 1::2] - other[..., 1::2],
            one[..., 3:] - other[..., 1:2],
            other[..., 3:] - one[..., 1:2],
            0.1 * ratios,
            0.1 * ratios.sum(-1, keepdim=True),
        ],
        dim=-1,
    )
    return torch.cat(
        [
            4 * signed,
            (40 * signed).tanh(),
            4 * shared.clamp(min=0).prod(-1, keepdim=True) / areas - 2,
            2 * (shared / sides.minimum(other_sides)).clamp(min=-1),
            10 * shared.clamp(max=0).norm(dim=-1, keepdim=True).clamp(max=0.4),
            (200 * shared.amin(-1, keepdim=True)).tanh(),
            4 * areas.sqrt(),
        ],
        dim=-1,
    )


def triple_measures(one: Tensor, other: Tensor, third: Tensor) -> Tensor:
    to_other, to_third = _centre(other) - _centre(one), _centre(third) - _centre(one)
    to_other, to_third = torch.broadcast_tensors(to_other, to_third)
    near, far, apart = (way.norm(dim=-1) for way in (to_other, to_third, to_other - to_third))
    cosine = functional.cosine_similarity(to_other, to_third, dim=-1)
    return torch.stack([cosine, far - near, apart - near], dim=-1)


def order_measures(boxes: Tensor, rivals: Tensor, away: Tensor) -> Tensor:
    """[row, region, measure]. `rivals` weighs those ranked, and `away` is from a landmark."""
    x, y = ((boxes[..., :2] + boxes[..., 2:4]) / 2 - 0.5).unbind(-1)
    width, height = _sides(boxes).log().unbind(-1)
    centres, size = _centre(boxes), width + height
    middle = (centres * rivals[..., None]).sum(1) / rivals.sum(1, keepdim=True).clamp(min=_TINY)
    largest = size.masked_fill(rivals < 0.5, -30).amax(1, keepdim=True)
    dwarfed = (largest - 1.39).clamp(max=-3.51) - size
    measures = [x, y, x.abs(), y.abs(), x.hypot(y), boxes[..., 3], width, height, boxes[..., 5]]
    measures += [(centres - middle[:, None]).norm(dim=-1), dwarfed.relu() * (largest > -3.22)]
    return torch.stack([*measures, away, torch.ones_like(x)], dim=-1)


def distances(boxes: Tensor) -> Tensor:
    """[row, region, region], between centres."""
    centres = _centre(boxes)
    apart: Tensor = (centres[:, :, None] - centres[:, None]).norm(dim=-1)
    return apart


def areas(boxes: Tensor) -> Tensor:
    return _sides(boxes).prod(-1)


def _even(boxes: Tensor) -> Tensor:
    """The corners in one unit across and down: the root of the picture's area."""
    stretch = boxes[..., 4:5].clamp(min=_TINY).sqrt()
    return boxes[..., :4] * torch.cat([stretch, 1 / stretch] * 2, dim=-1)


def _sides(boxes: Tensor) -> Tensor:
    even = _even(boxes)
    return (even[..., 2:] - even[..., :2]).clamp(min=_TINY)


def _centre(boxes: Tensor) -> Tensor:
    even = _even(boxes)
    return (even[..., :2] + even[..., 2:]) / 2
