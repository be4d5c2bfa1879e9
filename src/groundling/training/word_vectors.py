"""Pretrained word vectors: a start for the training words, and neighbours for unseen ones."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from groundling.encoders.text.hub_vectors import read_hub_vectors
from groundling.encoders.text.vectors import nearest_words, read_word_vectors
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_FEWEST_USES = 3
"""A word met less often has learned too little to lend."""
_FILE_SUFFIXES = (".txt", ".vec", ".tsv", ".bin", ".gz", ".zip")


def pretrained_vectors(
    source: str | None, words: Sequence[str], task: Task
) -> tuple[dict[int, NDArray[np.float32]], dict[str, str]]:
    """The vectors by row of the embedding table, and the nearest of `words` to each unseen word."""
    if source is None:
        return {}, {}
    if Path(source).is_file() or source.lower().endswith(_FILE_SUFFIXES):
        vectors = read_word_vectors(Path(source), words)
    else:
        vectors = read_hub_vectors(source, words)
    own = {word: vectors.pop(word) for word in words if word in vectors}
    uses = task.word_uses(task.training_rows, 1 + len(words))
    common = [w for w, count in zip(words, uses[1:], strict=True) if count >= _FEWEST_USES]
    borrowed = nearest_words(vectors, {word: own[word] for word in common if word in own})
    logger.info(
        f"{len(own):,} of {len(words):,} words start from a given vector, and "
        f"{len(borrowed):,} unseen words will borrow their nearest one's meaning"
    )
    return {row: own[word] for row, word in enumerate(words, start=1) if word in own}, borrowed
