"""What every model takes and gives: words and events in, sentence and candidate logits out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from groundling.encoders.regions.base import Facet
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.holders import holders_among
from groundling.runtime.sources import Remarks, Sources


@dataclass(frozen=True)
class Sizes:
    """The widths of a word vector and of an event. A model is built from these."""

    word: int
    facets: tuple[Facet, ...]
    answer_words: int = 0

    @property
    def event(self) -> int:
        return sum(facet.size for facet in self.facets)


@dataclass(frozen=True)
class ModelInput:
    """Sentences about scenes. A scene stands once, however many sentences are about it.

    Masks are true for real words and regions, which come before any padding. `annotations` holds
    only those that the model names, with one value for each sentence.
    """

    word_vectors: Tensor  # [spelling, word_feature]: each distinct word of the batch, once
    word_index: Tensor  # [batch, word]
    word_mask: Tensor  # [batch, word]
    events: Tensor  # [scene, region, event_feature]
    region_mask: Tensor  # [scene, region]
    scene_index: Tensor  # [batch]
    cells: Tensor | None = None  # [scene, region, cell, event_feature]: each region's feature grid
    annotations: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    parents: Tensor | None = None  # [scene, region]: its holder or -1; None if nothing is held
    answer_vectors: Tensor | None = None  # [answer_word, word_feature]
    only_holders: bool = False  # whether a text can refer only to a region that holds others
    sources: Sources | None = None  # only for the ready model

    @property
    def candidate_mask(self) -> Tensor:
        """[batch, region]: the regions that each text could refer to."""
        parents = self.parents if self.only_holders else None
        return holders_among(parents, self.region_mask)[self.scene_index]

    @property
    def words(self) -> Tensor:
        """[batch, word, word_feature]"""
        return self.at_words(self.word_vectors)

    def at_words(self, by_spelling: Tensor) -> Tensor:
        """[spelling, ...] -> [batch, word, ...]"""
        chosen = by_spelling.index_select(0, self.word_index.flatten())
        return chosen.view(*self.word_index.shape, *by_spelling.shape[1:])


def in_every_scene(
    word_vectors: Tensor, events: Tensor, region_mask: Tensor, cells: Tensor | None
) -> ModelInput:
    """A batch in which one text, given as [word, word_feature], is about each scene in turn."""
    scenes = torch.arange(len(events), device=events.device)
    words = torch.arange(len(word_vectors), device=events.device).repeat(len(scenes), 1)
    return ModelInput(word_vectors, words, words >= 0, events, region_mask, scenes, cells)


@dataclass(frozen=True)
class ModelOutput:
    """A model that samples in training gives each sample's log probability, for REINFORCE.

    `answer_logits` are log probabilities: of each answer word, then of the counts from 0. How many
    counts there are may differ between batches.
    """

    sentence_logits: Tensor  # [batch]: that the sentence is true of its scene
    candidate_logits: Tensor  # [batch, region]: that the text fits the region
    penalty: Tensor | float = 0.0  # added to the training loss
    sample_log_probabilities: Tensor | None = None  # [batch]
    answer_logits: Tensor | None = None  # [batch, answer_word + count]
    kind_logits: Tensor | None = None  # [batch, 3]: a statement, a referring phrase or a question
    choice_prior: Tensor | None = None  # [batch, region]: added to a choice's log probabilities
    remarks: Sequence[Remarks] | None = None  # [batch]


class Model(nn.Module):
    """A network that the training loop can fit. `progress` runs from 0 to 1 as it does.

    It is built as `Model(sizes)`. The class attributes are defaults, which a configuration
    overrides. Rows must have the annotations that it `needs`. Those that it `learns_from` reach
    it in training only, as None for a row without one.
    """

    steps: ClassVar[int] = 3000
    learning_rate: ClassVar[float] = 2e-3
    weight_decay: ClassVar[float] = 0.01
    needs: ClassVar[tuple[str, ...]] = ()
    learns_from: ClassVar[tuple[str, ...]] = ()
    reads_cells: ClassVar[bool] = False

    progress: float = 1.0

    @classmethod
    def check_annotation(cls, name: str, value: Any, word_count: int) -> None:
        """Raise GroundlingError if a row's value is not what the model can read."""

    def late_parameters(self) -> list[nn.Parameter]:
        """Those that should start to learn only after the others."""
        return []

    def forward(self, batch: ModelInput) -> ModelOutput:
        raise NotImplementedError


class ExplainingModel(Model):
    """A model that can show how it reached an answer."""

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        """What `forward` gives for a batch of one sentence, and a way to explain that pass."""
        raise NotImplementedError


@runtime_checkable
class StaysOnCpu(Protocol):
    """A model of many small steps, which has only some part that is worth running on a GPU."""

    def send_heavy_part_to(self, device: torch.device) -> None: ...


@runtime_checkable
class ScoresWords(Protocol):
    """A model whose words can be tried on their own."""

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        """One word alone on each of [region, event_feature]; None if it reads no single region."""
