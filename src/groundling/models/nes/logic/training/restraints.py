"""Which parts of a word's meaning may learn, and when. Each function scales their gradients."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from groundling.models.nes.logic.lexicon import Lexicon, Meanings
from groundling.models.nes.logic.phrases import Phrases, Terms
from groundling.models.nes.logic.training.search import Search

_KEYS_WAIT_LONGER = 0.3


def shield(phrases: Phrases, trust: Tensor) -> None:
    """Classifiers and numerals serve every reading, so they learn only as far as one is trusted.

    Under a wrong reading, the easiest way for a word to lower the loss is to mean nothing.
    """
    shared = [name == "numeral" for name in Terms._fields]
    columns = trust.new_tensor(np.repeat(shared, phrases.term_sizes)).bool()
    _scale(phrases.log_fits, trust[:, None])
    _scale(phrases.terms, trust[:, None].where(columns, 1.0))


def hold_back(
    lexicon: Lexicon,
    meanings: Meanings,
    content: Tensor,
    unordered: Sequence[bool],
    search: Search,
    progress: float,
) -> None:
    """Classifiers wait for the first readings, and new ones until the operators have had a turn.

    Otherwise "leftmost" settles for "somewhere on the left", and never becomes a ranking. In the
    `unordered` facets it is the keys that wait, since there they would stand in for classifiers.
    """
    if content.any():
        has_begun, has_waited = progress > search.wait / 5, progress > search.wait
        facets = content.new_tensor(unordered) & search.varied
        learns = (content[:, None] | facets) & has_begun | has_waited  # [spelling, facet]
        width = meanings.classifier.shape[1] // len(unordered)
        _scale(meanings.classifier, learns.repeat_interleave(width, dim=1))
        _scale(meanings.threshold, learns.any(1, keepdim=True))
    if progress < search.wait + _KEYS_WAIT_LONGER:
        for keys in (meanings.relation_key, meanings.order_key):
            _scale(keys, ~lexicon.keys_that_read(unordered))


def keep_from_relations(meanings: Meanings, words: Tensor) -> None:
    """These words name no relation, or "ball" would become one that balls win."""
    for weights in (meanings.relation_key, meanings.likeness, meanings.relation_offsets):
        _scale(weights, ~words[:, None])


def _scale(values: Tensor, factors: Tensor) -> None:
    """A part that none of a batch's readings used gets None for its gradient."""
    values.register_hook(lambda gradient: None if gradient is None else gradient * factors)
