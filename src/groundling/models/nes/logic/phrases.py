"""From words to phrases: what the words of each node of a forest say together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.forest import Forest
from groundling.runtime.batching import Indices


class Terms(NamedTuple):
    """What a word adds to its node's relation and quantifier: [batch, word, ...] or [node, ...]."""

    relation_key: Tensor  # for each region
    likeness: Tensor
    relation_offsets: Tensor
    numeral: Tensor
    fraction: Tensor
    cues: Tensor


class Quantifying(NamedTuple):
    """What a word says of its operator's choices, in any scene. Each is [batch, word, logit]."""

    numeral: Tensor
    fraction: Tensor
    cues: Tensor
    place: Tensor


@dataclass(frozen=True)
class Words:
    """Each word of a batch, tried on the regions of its sentence's scene."""

    logits: Tensor  # [batch, word, region]: its classifier's
    reads: Tensor  # [batch, word]: false for padding, and for a word that is true of everything
    order_key: Tensor  # [batch, word, region]
    place: Tensor  # [batch, word, place]
    terms: Terms
    compared: Tensor | None = None  # [batch, word, measure]: the likeness that it gives ALIKE


@dataclass(frozen=True)
class Phrases:
    """Each [node, ...]. A node's terms also come from the phrases that it governs."""

    log_fits: Tensor  # that a region fits all of the node's own words
    order: Tensor  # the order's key for each region, then the logits of its place
    terms: Tensor  # the `Terms`, side by side
    term_sizes: list[int]
    compared: Tensor | None  # [batch, measure]: from all the words of the sentence

    @classmethod
    def of(cls, words: Words, forest: Forest, rows: Indices) -> "Phrases":
        """`rows` has the row of the batch that each reading is of."""
        log_fits = functional.logsigmoid(words.logits) * words.reads[..., None]
        return cls(
            _with_word_moves(summed_by_node(log_fits, forest, rows), words.logits, forest, rows),
            summed_by_node(torch.cat([words.order_key, words.place], dim=-1), forest, rows),
            summed_by_node(torch.cat(words.terms, dim=-1), forest, rows, governed=True),
            [term.shape[-1] for term in words.terms],
            None if words.compared is None else words.compared.sum(1),
        )


def summed_by_node(
    by_word: Tensor, forest: Forest, rows: Indices, *, governed: bool = False
) -> Tensor:
    """[batch, word, ...] -> [node, ...], over each node's own words or all that it governs."""
    start, end, node = forest.segments
    first = rows[forest.reading[node]] * (by_word.shape[1] + 1)
    running = functional.pad(by_word.cumsum(1), (0, 0, 1, 0)).flatten(0, 1)
    ends, starts = (running.index_select(0, _on(by_word, first + at)) for at in (end, start))
    nodes = _on(by_word, forest.governor[node] if governed else node)
    return by_word.new_zeros(len(forest), by_word.shape[2]).index_add(0, nodes, ends - starts)


def _with_word_moves(log_fits: Tensor, logits: Tensor, forest: Forest, rows: Indices) -> Tensor:
    """Correct the plain products for the words that NOT turns round and that EITHER joins."""

    def logits_of(reading: Indices, word: Indices) -> Tensor:
        places = _on(logits, rows[reading] * logits.shape[1] + word)
        return logits.flatten(0, 1).index_select(0, places)

    reading, word = forest.negated.nonzero()
    if len(reading):
        # log σ(-x) is log σ(x) - x.
        nodes = forest.node_of(reading, word)
        log_fits = log_fits.index_add(0, _on(logits, nodes), -logits_of(reading, word))
    reading, word, starts_list = forest.alternatives
    if len(reading):
        signs = _on(logits, np.where(forest.negated[reading, word], -1, 1))
        each = functional.logsigmoid(logits_of(reading, word) * signs[:, None])
        lists = _on(logits, starts_list.cumsum() - 1)[:, None].expand_as(each)
        best = each.new_zeros(starts_list.sum(), each.shape[1])
        best = best.scatter_reduce(0, lists, each, "amax", include_self=False)
        nodes = forest.node_of(reading, word)
        log_fits = log_fits.index_add(0, _on(logits, nodes), -each)
        log_fits = log_fits.index_add(0, _on(logits, nodes[starts_list]), best)
    return log_fits


def _on(like: Tensor, indices: Indices) -> Tensor:
    return torch.as_tensor(indices, device=like.device)
