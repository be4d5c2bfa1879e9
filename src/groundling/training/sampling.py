"""The order in which training meets the rows."""

from collections.abc import Iterator

import numpy as np

from groundling.runtime.batching import Corpus, Indices

_SENTENCES_PER_SCENE = 8
_BATCHES_SORTED_TOGETHER = 8


def shuffled_batches(
    corpus: Corpus, rows: Indices, batch_size: int, random: np.random.Generator
) -> Iterator[Indices]:
    """Endless batches in which a scene brings several sentences, so it is encoded once for all.

    Batches hold scenes with like numbers of regions and, where a scene has a single sentence,
    sentences of like length, which saves padding.
    """
    while True:
        shuffled = random.permutation(rows)
        by_scene = shuffled[np.argsort(corpus.scene_of_row[shuffled], kind="stable")]
        scenes = corpus.scene_of_row[by_scene]
        rank = np.arange(len(rows)) - np.searchsorted(scenes, scenes)
        bundle = np.cumsum(rank % _SENTENCES_PER_SCENE == 0) - 1
        turn = random.permutation(bundle[-1] + 1)[bundle]
        order = np.argsort(turn, kind="stable")
        longest = np.zeros(bundle[-1] + 1, np.int64)
        np.maximum.at(longest, bundle, corpus.lengths[by_scene])
        pool = np.arange(len(rows)) // (batch_size * _BATCHES_SORTED_TOGETHER)
        keys = (turn[order], longest[bundle[order]], corpus.region_counts[scenes[order]], pool)
        ordered = by_scene[order[np.lexsort(keys)]]
        batches = np.array_split(ordered, max(round(len(rows) / batch_size), 1))
        for index in random.permutation(len(batches)):
            yield batches[index]
