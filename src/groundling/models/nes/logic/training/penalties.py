"""A word pays for each thing that it means, so most words come to mean one thing or nothing."""

import torch
from torch import Tensor

from groundling.models.nes.logic.lexicon import Features, Lexicon, Meanings, norms

_RELATIONS, _OFFSETS = 0.3, 0.3
_LEAST_BEST_LOGIT = 2.0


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


def emptiness(lexicon: Lexicon, meanings: Meanings, features: Features, present: Tensor) -> Tensor:
    """[word]: how far it is from being true of any `present` [scene, region] thing.

    "Above every X" is true of everything once X is true of nothing, and then X has no gradient.
    """
    fixed = meanings._replace(classifier=meanings.classifier.detach())
    logits = lexicon.classify(fixed, features._replace(hidden=features.hidden.detach()))
    best = logits.masked_fill(present[:, None] == 0, -torch.inf).amax((0, 2))
    return (_LEAST_BEST_LOGIT - best).clamp(min=0).nan_to_num(posinf=0)
