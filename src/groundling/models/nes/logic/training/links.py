"""A reading should have a link if its words name a relation or an order, and none unnamed.

A few rows cannot show that a reading has left "above" out, but the word's other sentences do.
"""

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.lexicon import Meanings, norms
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.training.edits import Numbers
from groundling.runtime.batching import Indices

_NAMED_MOVES = (Move.RELATE, Move.RELATE_BACK, Move.SELECT, Move.LANDMARK, Move.RIVAL)
LEAST_SIZE = 3.0
"""Of the weights of a word that clearly names a relation or an order."""
_UNUSED_COST, _UNNAMED_COST = 2.0, 1.5


def has_links(moves: Indices) -> Flags:
    """Which moves need a word to name a relation or an order."""
    return np.isin(moves, _NAMED_MOVES)


def are_names(meanings: Meanings) -> Tensor:
    """[word]: whether it clearly names a relation or an order."""
    weights = torch.cat([meanings.relation_key, meanings.likeness, meanings.order_key], dim=1)
    return norms(weights)[:, 0] > LEAST_SIZE


def count_names(meanings: Meanings, words: Tensor, word_mask: Tensor) -> Indices:
    """[sentence]: its runs of words that are names."""
    names = (are_names(meanings)[words] & word_mask).cpu().numpy()
    return np.asarray((np.diff(names.astype(np.int8), prepend=0) > 0).sum(1))


def unused_name_costs(moves: Indices, names: Indices) -> Numbers:
    """[sentence, reading], in nats. One link is enough, or a made-up name would entrench itself."""
    return np.asarray(_UNUSED_COST * ((names[:, None] > 0) & ~has_links(moves).any(-1)))


def unnamed_link_costs(moves: Indices, names: Indices) -> Numbers:
    """[sentence, reading], in nats."""
    return np.asarray(_UNNAMED_COST * (has_links(moves).sum(-1) - names[:, None]).clip(min=0))
