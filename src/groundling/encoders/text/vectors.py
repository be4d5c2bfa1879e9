"""Pretrained word vectors from a GloVe, word2vec or fastText text file."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groundling.encoders.text.tokens import fold
from groundling.errors import GroundlingError
from groundling.files.reading import read_lines
from groundling.progress import tracked

Vectors = dict[str, NDArray[np.float32]]

MOST_OTHER_WORDS = 100_000
_LEAST_SIMILARITY = 0.45


def read_word_vectors(path: Path, words: Collection[str]) -> Vectors:
    """The vectors of `words` and of the file's commonest others.

    Of several spellings the one in lower case wins, and else the first.
    """
    wanted = set(words)
    vectors: Vectors = {}
    in_lower_case: set[str] = set()
    size = None
    for number, line in enumerate(tracked(read_lines(path), "Reading word vectors"), start=1):
        spelling, _, rest = line.replace("\t", " ").strip(" \n").partition(" ")
        word, is_lower = fold(spelling), spelling == spelling.lower()
        is_header = number == 1 and word.isdigit() and rest.isdigit()
        is_wanted = word in wanted or (number <= MOST_OTHER_WORDS and word.isalpha())
        is_outranked = word in in_lower_case or (word in vectors and not is_lower)
        if is_header or not is_wanted or is_outranked:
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
        if is_lower:
            in_lower_case.add(word)
    if wanted.isdisjoint(vectors):
        raise GroundlingError(
            f"{path} has a vector for none of the training words; each line should be a word "
            "and its numbers, separated by spaces"
        )
    return vectors


def nearest_words(unseen: Vectors, known: Vectors) -> dict[str, str]:
    """For each unseen word, the known word of the highest cosine, if it is near enough."""
    if not unseen or not known:
        return {}
    names, words, lenders = list(known), list(unseen), _directions(list(known.values()))
    nearest = {}
    for start in range(0, len(words), 4096):
        chunk = words[start : start + 4096]
        cosines = _directions([unseen[word] for word in chunk]) @ lenders.T
        for word, best, cosine in zip(chunk, cosines.argmax(1), cosines.max(1), strict=True):
            if cosine >= _LEAST_SIMILARITY:
                nearest[word] = names[best]
    return nearest


def _directions(vectors: list[NDArray[np.float32]]) -> NDArray[np.float64]:
    stacked = np.stack(vectors).astype(np.float64)
    return np.asarray(stacked / np.linalg.norm(stacked, axis=1, keepdims=True).clip(1e-12))
