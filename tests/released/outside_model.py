"""A user's model, written against the released interface."""

import torch
from torch import nn

from groundling import Model, ModelInput, ModelOutput, Sizes


class Matcher(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.words = nn.Linear(sizes.word, 8)
        self.regions = nn.Linear(sizes.event, 8)

    def forward(self, batch: ModelInput) -> ModelOutput:
        sentences = (self.words(batch.words) * batch.word_mask[..., None]).sum(1)
        regions = self.regions(batch.events)[batch.scene_index]
        fits = torch.einsum("bf,brf->br", sentences, regions) / 8
        fits = fits.masked_fill(~batch.region_mask[batch.scene_index], -20)
        return ModelOutput(sentence_logits=fits.amax(1), candidate_logits=fits)
