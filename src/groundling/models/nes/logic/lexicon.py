"""What each word means on its own. Its vector holds the weights, and context plays no part."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.encoders.regions.base import Facet
from groundling.models.nes.layers import region_layer, squared_distances
from groundling.models.nes.logic.counting import FRACTIONS

PLACES = 5
"""Ordinals go this far from either end."""
LIKENESSES = 3
"""How many measures of likeness each facet gives for a pair."""
_HIDDEN_SIZE = 24
_CODE_SIZE = 6
_WIDEST_PLAIN_FACET = 16
# A word that has learned nothing is nearly true of everything.
_INITIAL_LOGIT = 4.0
# Under Adam, a weight's scale is its learning rate. A word's own weights get few updates.
_SCALE = 3.0
_CLASSIFIER_SCALE = 3 / _HIDDEN_SIZE**0.5
_HIDDEN_KEY_SCALE = 0.3 * _CLASSIFIER_SCALE
_PLAIN_KEY_SCALE = 2.0
_THRESHOLD_SCALE = 6.0


class Meanings(NamedTuple):
    """The parts of the words' vectors, each [word, weight]."""

    context: Tensor  # what the router reads
    classifier: Tensor
    threshold: Tensor
    relation_key: Tensor  # a relation holds where its subject has the higher key
    order_key: Tensor  # a superlative picks the highest
    likeness: Tensor  # how alike or near a relation's two things must be
    relation_offsets: Tensor
    numeral: Tensor
    fraction: Tensor
    place: Tensor
    sides: Tensor  # which of two counts must be the larger


class Features(NamedTuple):
    events: Tensor  # [scene, region, event_feature]
    hidden: Tensor  # [scene, region, facet, hidden]


def meaning_sizes(facets: tuple[Facet, ...], numerals: int) -> list[int]:
    """The widths of `Meanings` after the context."""
    hidden = len(facets) * _HIDDEN_SIZE
    key = hidden + sum(facet.size for facet in facets if facet.size <= _WIDEST_PLAIN_FACET)
    likeness = len(facets) * LIKENESSES
    return [hidden, 1, key, key, likeness, 3, numerals, len(FRACTIONS), 2 * PLACES, 3]


class Lexicon(nn.Module):
    """Features with no path from one facet to another, which words weigh."""

    plain_columns: Tensor
    facet_of_key: Tensor

    def __init__(self, facets: tuple[Facet, ...], word_size: int, numerals: int) -> None:
        super().__init__()
        own = meaning_sizes(facets, numerals)
        self.sizes = [word_size - sum(own), *own]
        self.facet_sizes = [facet.size for facet in facets]
        self.layers = nn.ModuleList(region_layer(size, _HIDDEN_SIZE) for size in self.facet_sizes)
        self.codes = nn.Parameter(0.06 * torch.randn(len(facets), _HIDDEN_SIZE, _CODE_SIZE))
        # A key also reads the few numbers of a small facet directly, so "left" starts out linear.
        sizes, numbers = torch.tensor(self.facet_sizes), torch.arange(len(facets))
        is_plain = (sizes <= _WIDEST_PLAIN_FACET).repeat_interleave(sizes)
        plain_facets = numbers.repeat_interleave(sizes)[is_plain] + len(facets)
        of_key = torch.cat([numbers.repeat_interleave(_HIDDEN_SIZE), plain_facets])
        self.register_buffer("plain_columns", is_plain.nonzero()[:, 0], persistent=False)
        self.register_buffer("facet_of_key", functional.one_hot(of_key).float(), persistent=False)

    def meanings(self, word_vectors: Tensor) -> Meanings:
        context, own = word_vectors.split([self.sizes[0], sum(self.sizes[1:])], dim=-1)
        return Meanings(context, *(own * _SCALE).split(self.sizes[1:], dim=-1))

    def columns(self, *parts: str) -> Tensor:
        """[word_feature]: whether it is in one of the named parts of `Meanings`."""
        is_named = torch.tensor([name in parts for name in Meanings._fields])
        return is_named.repeat_interleave(torch.tensor(self.sizes))

    def lowered(self, word_vectors: Tensor, logit: Tensor | float) -> Tensor:
        """The vectors of the same words, with every logit of their classifiers lower by this."""
        lowered = word_vectors.clone()
        lowered[:, sum(self.sizes[:2])] -= logit / (_SCALE * _THRESHOLD_SCALE)
        return lowered

    def add(self, word_vectors: Tensor, words: Tensor, part: str, changes: Tensor) -> None:
        """Add [word, weight] to the named part of these words' `Meanings`, in place."""
        columns = word_vectors.split(self.sizes, dim=1)[Meanings._fields.index(part)]
        columns.index_add_(0, words.to(columns.device), changes / _SCALE)

    def forget_classifiers(self, word_vectors: Tensor, words: Tensor) -> None:
        """Make these words true of everything again, in place."""
        word_vectors[words, self.sizes[0] : sum(self.sizes[:3])] = 0

    def features(self, events: Tensor) -> Features:
        facets = zip(self.layers, events.split(self.facet_sizes, dim=-1), strict=True)
        hidden = torch.stack([layer(facet) for layer, facet in facets], dim=2).relu()
        return Features(events, functional.layer_norm(hidden, [_HIDDEN_SIZE]))

    def classify(self, meanings: Meanings, features: Features) -> Tensor:
        """[scene, word, region]: the logit that the word is true of the region."""
        weights = meanings.classifier * _CLASSIFIER_SCALE
        evidence = functional.linear(features.hidden.flatten(2), weights).transpose(1, 2)
        return torch.add(evidence, _THRESHOLD_SCALE * meanings.threshold + _INITIAL_LOGIT)

    def keys(self, weights: Tensor, features: Features) -> Tensor:
        """[scene, word, region], from the words' `relation_key` or `order_key`."""
        hidden = features.hidden.flatten(2) * _HIDDEN_KEY_SCALE
        plain = features.events[..., self.plain_columns] * _PLAIN_KEY_SCALE
        return functional.linear(torch.cat([hidden, plain], dim=-1), weights).transpose(1, 2)

    def keys_that_read(self, facets: Sequence[bool]) -> Tensor:
        """[weight]: those of a key that read one of these facets."""
        chosen = self.plain_columns.new_tensor(facets).bool()
        return chosen[self.facet_of_key.argmax(1) % len(facets)]

    def likenesses(self, features: Features) -> Tensor:
        """[scene, facet * measure, region * region]: distance, sameness and a learned likeness."""
        facets = features.events.split(self.facet_sizes, dim=-1)
        apart = torch.stack([squared_distances(one) / one.shape[-1] for one in facets], dim=1)
        learned = squared_distances(features.hidden.transpose(1, 2) @ self.codes)
        measures = [
            (apart + 1e-4).sqrt() - 1,
            2 * torch.exp(-(4 * apart).clamp(max=30)) - 0.5,
            2 * torch.exp(-learned.clamp(max=30)) - 1,
        ]
        return torch.stack(measures, dim=2).flatten(1, 2).flatten(2)

    def facet_norms(self, weights: Tensor) -> Tensor:
        """[word, facet], of a `classifier` or a `likeness`."""
        return _root(weights.square().view(len(weights), len(self.facet_sizes), -1).sum(-1))

    def key_norms(self, weights: Tensor) -> Tensor:
        """[word, part], for each facet's hidden and plain features."""
        return _root(weights.square() @ self.facet_of_key)


def norms(weights: Tensor) -> Tensor:
    """[word, 1], with a gradient at zero."""
    return _root(weights.square().sum(-1, keepdim=True))


def _root(squares: Tensor) -> Tensor:
    return (squares + 1e-6).sqrt()
