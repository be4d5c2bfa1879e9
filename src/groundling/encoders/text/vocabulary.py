"""The words met in training, and the pieces that let a new word borrow from them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

_PIECE_LENGTHS = (3, 4, 5)
_MOST_PIECES = 40
# In a small, closed vocabulary, words that share letters ("right", "lighter") share nothing else.
_FEWEST_WORDS_FOR_PIECES = 300


class Vocabulary:
    """Maps a word to rows of the embedding table. Row 0 is padding."""

    def __init__(
        self, words: Sequence[str], pieces: Sequence[str], borrowed: Mapping[str, str] | None = None
    ) -> None:
        self._borrowed = borrowed or {}
        self.words = tuple(words)
        self.pieces = tuple(pieces)
        self._word_rows = {word: row for row, word in enumerate(words, start=1)}
        self._piece_rows = {piece: row for row, piece in enumerate(pieces, start=1 + len(words))}

    @classmethod
    def fit(cls, sentences: Iterable[Sequence[str]]) -> "Vocabulary":
        words = sorted({word for sentence in sentences for word in sentence})
        if len(words) < _FEWEST_WORDS_FOR_PIECES:
            return cls(words, ())
        counts = Counter(piece for word in words for piece in set(_pieces(word)))
        return cls(words, sorted(piece for piece, count in counts.items() if count > 1))

    def __contains__(self, word: object) -> bool:
        return word in self._word_rows

    def unknown(self, words: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(word for word in words if word not in self))

    def rows(self, word: str) -> list[int]:
        """The word's own row (0 if it has none), then the rows of its pieces."""
        word = word if word in self else self._borrowed.get(word, word)
        pieces = [self._piece_rows[piece] for piece in _pieces(word) if piece in self._piece_rows]
        return [self._word_rows.get(word, 0), *pieces[:_MOST_PIECES]]


def _pieces(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[i : i + n] for n in _PIECE_LENGTHS for i in range(len(marked) - n + 1)]
