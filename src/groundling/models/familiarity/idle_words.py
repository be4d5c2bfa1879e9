"""The words that a trained model can do without."""

import copy
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.probabilities import Calibration
from groundling.training.task import Task

_WORDS_TRIED = 32
_FEWEST_TRIALS, _MOST_TRIALS = 20, 64
_MOST_SPOILT = 0.02


def idle_words(
    network: Network, calibration: Calibration, task: Task, words: Mapping[int, str]
) -> frozenset[str]:
    """Common words whose loss spoils next to no right answer. `words` is by the corpus's ids."""
    corpus = task.corpus
    if network.model.needs:  # Annotations go by a word's place in its sentence.
        return frozenset()
    random = np.random.default_rng(0)
    rows = random.permutation(task.training_rows)[: 8 * _MOST_TRIALS]
    scored = task.score(network, rows)
    right = scored.rows[scored.metrics(calibration).correct.numpy()]
    uses = defaultdict(list)
    for row in random.permutation(right[corpus.lengths[right] > 1]).tolist():
        start = corpus.first_word[row]
        for place, word in enumerate(corpus.words[start : start + corpus.lengths[row]].tolist()):
            uses[word].append((word, row, place))
    common = [own for word, own in uses.items() if word in words and len(own) >= _FEWEST_TRIALS]
    tried = sorted(common, key=len, reverse=True)[:_WORDS_TRIED]
    if not tried:
        return frozenset()
    ids, rows, places = np.array([use for own in tried for use in own[:_MOST_TRIALS]]).T
    scored = _without(task, rows, places).score(network, np.arange(len(rows)))
    ids, is_spoilt = ids[scored.rows], ~scored.metrics(calibration).correct.numpy()
    return frozenset(
        words[i] for i in set(ids.tolist()) if is_spoilt[ids == i].mean() <= _MOST_SPOILT
    )


def _without(task: Task, rows: Indices, places: Indices) -> Task:
    """These rows, each without the word in that place."""
    whole, cut = task.corpus, copy.copy(task.corpus)
    spans = zip(whole.first_word[rows], whole.lengths[rows], places, strict=True)
    cut.words = np.concatenate([np.delete(whole.words[i : i + n], place) for i, n, place in spans])
    cut.lengths = whole.lengths[rows] - 1
    cut.first_word = np.cumsum(cut.lengths) - cut.lengths
    cut.scene_of_row, cut.annotations = whole.scene_of_row[rows], {}
    return replace(task, corpus=cut, supervision=task.supervision[rows])
