"""A whole network: word vectors, an encoder of regions, and a model over both."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from groundling.encoders.regions.base import Encoder
from groundling.encoders.text.embedding import WordEmbedding
from groundling.errors import GroundlingError
from groundling.runtime.cost import Cost
from groundling.runtime.devices import mixed_precision
from groundling.runtime.interface import Model, ModelInput, ModelOutput


@dataclass(frozen=True)
class Batch:
    """Sentences and scenes before any learned weight has touched them."""

    spellings: Tensor  # [spelling, 1 + piece]: rows of the embedding table
    words: Tensor  # [batch, word]: indices of spellings
    word_mask: Tensor  # [batch, word]
    regions: dict[str, Tensor]  # each [region of any scene, ...]
    region_mask: Tensor  # [scene, region]
    scene_index: Tensor  # [batch]
    annotations: Mapping[str, Sequence[Any]] = field(default_factory=dict)


class Network(nn.Module):
    def __init__(
        self, embedding: WordEmbedding, encoder: Encoder, model: Model, cost: Cost
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.encoder = encoder
        self.model = model
        self._cost = cost

    @property
    def device(self) -> torch.device:
        return self.embedding.table.weight.device

    def move(self, device: torch.device) -> "Network":
        self.encoder.use_device(device)
        return self.to(device)

    @property
    def cost(self) -> Cost:
        return replace(self._cost, training=self.training)

    def embed(self, batch: Batch) -> ModelInput:
        device = self.device
        region_mask = batch.region_mask.to(device)
        # The encoder has most of the arithmetic; sums of log scores need full precision.
        with mixed_precision(device) if self.training else nullcontext():
            values = self.encoder({name: one.to(device) for name, one in batch.regions.items()})
        values = values.to(self.embedding.table.weight.dtype)
        events = values.new_zeros(*region_mask.shape, *values.shape[1:])
        events[region_mask] = values
        visible = (*self.model.needs, *(self.model.learns_from if self.training else ()))
        return ModelInput(
            word_vectors=self.embedding(batch.spellings.to(device)),
            word_index=batch.words.to(device),
            word_mask=batch.word_mask.to(device),
            events=events[:, :, 0] if self.encoder.cell_count else events,
            region_mask=region_mask,
            scene_index=batch.scene_index.to(device),
            cells=events[:, :, 1:] if self.encoder.cell_count else None,
            annotations={name: batch.annotations[name] for name in visible},
        )

    def forward(self, batch: Batch) -> ModelOutput:
        return self.run(self.embed(batch))

    def run(self, batch: ModelInput) -> ModelOutput:
        """The model's output, checked, and on the CPU."""
        output = self.model(batch)
        shape = (len(batch.word_mask), batch.region_mask.shape[1])
        if not (
            isinstance(output, ModelOutput)
            and output.sentence_logits.shape == shape[:1]
            and output.candidate_logits.shape == shape
        ):
            raise GroundlingError(
                f"{type(self.model).__name__}.forward must return a ModelOutput with sentence "
                f"logits of shape {list(shape[:1])} and candidate logits of shape {list(shape)}"
            )
        return on_cpu(output)


def on_cpu(output: ModelOutput) -> ModelOutput:
    values = vars(output).items()
    return replace(output, **{k: value.cpu() for k, value in values if isinstance(value, Tensor)})
