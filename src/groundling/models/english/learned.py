"""The words that a user taught the ready model, as it reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from groundling.models.english.glossary import Meaning
from groundling.models.english.names import Names


@dataclass(frozen=True)
class Text:
    """What the reader is given. `said` has the user's own word where a word stands in for it."""

    words: tuple[str, ...]
    vectors: Tensor  # [word, word_feature]
    said: tuple[str | None, ...]


class StandIns(nn.Module):
    """Holds the vectors of the known words that the user's words are read as."""

    vectors: Tensor

    def __init__(self, learned: Mapping[str, Meaning], word_size: int) -> None:
        super().__init__()
        self._learned = learned
        self.words = sorted({word for one in learned.values() for word in one.reads_as or ()})
        self.register_buffer("vectors", torch.zeros(len(self.words), word_size))

    def text(self, words: Sequence[str], vectors: Tensor, names: Names) -> Text:
        parts: list[tuple[str, Tensor, str | None]] = []
        for word, vector in zip(words, vectors, strict=True):
            if (own := names.learned_word((word,))) is None:
                parts.append((word, vector, None))
            elif (others := self._learned[own].reads_as) is None:
                parts.append((word, 0 * vector, word))  # A noun, like one that it never met.
            else:
                parts += [(one, self.vectors[self.words.index(one)], word) for one in others]
        read, rows, said = zip(*parts or [(words[0], 0 * vectors[0], None)], strict=True)
        return Text(read, torch.stack(rows), said)
