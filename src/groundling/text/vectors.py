"""Pretrained word vectors from a GloVe, word2vec or fastText text file."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groundling.data.files import read_lines
from groundling.errors import GroundlingError
from groundling.text.tokens import fold


def read_word_vectors(path: Path, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """The vectors of those of `words` that the file has, in any case. The first one listed wins."""
    wanted = set(words)
    vectors: dict[str, NDArray[np.float32]] = {}
    size = None
    for number, line in enumerate(read_lines(path), start=1):
        word, _, rest = line.rstrip().replace("\t", " ").partition(" ")
        word = fold(word)
        is_header = number == 1 and word.isdigit() and rest.isdigit()
        if is_header or word not in wanted or word in vectors:
            continue
        try:
            vector = np.array(rest.split(), np.float32)
        except ValueError:
            continue  # An entry of several words, which starts with this one.
        size = size or len(vector)
        if not size or len(vector) != size or not np.isfinite(vector).all():
            raise GroundlingError(
                f"{path}, row {number}: expected a word and {size or 'some'} finite numbers"
            )
        vectors[word] = vector
    if not vectors:
        raise GroundlingError(
            f"{path} has a vector for none of the training words; each line should be a word "
            "and its numbers, separated by spaces"
        )
    return vectors
