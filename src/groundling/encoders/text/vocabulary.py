"""The words met in training, and the pieces that let a new word borrow from them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from groundling.encoders.text.spelling import nearest_spelling, plain_form

_PIECE_LENGTHS = (3, 4, 5)
_MOST_PIECES = 40
# In a small, closed vocabulary, words that share letters ("right", "lighter") share nothing else.
_FEWEST_WORDS_FOR_PIECES = 300
SHARE_MET_ONCE = 0.2
"""A vocabulary is open, as people's own is, if this share of its words occur only once."""


class Vocabulary:
    """Maps a word to rows of the embedding table. Row 0 is padding.

    With `respell`, a new word is read as the known word that it seems to be a misspelling of.
    `variants` are other ways to write some of the words, and share their rows.
    """

    def __init__(
        self,
        words: Sequence[str],
        pieces: Sequence[str],
        borrowed: Mapping[str, str] | None = None,
        *,
        respell: bool = False,
        variants: Mapping[str, str] | None = None,
    ) -> None:
        self._borrowed, self._respell = borrowed or {}, respell
        self.words = tuple(words)
        self.pieces = tuple(pieces)
        self._word_rows = {word: row for row, word in enumerate(words, start=1)}
        self.variants = dict(variants or {})
        self._word_rows |= {
            one: self._word_rows.get(word, 0) for one, word in self.variants.items()
        }
        self._piece_rows = {piece: row for row, piece in enumerate(pieces, start=1 + len(words))}

    @classmethod
    def fit(cls, sentences: Iterable[Sequence[str]]) -> "Vocabulary":
        uses = Counter(word for sentence in sentences for word in sentence)
        words, met_once = sorted(uses), sum(count == 1 for count in uses.values())
        if len(words) < _FEWEST_WORDS_FOR_PIECES and met_once < SHARE_MET_ONCE * len(words):
            return cls(words, (), respell=True)
        # Some people write a character in its traditional form, and others in its simplified one.
        variants = {
            word: plain for word in words if (plain := plain_form(word)) != word and plain in uses
        }
        words = [word for word in words if word not in variants]
        counts = Counter(piece for word in words for piece in set(_pieces(word)))
        shared = sorted(piece for piece, count in counts.items() if count > 1)
        return cls(words, shared, respell=True, variants=variants)

    def __contains__(self, word: object) -> bool:
        return word in self._word_rows

    def unknown(self, words: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(word for word in words if word not in self))

    def rows(self, word: str) -> list[int]:
        """The word's own row (0 if it has none), then the rows of its pieces."""
        word = word if word in self else self._borrowed.get(word, word)
        if self._respell and word not in self:
            word = nearest_spelling(word, self.words) or word
        pieces = [self._piece_rows[piece] for piece in _pieces(word) if piece in self._piece_rows]
        return [self._word_rows.get(word, 0), *pieces[:_MOST_PIECES]]


def is_peoples_own(sentences: Iterable[Sequence[Hashable]]) -> bool:
    """Whether a fifth of the words are in one sentence alone, however often that is repeated."""
    uses = Counter(word for sentence in set(map(tuple, sentences)) for word in set(sentence))
    return sum(count == 1 for count in uses.values()) >= SHARE_MET_ONCE * len(uses)


def _pieces(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[i : i + n] for n in _PIECE_LENGTHS for i in range(len(marked) - n + 1)]
