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
from groundling.runtime.interface import Model, ModelInput, ModelOutput, StaysOnCpu, in_every_scene
from groundling.runtime.probabilities import RULED_OUT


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
    parents: Tensor | None = None  # [scene, region]


class Network(nn.Module):
    """`answer_spellings` are the answer words' rows of the embedding table, if there are any."""

    answer_spellings: Tensor | None  # [answer_word, 1 + piece]

    def __init__(
        self,
        embedding: WordEmbedding,
        encoder: Encoder,
        model: Model,
        cost: Cost,
        answer_spellings: Tensor | None = None,
        *,
        only_holders: bool = False,
    ) -> None:
        super().__init__()
        self.embedding = embedding
        self.encoder = encoder
        self.model = model
        self._cost = cost
        self.register_buffer("answer_spellings", answer_spellings, persistent=False)
        self.only_holders = only_holders

    @property
    def device(self) -> torch.device:
        return self.embedding.table.weight.device

    def move(self, device: torch.device) -> "Network":
        self.encoder.use_device(device)
        if isinstance(self.model, StaysOnCpu):
            self.model.send_heavy_part_to(device)
            return self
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
        inputs = ModelInput(
            word_vectors=self.embedding(batch.spellings.to(device)),
            word_index=batch.words.to(device),
            word_mask=batch.word_mask.to(device),
            events=events[:, :, 0] if self.encoder.cell_count else events,
            region_mask=region_mask,
            scene_index=batch.scene_index.to(device),
            cells=events[:, :, 1:] if self.encoder.cell_count else None,
            annotations={name: batch.annotations[name] for name in visible},
        )
        return self._completed(inputs, batch.parents)

    def in_every_scene(
        self,
        word_vectors: Tensor,
        events: Tensor,
        region_mask: Tensor,
        cells: Tensor | None,
        parents: Tensor | None,
    ) -> ModelInput:
        """A batch in which one text is about each of these scenes in turn."""
        return self._completed(in_every_scene(word_vectors, events, region_mask, cells), parents)

    def _completed(self, batch: ModelInput, parents: Tensor | None) -> ModelInput:
        answers = self.answer_spellings
        return replace(
            batch,
            parents=parents.to(self.device) if parents is not None and parents.max() >= 0 else None,
            answer_vectors=None if answers is None else self.embedding(answers),
            only_holders=self.only_holders,
        )

    def forward(self, batch: Batch) -> ModelOutput:
        return self.run(self.embed(batch))

    def run(self, batch: ModelInput) -> ModelOutput:
        """The model's output, checked, and on the CPU."""
        return self.checked(batch, self.model(batch))

    def checked(self, batch: ModelInput, output: ModelOutput) -> ModelOutput:
        """An output on the CPU, in which no region fits that is not a candidate."""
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
        self._check_answers(output, shape[0])
        if batch.only_holders:
            fits = output.candidate_logits.masked_fill(~batch.candidate_mask, RULED_OUT)
            output = replace(output, candidate_logits=fits)
        return on_cpu(output)

    def _check_answers(self, output: ModelOutput, rows: int) -> None:
        name, answers, kinds = type(self.model).__name__, output.answer_logits, output.kind_logits
        least = 1 if self.answer_spellings is None else len(self.answer_spellings)
        if answers is not None and not (
            answers.ndim == 2 and len(answers) == rows and answers.shape[1] >= least
        ):
            raise GroundlingError(
                f"{name}.forward gave answer logits of shape {list(answers.shape)}; they need "
                f"{rows} rows, with a column for each answer word and then for each count"
            )
        if kinds is not None and kinds.shape != (rows, 3):
            raise GroundlingError(f"{name}.forward must give kind logits of shape {[rows, 3]}")


def on_cpu(output: ModelOutput) -> ModelOutput:
    moved: dict[str, Any] = {k: v.cpu() for k, v in vars(output).items() if isinstance(v, Tensor)}
    return replace(output, **moved)
