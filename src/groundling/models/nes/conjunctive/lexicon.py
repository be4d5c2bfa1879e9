"""Words as classifiers of one, two or three regions, shared across the vocabulary.

A word's own vector, never its context, gives the weights with which it reads each facet.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from groundling.models.nes.conjunctive.assignments import Domain, spread
from groundling.models.nes.conjunctive.features import FacetFeatures
from groundling.models.nes.layers import by_scene
from groundling.runtime.interface import ModelInput, Sizes
from groundling.runtime.probabilities import VACANCY

# Three places start slowest, or they would take over the work of two.
_WEIGHT_SCALES = (0.5, 0.5, 0.15)
# A new word is nearly true of everything, so that a long sentence does not start out false.
_INITIAL_LOGIT = 3.0
# A threshold has one weight where a facet has many, and must learn as fast to do its own job.
_THRESHOLD_SCALE = 4.0


@dataclass(frozen=True)
class Classifier:
    """What each word of a batch says of each tuple of its scene's regions."""

    logits: Tensor  # [batch, word, region, ..., region]
    norms: Tensor  # [batch, word, facet]: of the word's weights on each facet
    reliance: Tensor  # [batch, word, facet]: the same, for the facets routed to it here


class Lexicon(nn.Module):
    def __init__(self, sizes: Sizes, slot_count: int) -> None:
        super().__init__()
        self.facet_count = len(sizes.facets)
        self.features = FacetFeatures(sizes.facets)
        # Three places are read as their three pairs.
        widths = [self.features.region_size, self.features.pair_size, 3 * self.features.pair_size]
        self.weights = nn.ModuleList(
            _quiet_layer(sizes.word, self.facet_count * width) for width in widths[:slot_count]
        )
        self.offsets = nn.ModuleList(_quiet_layer(sizes.word, 1) for _ in self.weights)
        self.threshold = _quiet_layer(sizes.word, 1)

    def forward(
        self, batch: ModelInput, domain: Domain, polarity: Tensor, facet_gates: Tensor
    ) -> list[Classifier]:
        """The classifiers of one place, two and so on.

        `polarity` [batch, word] scales the evidence of one place, and negates it when below 0.
        `facet_gates` [batch, word, facet] picks the respects in which two places are compared.
        """
        pairs = self.features.of_pairs(domain.events) if len(self.weights) > 1 else None
        return [
            self.classify(places, batch, domain, pairs, polarity, facet_gates)
            for places in range(1, len(self.weights) + 1)
        ]

    def classify(
        self,
        places: int,
        batch: ModelInput,
        domain: Domain,
        pairs: Tensor | None,
        polarity: Tensor,
        facet_gates: Tensor,
    ) -> Classifier:
        """`pairs` are the features of the domain's pairs, which one place does not need."""
        region_count = domain.real.shape[1]
        weights = self._weights(batch.word_vectors, places)
        norms, reliance = _norms(batch, weights, facet_gates if places == 2 else None)
        offset = batch.at_words(self.offset(batch.word_vectors, places))
        if places == 1 or pairs is None:
            table = self._evidence(batch.word_vectors, weights, domain.events)
            cells = batch.scene_index[:, None] * len(weights) + batch.word_index
            evidence = table.flatten(0, 1).index_select(0, cells.flatten())
            logits = evidence.view(*cells.shape, -1) * polarity[..., None] + offset
        elif places == 2:
            gated = (batch.at_words(weights) * facet_gates[..., None]).flatten(2)
            logits = by_scene(gated, pairs, batch.scene_index) + offset
            logits = logits.unflatten(-1, (region_count, region_count))
        else:
            sides = weights.unflatten(-1, (3, -1)).transpose(1, 2).flatten(2)
            tables = by_scene(batch.at_words(sides).flatten(1, 2), pairs, batch.scene_index)
            ij, ik, jk = tables.view(len(tables), -1, 3, region_count, region_count).unbind(2)
            ij = ij + offset[..., None]
            logits = ij[..., :, :, None] + ik[..., :, None, :] + jk[..., None, :, :]
        if domain.has_vacancies:
            logits = _at_vacancies(logits, offset, reliance, domain.real[batch.scene_index])
        return Classifier(logits, norms, reliance)

    def reliances(self, batch: ModelInput, facet_gates: Tensor) -> list[Tensor]:
        """Each classifier's `reliance`, without trying it on any region."""
        return [
            _norms(batch, self._weights(batch.word_vectors, n), facet_gates if n == 2 else None)[1]
            for n in range(1, len(self.weights) + 1)
        ]

    def sizes(self, word_vectors: Tensor) -> Tensor:
        """[places - 1, word]: the norm of each classifier's weights."""
        return torch.stack(
            [
                (layer(word_vectors) * scale).norm(dim=1)
                for layer, scale in zip(self.weights, _WEIGHT_SCALES, strict=False)
            ]
        )

    def alone(self, vectors: Tensor, events: Tensor) -> Classifier:
        """The words' one-place classifiers, outside any sentence, on [region, event_feature]."""
        weights = self._weights(vectors, 1)
        logits = self._evidence(vectors, weights, events[None]) + self.offset(vectors, 1)
        norms = weights.norm(dim=-1)[None]
        return Classifier(logits, norms, norms)

    def _weights(self, vectors: Tensor, places: int) -> Tensor:
        weights: Tensor = self.weights[places - 1](vectors) * _WEIGHT_SCALES[places - 1]
        return weights.view(len(vectors), self.facet_count, -1)

    def offset(self, vectors: Tensor, places: int) -> Tensor:
        offset: Tensor = self.offsets[places - 1](vectors) + _INITIAL_LOGIT
        return offset

    def _evidence(self, vectors: Tensor, weights: Tensor, events: Tensor) -> Tensor:
        """[scene, spelling, region]: each region is projected once, and each word weighs it."""
        products = weights.flatten(1) @ self.features.of_regions(events).transpose(1, 2)
        evidence: Tensor = products + _THRESHOLD_SCALE * self.threshold(vectors)
        return evidence


def _norms(batch: ModelInput, weights: Tensor, gates: Tensor | None) -> tuple[Tensor, Tensor]:
    norms = batch.at_words((weights.square().sum(-1) + 1e-6).sqrt())
    return norms, norms if gates is None else norms * gates


def _quiet_layer(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(layer.weight, std=0.01)
    return layer


def _at_vacancies(logits: Tensor, offset: Tensor, reliance: Tensor, real: Tensor) -> Tensor:
    """A word is false of a vacancy as far as it reads its argument at all.

    A flat penalty would drive every word to one variable before any word had a meaning.
    """
    places = logits.dim() - 2
    filled = spread(real, [0], places)
    for place in range(1, places):
        filled = filled & spread(real, [place], places)
    vacant = (offset[..., 0] - 6 * reliance.detach().square().sum(-1)).clamp(min=VACANCY)
    return torch.where(filled[:, None], logits, vacant[(..., *[None] * places)])
