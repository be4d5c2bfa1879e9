"""Teaches the router to group the words of a fragment as it groups them in the whole sentence.

People ask for "the red square" of a model that was trained on whole statements.
"""

from functools import partial

import torch
from torch import Tensor

from groundling.models.nes.conjunctive.router import Router, Routes

_SENTENCES = 32
_KEEP_FUNCTION_WORD = 0.6


def fragment_loss(
    router: Router, words: Tensor, word_mask: Tensor, routes: Routes, meaningful: list[Tensor]
) -> Tensor:
    """`meaningful` marks, for each number of places, the [batch, word] that read that many."""
    rows = torch.randperm(len(words), device=words.device)[:_SENTENCES]
    word_mask = word_mask[rows]
    meaningful = [marks[rows] & word_mask for marks in meaningful]
    kept = _fragment(word_mask, torch.stack(meaningful).any(0))
    order = (~kept).int().argsort(dim=1, stable=True)[:, : int(kept.sum(1).max())]
    cells = rows[:, None], order
    of_fragment = router(words.detach()[cells], kept.gather(1, order))

    whole, part, counted = [], [], []
    for places, marks in enumerate(meaningful, start=1):
        whole.append(router.slots(routes.weights[places - 1].detach()[cells], places).flatten(1, 2))
        part.append(router.slots(of_fragment.weights[places - 1], places).flatten(1, 2))
        counted.append((marks & kept).gather(1, order).repeat_interleave(places, dim=1))
    counts = torch.cat(counted, dim=1)
    # Comparing which arguments share a variable leaves a fragment free to rename the variables.
    difference = _sharing(torch.cat(part, dim=1)) - _sharing(torch.cat(whole, dim=1))
    return (difference.square() * (counts[:, :, None] & counts[:, None])).sum((1, 2)).mean()


def _fragment(word_mask: Tensor, meaningful: Tensor) -> Tensor:
    """A random span, often from the first word, without some of the words that read nothing."""
    lengths = word_mask.sum(1, keepdim=True)
    rand = partial(torch.rand, device=word_mask.device)
    start = (rand(lengths.shape) * 2 - 1).clamp(min=0).mul(lengths).long()
    end = start + (rand(lengths.shape) * 1.3 * (lengths - start)).long()
    positions = torch.arange(word_mask.shape[1], device=word_mask.device)
    span = word_mask & (positions >= start) & (positions <= end)
    kept = span & (meaningful | (rand(word_mask.shape) < _KEEP_FUNCTION_WORD))
    return torch.where(kept.any(1, keepdim=True), kept, span)


def _sharing(arguments: Tensor) -> Tensor:
    return arguments @ arguments.transpose(1, 2)
