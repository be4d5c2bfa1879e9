"""Sentences to tokens, in any script."""

import unicodedata
from collections.abc import Container

import regex

# These scripts put no spaces between words, so each character, with its marks, is a token.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_TOKEN = regex.compile(rf"(?V1){_LETTER}+(?:(?:'|(?<=\d)[.,](?=\d)){_LETTER}+)*|(?=\S)\X")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cs}]")
_SEPARATOR = regex.compile(r"[\p{Cc}\u200b]")


def tokenize(text: str, known: Container[str] = ()) -> list[str]:
    """Words and punctuation marks, case-folded, with their accents in one normal form.

    A capital I folds to i, or to the dotless ı where only that spells a `known` word.
    """
    visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _SEPARATOR.sub(" ", text)))
    tokens: list[str] = _TOKEN.findall(fold(visible))
    if not known or "I" not in visible:
        return tokens
    pairs = zip(tokens, _TOKEN.findall(fold(visible.replace("I", "ı"))), strict=True)
    return [dotless if dotless in known and word not in known else word for word, dotless in pairs]


def fold(text: str) -> str:
    """Text in the one spelling that tokens have."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Folding a dotted capital I leaves its dot behind as a separate mark.
    return folded.replace("i\u0307", "i").replace("’", "'")


def answer_token(answer: str) -> str:
    """An answer as one entry of the vocabulary, which for a single word is that word's own."""
    return " ".join(tokenize(answer)) or answer
