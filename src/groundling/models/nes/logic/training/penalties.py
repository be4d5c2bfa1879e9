"""A word pays for each thing that it means, so most words come to mean one thing or nothing."""

import torch
from torch import Tensor

from groundling.models.nes.logic.lexicon import Lexicon, Meanings, norms

_RELATIONS, _OFFSETS = 0.3, 0.3


def meaning_costs(
    lexicon: Lexicon, meanings: Meanings, of_classifiers: float, of_values: float
) -> Tensor:
    """[word]: a group lasso. "Gray" reads only colour, so it cannot learn what is never gray."""

    def cost(*parts: Tensor) -> Tensor:
        return torch.cat(parts, dim=1).log1p().sum(1)

    values = (meanings.numeral, meanings.fraction, meanings.place, meanings.sides)
    keys = map(lexicon.key_norms, (meanings.relation_key, meanings.order_key))
    return (
        of_classifiers * cost(lexicon.facet_norms(meanings.classifier))
        + _RELATIONS * cost(*keys, lexicon.facet_norms(meanings.likeness))
        + _OFFSETS * meanings.relation_offsets.square().sum(1)
        + of_values * cost(*map(norms, values))
    )
