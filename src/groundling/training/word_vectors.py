"""Pretrained word vectors: a start for the training words, and neighbours for unseen ones."""

import logging
from pathlib import Path

from groundling.encoders.text.hub_vectors import read_hub_vectors
from groundling.encoders.text.vectors import Vectors, nearest_words, read_word_vectors
from groundling.models.card import ModelCard
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_FEWEST_USES = 3
"""A word met less often has learned too little to lend."""
_FILE_SUFFIXES = (".txt", ".vec", ".tsv", ".bin", ".gz", ".zip")


def with_word_vectors(card: ModelCard, task: Task) -> tuple[ModelCard, Vectors]:
    """The card with the vectors' width and the words that borrow, and the training words' own."""
    source = card.config.word_vectors
    if source is None:
        return card, {}
    if Path(source).is_file() or source.lower().endswith(_FILE_SUFFIXES):
        vectors = read_word_vectors(Path(source), card.words)
    else:
        vectors = read_hub_vectors(source, card.words)
    own = {word: vectors.pop(word) for word in card.words if word in vectors}
    uses = task.word_uses(task.training_rows)
    common = [w for w, count in zip(card.words, uses[1:], strict=True) if count >= _FEWEST_USES]
    borrowed = nearest_words(vectors, {word: own[word] for word in common if word in own})
    logger.info(
        f"{len(own):,} of {len(card.words):,} words start from a given vector, and "
        f"{len(borrowed):,} unseen words will borrow their nearest one's meaning"
    )
    config = card.config.model_copy(update={"word_size": len(next(iter(own.values())))})
    return card.model_copy(update={"config": config, "borrowed": borrowed}), own
