"""What each word of a game means on its own. Its vector holds the weights."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.encoders.regions.base import Facet
from groundling.models.nes.layers import region_layer, squared_distances

_FIRST_SIZE, _HIDDEN_SIZE = 32, 128
# Under a ridge, a feature's scale is how far it is believed to matter.
_HIDDEN_SCALE, _PLAIN_SCALE, _APARTNESS_SCALE = 1.45, 0.3, 1.3
_DISTANCES, _FAR = 3, 3.0
_GATE_SCALES = (3.0, 3.0, 3.0, 6.0, 3.0)
_RELATIVITY_PRIOR, _DENIAL_PRIOR, _CARRY_PRIOR = 1.5, -4.0, -3.0
_MOST_SCALE = 4.0
GATES = len(_GATE_SCALES)
_SURE_CUT, _NO_CUT, _SURE_DENIAL = 4.0, -2.0, 3.0


class Meanings(NamedTuple):
    """Each is [word], and the classifier [word, weight]. The last five, the gates, are logits."""

    classifier: Tensor
    threshold: Tensor
    relativity: Tensor  # how far its standard moves with the scene, as that of "darker" does
    cut_before: Tensor
    cut_after: Tensor
    denial: Tensor  # that its phrase is denied
    carry: Tensor  # that a denial goes on into its phrase, as in "not pink or gray"


def meaning_size(facets: tuple[Facet, ...]) -> int:
    return sum(_width(facet.size) for facet in facets) + 1 + GATES


class _Likeness(nn.Module):
    """A facet's hidden features. Things come to lie close in them if speakers treat them alike."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.first = region_layer(size, _FIRST_SIZE)
        self.second = nn.Linear(_FIRST_SIZE + size, _HIDDEN_SIZE)

    def forward(self, facet: Tensor) -> Tensor:
        both = torch.cat([functional.gelu(self.first(facet)), facet], dim=-1)
        return functional.layer_norm(functional.gelu(self.second(both)), [_HIDDEN_SIZE])


class Lexicon(nn.Module):
    """With `pretrained` vectors, a meaning is partly a map of those, which like words share."""

    scales: Tensor  # [event_feature]
    graded: Tensor  # [weight]: whether its facet has degrees, as a category has not

    def __init__(self, facets: tuple[Facet, ...], word_size: int, *, pretrained: bool) -> None:
        super().__init__()
        self.facet_sizes = [facet.size for facet in facets]
        self.layers = nn.ModuleList(map(_Likeness, self.facet_sizes))
        own = meaning_size(facets)
        self.sizes = [word_size - own, own]
        self.shared = nn.Parameter(torch.zeros(self.sizes)) if pretrained else None
        self.register_buffer("scales", torch.ones(sum(self.facet_sizes)))
        self.register_buffer("graded", torch.ones(own - 1 - GATES))

    def adapt(self, events: Tensor, unordered: Sequence[bool]) -> None:
        """People name slight differences too, such as dullness beside hue, so each gets its due."""
        spreads = events.std(0, correction=0)
        categories, sizes = torch.tensor(unordered), torch.tensor(self.facet_sizes)
        is_category = categories.repeat_interleave(sizes)
        scales = (1 / spreads).clamp(max=_MOST_SCALE)
        self.scales.copy_(scales.where(~is_category & (spreads > 1e-6), 1))
        widths = torch.tensor([*map(_width, self.facet_sizes)])
        self.graded.copy_(~categories.repeat_interleave(widths))

    def meanings(self, word_vectors: Tensor) -> Meanings:
        own = self._weights(word_vectors)
        classifier, threshold, gates = own.tensor_split([-1 - GATES, -GATES], dim=-1)
        gates = gates * gates.new_tensor(_GATE_SCALES)
        relativity, before, after, denial, carry = gates.unbind(-1)
        return Meanings(
            classifier=classifier,
            threshold=threshold[..., 0],
            relativity=relativity + _RELATIVITY_PRIOR,
            cut_before=before,
            cut_after=after,
            denial=denial + _DENIAL_PRIOR,
            carry=carry + _CARRY_PRIOR,
        )

    def without_meaning(self, word_vector: Tensor) -> Tensor:
        """[3, word_feature]: the word as idle, as denying what follows, and what comes before."""
        silent = word_vector - functional.pad(self._weights(word_vector), (self.sizes[0], 0))
        gates = word_vector.new_zeros(3, GATES)
        gates[1:, 1:3] = gates.new_tensor([[_SURE_CUT, _NO_CUT], [_NO_CUT, _SURE_CUT]])
        gates[1:, 3] = _SURE_DENIAL - _DENIAL_PRIOR
        gates = gates / gates.new_tensor(_GATE_SCALES)
        return silent + functional.pad(gates, (len(silent) - GATES, 0))

    def _weights(self, word_vectors: Tensor) -> Tensor:
        general, own = word_vectors.tensor_split(self.sizes[:1], dim=-1)
        return own if self.shared is None else own + general.detach() @ self.shared

    def features(self, events: Tensor, present: Tensor | None = None) -> Tensor:
        """[..., region, event_feature] -> [..., region, weight]. No facet reads another.

        `present` [..., region] marks each scene's things. Without it, each is taken alone.
        """
        events, parts = events * self.scales, []
        for layer, facet in zip(self.layers, events.split(self.facet_sizes, -1), strict=True):
            hidden = layer(facet)
            parts += [hidden * _HIDDEN_SCALE / _HIDDEN_SIZE**0.5, facet * _PLAIN_SCALE]
            parts.append(_APARTNESS_SCALE * apartness(hidden, present))
        return torch.cat(parts, dim=-1)

    def roughness(self) -> Tensor:
        """The sum of the squared weights that make the hidden features."""
        layers = (one for one in self.layers.modules() if isinstance(one, nn.Linear))
        return torch.stack([layer.weight.square().sum() for layer in layers]).sum()

    def classify(self, meanings: Meanings, features: Tensor) -> Tensor:
        """[..., region, weight] -> [..., word, region]: logits, before any standard moves."""
        return meanings.classifier @ features.transpose(-1, -2) + meanings.threshold[..., None]

    def shifts(self, meanings: Meanings, usual: Tensor) -> Tensor:
        """[batch, word]: how far its standard moves, for the scene's `usual` [batch, weight].

        An apple among apples is no less of one, so it moves only in what has degrees.
        """
        whole_way = (meanings.classifier @ (usual * self.graded)[..., None])[..., 0]
        return whole_way * meanings.relativity.sigmoid()

    def facet_norms(self, meanings: Meanings) -> Tensor:
        """[word, facet]"""
        parts = meanings.classifier.split([*map(_width, self.facet_sizes)], -1)
        return (torch.stack([part.square().sum(-1) for part in parts], dim=-1) + 1e-6).sqrt()


def apartness(facet: Tensor, present: Tensor | None) -> Tensor:
    """[..., region, measure]: its mean, least and greatest distance from the others in its scene.

    Each is less the scene's mean. "The middle one" is never far from another, and a long message
    hints that its target has a close rival.
    """
    if present is None or not facet.shape[-2]:
        return facet.new_zeros(*facet.shape[:-1], _DISTANCES)
    distances = (squared_distances(facet) / facet.shape[-1] + 1e-4).sqrt()
    others = present[..., None, :] & ~torch.eye(facet.shape[-2]).to(present)
    mean = (distances * others).sum(-1) / others.sum(-1).clamp(min=1)
    least = distances.where(others, _FAR).amin(-1).clamp(max=_FAR)
    measures = torch.stack([mean, least, (distances * others).amax(-1)], dim=-1)
    shares = functional.normalize(present.to(facet), p=1, dim=-1)
    return measures - shares[..., None, :] @ measures


def _width(facet_size: int) -> int:
    """A word's weights for one facet: on its hidden features, its plain ones and its apartness."""
    return _HIDDEN_SIZE + facet_size + _DISTANCES
