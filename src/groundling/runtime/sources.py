"""The words and scenes behind a batch, which only a model that reads names is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from groundling.data.schema import Scene
from groundling.runtime.doubt import Doubt

NO_NAME = 0
"""The index of the empty name, which stands first among `names`."""


@dataclass(frozen=True)
class Sources:
    sentences: Sequence[tuple[str, ...]]
    sentence_index: NDArray[np.int64]  # [batch]
    names: Sequence[str]
    name_index: NDArray[np.int64]  # [scene, region]
    scene_at: Callable[[int], Scene]
    """Called only if a picture must be looked at."""
    reportable: Sequence[Sequence[str] | None] | None = None
    """For each scene, the names that its detector can give. Without it, no remarks are made."""

    @classmethod
    def of(
        cls,
        sentences: Sequence[Sequence[str]],
        scenes: Sequence[Scene],
        reportable: Sequence[Sequence[str] | None] | None = None,
    ) -> "Sources":
        texts: dict[tuple[str, ...], int] = {}
        rows = np.array([texts.setdefault(tuple(words), len(texts)) for words in sentences])
        numbers = {"": NO_NAME}
        width = max(max(scene.region_count or 0 for scene in scenes), 1)
        index = np.full((len(scenes), width), NO_NAME, np.int64)
        for row, scene in zip(index, scenes, strict=True):
            own = [numbers.setdefault(name, len(numbers)) for name in scene.names or ()]
            row[: len(own)] = own
        return cls(list(texts), rows, list(numbers), index, scenes.__getitem__, reportable)


@dataclass(frozen=True)
class Remarks:
    """What such a model adds to its logits, for one row."""

    doubts: Sequence[Doubt] = ()
    unknown_words: Sequence[str] = ()
    looked: bool = False  # whether the picture was looked at
    replies: dict[int | str, float] = field(default_factory=dict)  # of a question answered in words
    likeness: Callable[[Sequence[int]], list[float]] | None = None
    """A logit for how like the whole text each of these regions looks. It reads the picture."""


@runtime_checkable
class ReadsNames(Protocol):
    """Each method takes a text's words and their vectors, as [word, word_feature]."""

    def nouns(self, words: Sequence[str], vectors: Tensor) -> list[str]:
        """The classes of thing that the text speaks of."""

    def relevance(self, words: Sequence[str], vectors: Tensor, names: Sequence[str]) -> list[bool]:
        """For each name, whether a box of that name could bear on the answer."""
