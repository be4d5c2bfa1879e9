"""Sentences and scenes as tensors, from which batches are cut."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.encoders.text.vocabulary import Vocabulary
from groundling.runtime.cost import Cost
from groundling.runtime.holders import NO_PARENT, flat_parents
from groundling.runtime.inputs import Inputs
from groundling.runtime.network import Batch

Indices = NDArray[np.int64]

_REGIONS_SAMPLED = 50_000
_BYTES_SAMPLED = 200 * 2**20


class Corpus:
    """Every row's words and every scene's regions, in flat arrays."""

    def __init__(self, inputs: Inputs, vocabulary: Vocabulary) -> None:
        ids: dict[str, int] = {}
        said = (vocabulary.variants.get(word, word) for words in inputs.sentences for word in words)
        self.words = np.fromiter((ids.setdefault(word, len(ids)) for word in said), np.int32)
        self.spellings = padded([vocabulary.rows(word) for word in ids])
        self.annotations = inputs.annotations
        self.lengths = np.array([len(sentence) for sentence in inputs.sentences])
        self.first_word = np.cumsum(self.lengths) - self.lengths
        self.scene_of_row = np.array(inputs.scene_of_row)
        self.region_counts = np.array(inputs.region_counts)
        self.first_region = np.cumsum(self.region_counts) - self.region_counts
        self.regions = inputs.regions
        self.parents = flat_parents(inputs.parents, inputs.region_counts)

    def __len__(self) -> int:
        return len(self.lengths)

    def checksum(self) -> int:
        value = zlib.crc32(repr(self.annotations).encode(), self.regions.checksum)
        for array in (self.words, self.lengths, self.scene_of_row, self.region_counts):
            value = zlib.crc32(array.tobytes(), value)
        return value if self.parents is None else zlib.crc32(self.parents.tobytes(), value)

    def sample_regions(self, rows: Indices) -> dict[str, Tensor]:
        """An even sample of the regions of the scenes that these rows are about."""
        used = np.zeros(len(self.region_counts), bool)
        used[self.scene_of_row[rows]] = True
        regions = np.flatnonzero(np.repeat(used, self.region_counts))
        most = min(_REGIONS_SAMPLED, 1 + _BYTES_SAMPLED // self.regions.bytes_per_region)
        return self.regions.take(regions[:: 1 + len(regions) // most])

    def batch(self, rows: Indices, extra_scenes: Sequence[int] = ()) -> Batch:
        """These rows with their scenes, and any `extra_scenes` that no row is about."""
        scenes = np.union1d(self.scene_of_row[rows], np.array(extra_scenes, np.int64))
        scene_index = np.searchsorted(scenes, self.scene_of_row[rows])
        regions, region_mask = _runs(self.first_region[scenes], self.region_counts[scenes])
        return Batch(
            *self.sentences(rows),
            regions=self.regions.take(regions),
            region_mask=torch.from_numpy(region_mask),
            scene_index=torch.from_numpy(scene_index),
            annotations={k: [v[row] for row in rows] for k, v in self.annotations.items()},
            parents=self.parents_of(scenes),
        )

    def sentences(self, rows: Indices) -> tuple[Tensor, Tensor, Tensor]:
        """A batch's `spellings`, `words` and `word_mask`."""
        places, word_mask = _runs(self.first_word[rows], self.lengths[rows])
        ids = np.zeros(word_mask.shape, np.int32)
        ids[word_mask] = self.words[places]
        spellings, words = np.unique(ids, return_inverse=True)
        return (
            torch.from_numpy(self.spellings[spellings]).long(),
            torch.from_numpy(words.reshape(len(rows), -1)),
            torch.from_numpy(word_mask),
        )

    def parents_of(self, scenes: Indices) -> Tensor | None:
        """[scene, region], padded to the fullest of these scenes. None if no scene has parents."""
        if self.parents is None:
            return None
        regions, region_mask = _runs(self.first_region[scenes], self.region_counts[scenes])
        parents = np.full(region_mask.shape, NO_PARENT, np.int64)
        parents[region_mask] = self.parents[regions]
        return torch.from_numpy(parents)

    def in_batches(self, rows: Indices, cost: Cost, scores: int = 1_000_000) -> list[Indices]:
        """The rows in batches of like scenes, each with about this many scores of words."""
        scenes = self.scene_of_row[rows]
        rows = rows[np.lexsort((scenes, self.region_counts[scenes]))]
        counts = self.region_counts[self.scene_of_row[rows]]
        tables = np.maximum(cost.scores_per_word(counts), (counts * (1 + cost.cells)) ** 2)
        costs = np.maximum(tables * max(self.lengths[rows].max(), 8), 2_000)
        # A scene is searched or enumerated whatever its company, so no batch mixes the two.
        ends = np.diff(np.cumsum(costs) // scores).astype(bool) | np.diff(cost.searched(counts))
        return np.split(rows, np.flatnonzero(ends) + 1)

    def by_length(self, rows: Indices) -> list[Indices]:
        """The rows in buckets, so that a few long sentences do not pad all the others."""
        buckets = np.ceil(np.log2(np.maximum(self.lengths[rows], 16)))
        return [rows[buckets == bucket] for bucket in np.unique(buckets)]

    def for_scoring(self, rows: Indices, cost: Cost) -> list[Indices]:
        return [batch for like in self.by_length(rows) for batch in self.in_batches(like, cost)]


def _runs(starts: Indices, lengths: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """The places in these runs, and the mask that lays them out one run to a row."""
    offsets = np.arange(max(lengths.max(), 1))
    mask = offsets < lengths[:, None]
    return (starts[:, None] + offsets)[mask], mask


def padded(lists: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    lengths = np.array([len(values) for values in lists])
    table = np.zeros((len(lists), lengths.max()), np.int32)
    table[np.arange(lengths.max()) < lengths[:, None]] = [v for values in lists for v in values]
    return table
