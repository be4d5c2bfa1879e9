"""Sentences and scenes as tensors, from which batches are cut."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.models.inputs import Inputs
from groundling.models.network import Batch
from groundling.text.vocabulary import Vocabulary

Indices = NDArray[np.int64]


class Corpus:
    def __init__(self, inputs: Inputs, vocabulary: Vocabulary) -> None:
        sentences, scenes = inputs.sentences, [scene.arrays for scene in inputs.scenes]
        spelling_ids: dict[str, int] = {}
        self.words = _padded(
            [[spelling_ids.setdefault(word, len(spelling_ids)) for word in s] for s in sentences]
        )
        self.spellings = _padded([vocabulary.rows(word) for word in spelling_ids])
        self.annotations = inputs.annotations
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self.scene_of_row = np.array(inputs.scene_of_row)
        self.region_counts = np.array([scene.region_count for scene in inputs.scenes])
        self.first_region = np.cumsum(self.region_counts) - self.region_counts
        self.regions = {
            name: torch.from_numpy(np.concatenate([scene[name] for scene in scenes]))
            for name in scenes[0]
        }

    def __len__(self) -> int:
        return len(self.lengths)

    def regions_of(self, rows: Indices) -> dict[str, Tensor]:
        """The regions of the scenes that these rows are about."""
        used = np.zeros(len(self.region_counts), bool)
        used[self.scene_of_row[rows]] = True
        chosen = torch.from_numpy(np.repeat(used, self.region_counts))
        return {name: values[chosen] for name, values in self.regions.items()}

    def batch(self, rows: Indices) -> Batch:
        scenes, scene_index = np.unique(self.scene_of_row[rows], return_inverse=True)
        counts = self.region_counts[scenes]
        places = np.arange(max(counts.max(), 1))
        region_mask = places < counts[:, None]
        regions = torch.from_numpy((self.first_region[scenes, None] + places)[region_mask])
        lengths = self.lengths[rows]
        spellings, words = np.unique(self.words[rows, : lengths.max()], return_inverse=True)
        return Batch(
            spellings=torch.from_numpy(self.spellings[spellings]).long(),
            words=torch.from_numpy(words.reshape(len(rows), -1)),
            word_mask=torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]),
            regions={name: values[regions] for name, values in self.regions.items()},
            region_mask=torch.from_numpy(region_mask),
            scene_index=torch.from_numpy(scene_index),
            annotations={k: [v[row] for row in rows] for k, v in self.annotations.items()},
        )

    def in_batches(
        self, rows: Indices, variable_count: int, cells: int = 1_000_000
    ) -> list[Indices]:
        """The rows in batches of like scenes, each with about `cells` scores of words."""
        scenes = self.scene_of_row[rows]
        rows = rows[np.lexsort((scenes, self.region_counts[scenes]))]
        tables = self.region_counts[self.scene_of_row[rows]] ** max(variable_count, 2)
        costs = np.maximum(tables * max(self.lengths[rows].max(), 8), 2_000)
        return np.split(rows, np.flatnonzero(np.diff(np.cumsum(costs) // cells)) + 1)


def _padded(lists: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    lengths = np.array([len(values) for values in lists])
    table = np.zeros((len(lists), lengths.max()), np.int32)
    table[np.arange(lengths.max()) < lengths[:, None]] = [v for values in lists for v in values]
    return table
