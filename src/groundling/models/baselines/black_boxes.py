"""Networks with no compositional structure (section 4.1.2 of the NES paper)."""

import torch
from torch import Tensor, nn

from groundling.models.baselines.parts import (
    HIDDEN_SIZE,
    Answerer,
    Baseline,
    SentenceEncoder,
    attend,
    for_sentences,
    mlp,
    region_encoder,
)
from groundling.runtime.interface import ModelInput, ModelOutput, Sizes

_HOPS = 2


class Lstm(Baseline):
    """Sees no scene, so it measures how much the text alone gives away."""

    steps = 14000

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.read = SentenceEncoder(sizes.word)
        self.verdict = mlp(HIDDEN_SIZE, HIDDEN_SIZE, 1)

    def forward(self, batch: ModelInput) -> ModelOutput:
        _, sentence = self.read(batch)
        logits = self.verdict(sentence)
        return ModelOutput(logits[:, 0], logits.repeat(1, batch.region_mask.shape[1]))


class CnnLstm(Baseline):
    """Joins the sentence to every region, convolves, and pools the scene into one vector."""

    steps = 11000

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.read = SentenceEncoder(sizes.word)
        self.regions = region_encoder(sizes.event)
        self.query = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.convolve = mlp(2 * HIDDEN_SIZE, HIDDEN_SIZE, HIDDEN_SIZE)
        self.answer = Answerer(2 * HIDDEN_SIZE)

    def forward(self, batch: ModelInput) -> ModelOutput:
        _, sentence = self.read(batch)
        regions = for_sentences(batch, self.regions(batch.events))
        mask = for_sentences(batch, batch.region_mask)
        joined = torch.cat([regions, regions * self.query(sentence)[:, None]], dim=-1)
        features = self.convolve(joined).relu() * mask[..., None]
        state = torch.cat([sentence, features.max(1).values], dim=-1)
        output: ModelOutput = self.answer(state, features, mask)
        return output


class LstmAttention(Baseline):
    """Stacked attention: what the sentence attends to refines where it looks next."""

    steps = 11000
    learning_rate = 1e-3

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.read = SentenceEncoder(sizes.word)
        self.regions = region_encoder(sizes.event)
        self.hops = nn.ModuleList(_Hop() for _ in range(_HOPS))
        self.answer = Answerer(HIDDEN_SIZE)

    def forward(self, batch: ModelInput) -> ModelOutput:
        _, state = self.read(batch)
        regions = for_sentences(batch, self.regions(batch.events))
        mask = for_sentences(batch, batch.region_mask)
        for hop in self.hops:
            state, attention_logits = hop(state, regions, mask)
        output: ModelOutput = self.answer(state, regions, mask, attention_logits)
        return output


class _Hop(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE)
        self.update = nn.Linear(2 * HIDDEN_SIZE, HIDDEN_SIZE)

    def forward(self, state: Tensor, regions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The next state, and the logits of the attention that gave it."""
        query = self.query(state)
        logits = (regions * query[:, None]).sum(-1) / HIDDEN_SIZE**0.5
        seen = attend(logits, mask, regions)
        return state + self.update(torch.cat([seen, seen * query], dim=-1)), logits
