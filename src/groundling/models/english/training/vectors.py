"""The ready model's table of words: a text model's vocabulary, with shortened vectors."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.encoders.text.hub_vectors import read_hub_vectors
from groundling.models.english.training.reading_lessons import OPEN_ROLES, Lesson
from groundling.worlds.english import stock

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_WORD_SIZE = 112
_TYPICAL_LENGTH = 6.0


def word_table(lessons: Sequence[Lesson], text_model: str = TEXT_MODEL) -> tuple[list[str], Tensor]:
    """The words, and [1 + word, word_feature]. Row 0 is for a word that is not among them."""
    uses = Counter(w.text for one in lessons for w in one.words if w.role not in OPEN_ROLES)
    nouns = [*stock.nouns(), *map(stock.plural, stock.nouns())]
    looks = [phrase for sort in stock.read("looks")["words"] for phrase in stock.looks(sort)]
    open_words = {word for text in nouns + looks for word in text.replace("-", " ").split()}
    vectors = read_hub_vectors(text_model, sorted(uses.keys() | open_words))
    words = sorted(word for word in vectors if word in uses or word.isascii())
    table = torch.from_numpy(np.stack([vectors[word] for word in words]))
    table = functional.normalize(table - table.mean(0))
    directions = torch.linalg.eigh(table.T @ table).eigenvectors[:, -_WORD_SIZE:]
    return words, functional.pad(
        _TYPICAL_LENGTH * functional.normalize(table @ directions), (0, 0, 1, 0)
    )
