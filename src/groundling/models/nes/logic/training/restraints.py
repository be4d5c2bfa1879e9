"""Which parts of a word's meaning may learn, and when. Each function scales their gradients."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.lexicon import Lexicon, Meanings
from groundling.models.nes.logic.model import Heard
from groundling.models.nes.logic.phrases import Phrases, Terms
from groundling.models.nes.logic.training.search import Search
from groundling.runtime.interface import ModelInput

_KEYS_WAIT_LONGER = 0.3
_UBIQUITOUS = 0.3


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


def keep_to_things(meanings: Meanings, words: Tensor, *, or_values: bool) -> None:
    """These words name no relation, or "ball" would become one that balls win.

    With `or_values` they name no number either, or "red" would take from "four" for being common.
    """
    relations = (meanings.relation_key, meanings.likeness, meanings.relation_offsets)
    values = (meanings.numeral, meanings.fraction, meanings.place, meanings.sides)
    for weights in relations + values * or_values:
        _scale(weights, ~words[:, None])


def yield_to_strongest(heard: Heard, batch: ModelInput, frequencies: Tensor) -> None:
    """A word learns a relation as far as no other word of its sentence has a stronger one.

    Otherwise "not" becomes a relation that turns "below" round, and spoils "not left of". None
    yields to a word such as "a", by its `frequencies` [spelling], which may have got there first.
    """
    weights = torch.cat([heard.meanings.relation_key, heard.meanings.likeness], dim=1).detach()
    strengths = 1 + weights.square().sum(1, keepdim=True)
    rivals = batch.at_words(strengths * (frequencies[:, None] < _UBIQUITOUS))
    strongest = (rivals * batch.word_mask[..., None]).amax(1, keepdim=True)
    for term in (heard.words.terms.relation_key, heard.words.terms.likeness):
        _scale(term, (batch.at_words(strengths) / strongest).clamp(max=1))


def _scale(values: Tensor, factors: Tensor) -> None:
    """A part that none of a batch's readings used gets None for its gradient."""
    values.register_hook(lambda gradient: None if gradient is None else gradient * factors)
