"""Classes of words that stand in the same places, found from their neighbours alone."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Sentences = Mapping[tuple[str, ...], int]
"""Each distinct sentence, and how many rows have it."""
_Counts = NDArray[np.float64]
_Groups = list[list[int]]

_MOST_WORDS = 200
_FEWEST_USES = 5
_RELATED, _ALIKE = 0.6, 0.9


def word_classes(sentences: Sentences, idle: frozenset[str]) -> list[list[str]]:
    """The common words that are not idle, each class with its commonest word first.

    Words first join loose families, and then classes by the families that they stand beside. So
    two adjectives are one class even if they were never said of the same nouns.
    """
    uses: Counter[str] = Counter()
    for sentence, rows in sentences.items():
        for word in sentence:
            uses[word] += rows
    words = [word for word, count in uses.most_common(_MOST_WORDS) if count >= _FEWEST_USES]
    # Two more places stand for all the rarer words, and for a sentence's edge.
    places, edge = {word: place for place, word in enumerate(words)}, len(words) + 1
    follows = np.zeros((edge + 1, edge + 1))
    for sentence, rows in sentences.items():
        path = [edge, *(places.get(word, edge - 1) for word in sentence), edge]
        np.add.at(follows, (path[:-1], path[1:]), rows)
    alone = [[place] for place in range(edge + 1)]
    busy = [[places[word]] for word in words if word not in idle]
    others = [group for group in alone if group not in busy]
    families = _merged(busy, follows, alone, _RELATED)
    families = _merged(families, follows, families + others, _RELATED)
    classes = _merged(busy, follows, families + others, _ALIKE)
    return [[words[place] for place in sorted(group)] for group in classes]


def _merged(groups: _Groups, follows: _Counts, neighbours: _Groups, least: float) -> _Groups:
    """Join the two likest groups again and again, while their likeness is at least `least`.

    Likeness is the Bhattacharyya coefficient of the neighbours, averaged over the two sides.
    """
    if len(groups) < 2:
        return groups
    by_word = np.stack([follows, follows.T], axis=1)  # [word, side, word]
    by_word = np.stack([by_word[:, :, group].sum(2) for group in neighbours], axis=2)
    counts = np.stack([by_word[group].sum(0) for group in groups])  # [group, side, neighbour]
    groups = list(groups)
    while len(groups) > 1:
        roots = np.sqrt(counts / counts.sum(2, keepdims=True)).reshape(len(groups), -1)
        likeness = np.triu(roots @ roots.T / 2, 1)
        first, second = divmod(int(likeness.argmax()), len(groups))
        if likeness[first, second] < least:
            break
        groups[first] = groups[first] + groups.pop(second)
        counts[first] += counts[second]
        counts = np.delete(counts, second, axis=0)
    return groups
