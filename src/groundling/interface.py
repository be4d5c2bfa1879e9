"""What every model takes and gives: words and events in, sentence and candidate logits out."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Facet:
    """A run of an event's features that belong together, such as its position."""

    name: str
    size: int


@dataclass(frozen=True)
class Sizes:
    word: int
    facets: tuple[Facet, ...]

    @property
    def event(self) -> int:
        return sum(facet.size for facet in self.facets)


@dataclass(frozen=True)
class ModelInput:
    """Sentences about scenes. A scene stands once, however many sentences are about it.

    Masks are true for real words and regions, which come before any padding.
    """

    word_vectors: Tensor  # [spelling, word_feature]: each distinct word of the batch, once
    word_index: Tensor  # [batch, word]
    word_mask: Tensor  # [batch, word]
    events: Tensor  # [scene, region, event_feature]
    region_mask: Tensor  # [scene, region]
    scene_index: Tensor  # [batch]

    @property
    def words(self) -> Tensor:
        """[batch, word, word_feature]"""
        return self.at_words(self.word_vectors)

    def at_words(self, by_spelling: Tensor) -> Tensor:
        """[spelling, ...] -> [batch, word, ...]"""
        chosen = by_spelling.index_select(0, self.word_index.flatten())
        return chosen.view(*self.word_index.shape, *by_spelling.shape[1:])


@dataclass(frozen=True)
class ModelOutput:
    sentence_logits: Tensor  # [batch]: that the sentence is true of its scene
    candidate_logits: Tensor  # [batch, region]: that the text fits the region
    penalty: Tensor | float = 0.0  # added to the training loss


class Model(nn.Module):
    """A network that the training loop can fit. `progress` runs from 0 to 1 as it does."""

    progress: float = 1.0

    def late_parameters(self) -> list[nn.Parameter]:
        """Those that should start to learn only after the others."""
        return []

    def forward(self, batch: ModelInput) -> ModelOutput:
        raise NotImplementedError
