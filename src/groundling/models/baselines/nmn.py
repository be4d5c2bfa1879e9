"""Neural module networks (Andreas et al., 2016; Hu et al., 2017), over events."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from groundling.models.baselines.annotations import Layout, chain, read_layout
from groundling.models.baselines.layout_generator import LayoutGenerator
from groundling.models.baselines.modules import Modules
from groundling.models.baselines.parts import Baseline, for_sentences, true_of_some
from groundling.runtime.interface import ModelInput, ModelOutput, Sizes

PRETRAINING = 0.3
"""The share of training in which the generator copies given layouts."""
_REINFORCE_RATE = 0.02
"""The generator's learning rate afterwards, as a share. At the full rate it forgets its syntax."""


class _ModuleNetwork(Baseline):
    learning_rate = 4e-3

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.operations = Modules(sizes)

    @classmethod
    def check_annotation(cls, name: str, value: Any, word_count: int) -> None:
        read_layout(value, word_count)

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        """The attention that `find` gives for this word."""
        logits: Tensor = self.operations.find(word_vector[None], self.operations.regions(events))
        return logits[0].sigmoid()

    def execute(self, batch: ModelInput, layouts: Sequence[Layout]) -> ModelOutput:
        mask = for_sentences(batch, batch.region_mask)
        return true_of_some(self.operations(batch, layouts), mask, self.training)


class TrueNmn(_ModuleNetwork):
    """Runs each row's own layout."""

    steps = 13000
    needs = ("layout",)

    def forward(self, batch: ModelInput) -> ModelOutput:
        lengths = batch.word_mask.sum(1).tolist()
        return self.execute(batch, list(map(read_layout, batch.annotations["layout"], lengths)))


class Nmn(_ModuleNetwork):
    """Writes its own layouts: first by copying given ones, then by REINFORCE."""

    steps = 4500
    learns_from = ("layout",)

    has_met_a_layout: Tensor

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.generator = LayoutGenerator(sizes.word)
        self._pretrained = list(self.generator.parameters())
        for layer in list(self.generator.modules()):
            for name, weights in list(layer.named_parameters(recurse=False)):
                parametrize.register_parametrization(layer, name, _SlowChange(weights))
        self.register_buffer("has_met_a_layout", torch.tensor(False))

    def forward(self, batch: ModelInput) -> ModelOutput:
        pretraining = self.training and self.progress < PRETRAINING
        if self.training:
            for weights in self._pretrained:
                weights.requires_grad_(pretraining)
        given = self._layouts_to_copy(batch) if pretraining else [None] * len(batch.word_mask)
        layouts, log_probabilities = self.generator(batch, given)
        output = self.execute(batch, layouts)
        if pretraining:
            copied = batch.word_mask.new_tensor([layout is not None for layout in given])
            return replace(output, penalty=-log_probabilities[copied].sum() / max(copied.sum(), 1))
        if self.training:
            return replace(output, sample_log_probabilities=log_probabilities)
        return output

    def _layouts_to_copy(self, batch: ModelInput) -> Sequence[Layout | None]:
        """The rows' own, which may be few. Chains stand in only while no row has had one."""
        lengths, values = batch.word_mask.sum(1).tolist(), batch.annotations["layout"]
        self.has_met_a_layout |= any(value is not None for value in values)
        if not self.has_met_a_layout:
            return [chain(length) for length in lengths]
        return [
            None if value is None else read_layout(value, length)
            for value, length in zip(values, lengths, strict=True)
        ]


class _SlowChange(nn.Module):
    """A lower learning rate for some weights. Adam would undo a mere scaling of their gradient."""

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros_like(weights))

    def forward(self, weights: Tensor) -> Tensor:
        return weights.add(self.change, alpha=_REINFORCE_RATE)
