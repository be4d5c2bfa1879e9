"""A whole network: word vectors, an encoder of regions, and a model over both."""

from dataclasses import dataclass

from torch import Tensor, nn

from groundling.interface import ModelInput, ModelOutput
from groundling.nes.semantics import EventSemantics
from groundling.text.embedding import WordEmbedding
from groundling.vision.encoders import Encoder


@dataclass(frozen=True)
class Batch:
    """Sentences and scenes before any learned weight has touched them."""

    spellings: Tensor  # [spelling, 1 + piece]: rows of the embedding table
    words: Tensor  # [batch, word]: indices of spellings
    word_mask: Tensor  # [batch, word]
    regions: dict[str, Tensor]  # each [region of any scene, ...]
    region_mask: Tensor  # [scene, region]
    scene_index: Tensor  # [batch]


class Network(nn.Module):
    def __init__(self, embedding: WordEmbedding, encoder: Encoder, model: EventSemantics) -> None:
        super().__init__()
        self.embedding = embedding
        self.encoder = encoder
        self.model = model

    def embed(self, batch: Batch) -> ModelInput:
        vectors = self.embedding(batch.spellings)
        values = self.encoder(batch.regions)
        events = values.new_zeros(*batch.region_mask.shape, values.shape[1])
        events[batch.region_mask] = values
        return ModelInput(
            vectors, batch.words, batch.word_mask, events, batch.region_mask, batch.scene_index
        )

    def forward(self, batch: Batch) -> ModelOutput:
        output: ModelOutput = self.model(self.embed(batch))
        return output
