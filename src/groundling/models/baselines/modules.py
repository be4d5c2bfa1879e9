"""The generic modules of a neural module network, and running a batch of layouts with them.

An attention is a logit for each region. No module belongs to a word: each takes a word's vector.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.baselines.annotations import Layout
from groundling.models.baselines.parts import (
    HIDDEN_SIZE,
    WordClassifier,
    attend,
    exists,
    region_encoder,
)
from groundling.runtime.interface import ModelInput, Sizes
from groundling.runtime.probabilities import RULED_OUT, VACANCY, logit_of

_PAIR_SIZE = 32
# A new word lets the attention through, or nothing would survive a long chain.
_INITIAL_GATE = 2.0


class _Node(NamedTuple):
    height: int
    inputs: tuple[int, ...]
    sentence: int
    word: int


class Modules(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        size = HIDDEN_SIZE
        self.regions = region_encoder(sizes.event)
        self.find = WordClassifier(sizes.word, size)
        self.filter_word = nn.Linear(sizes.word, 2 * size + 1)
        self.filter_attended = nn.Linear(size, size, bias=False)
        self.filter_output = nn.Sequential(nn.ReLU(), nn.Linear(size, 1))
        self.code = nn.Linear(sizes.event, _PAIR_SIZE, bias=False)
        self.pairs = nn.Sequential(
            nn.Linear(2 * _PAIR_SIZE, _PAIR_SIZE), nn.ReLU(), nn.LayerNorm(_PAIR_SIZE)
        )
        self.relation = WordClassifier(sizes.word, _PAIR_SIZE)
        self.rivalry = WordClassifier(sizes.word, _PAIR_SIZE)

    def forward(self, batch: ModelInput, layouts: Sequence[Layout]) -> Tensor:
        """Each layout's last attention, [batch, region].

        All the steps of one module at one height in their trees run together.
        """
        nodes, roots = _trees(layouts)
        rank = [(node.height, len(node.inputs)) for node in nodes]
        order = sorted(range(len(nodes)), key=rank.__getitem__)
        place = {node: index for index, node in enumerate(order)}
        regions = self.regions(batch.events)
        has_relations = any(len(node.inputs) > 1 for node in nodes)
        pairs = self._pair_features(batch.events) if has_relations else regions
        attentions = regions.new_zeros(0, regions.shape[1])
        for _, group in groupby(order, key=rank.__getitem__):
            steps = [nodes[index] for index in group]
            sentence, word, *sources = batch.word_index.new_tensor(
                [[step.sentence, step.word, *map(place.get, step.inputs)] for step in steps]
            ).unbind(1)
            scene = batch.scene_index[sentence]
            words = batch.word_vectors.index_select(0, batch.word_index[sentence, word])
            inputs = [attentions.index_select(0, source) for source in sources]
            features = (pairs if len(inputs) > 1 else regions).index_select(0, scene)
            if not inputs:
                results = self.find(words[:, None], features)[:, 0]
            elif len(inputs) == 1:
                results = self._filter(words, features, batch.region_mask[scene], inputs[0])
            else:
                results = self._relate(words, features, batch.region_mask[scene], inputs)
            attentions = torch.cat([attentions, results])
        return torch.index_select(
            attentions, 0, batch.word_index.new_tensor([place[r] for r in roots])
        )

    def _filter(self, words: Tensor, regions: Tensor, mask: Tensor, attention: Tensor) -> Tensor:
        """The word reads each region, its attention and what is attended, and revises the first."""
        gains, shifts, gate = self.filter_word(words)[:, None].split(HIDDEN_SIZE, dim=-1)
        attended = self.filter_attended(attend(functional.logsigmoid(attention), mask, regions))
        hidden = (regions + attended[:, None]) * gains + attention.sigmoid()[..., None] * shifts
        change: Tensor = self.filter_output(hidden)[..., 0]
        return torch.tanh(gate[..., 0] + _INITIAL_GATE) * attention + change

    def _relate(self, words: Tensor, pairs: Tensor, mask: Tensor, inputs: list[Tensor]) -> Tensor:
        """Keeps the subjects that the word relates to some other, attended, region.

        A third input is a rival, whose own relation to that region shifts the word's threshold.
        """
        subject, landmark, *rivals = map(functional.logsigmoid, inputs)
        count = mask.shape[1]
        logits = self.relation(words[:, None], pairs).view(-1, count, count)
        for rival in rivals:
            of_rivals = self.rivalry(words[:, None], pairs).view(-1, count, count)
            logits = logits + attend(rival, mask, of_rivals)[:, None]
        others = mask[:, None] & ~torch.eye(count, dtype=torch.bool, device=mask.device)
        related = functional.logsigmoid(logits) + landmark[:, None]
        best = exists(related.masked_fill(~others, RULED_OUT), self.training)
        return logit_of(subject + torch.where(others.any(-1), best, VACANCY))

    def _pair_features(self, events: Tensor) -> Tensor:
        """[scene, region * region, feature], from differences, as a convolution sees offsets."""
        codes = self.code(events)
        differences = (codes[:, :, None] - codes[:, None]).flatten(1, 2)
        features: Tensor = self.pairs(torch.cat([differences, differences.abs()], dim=-1))
        return features


def _trees(layouts: Sequence[Layout]) -> tuple[list[_Node], list[int]]:
    """Every step with the indices of those that feed it, and the index of each layout's last."""
    nodes: list[_Node] = []
    stack: list[int] = []
    for sentence, layout in enumerate(layouts):
        for count, word in layout:
            inputs = tuple(stack[len(stack) - count :])
            height = 1 + max([nodes[index].height for index in inputs], default=0)
            stack[len(stack) - count :] = [len(nodes)]
            nodes.append(_Node(height, inputs, sentence, word))
    return nodes, stack
