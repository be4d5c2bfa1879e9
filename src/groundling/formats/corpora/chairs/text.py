"""The corpus authors' preparation of what people typed."""

import re
from collections.abc import Iterable, Mapping

MESSAGE_SEPARATOR = "~"
_NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_WORD_FOR_NUMERAL = {str(number): word for number, word in enumerate(_NUMERALS, start=1)}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[‘’]", "'"),
        (r"(?<!\w)'(\w+)'(?!\w)", r"\1"),
        (r"&", " and "),
        (r"n't\b", " not"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"([,?()\[\]-])", r" \1 "),
        (r"""[!.;#/:"=*\\]|'(?!s\b)""", " "),
        (r"'s\b", " 's"),
    )
]


def prepared(messages: Iterable[str], spellings: Mapping[str, str]) -> list[str]:
    """A trial's tokens. Rare words stay, since a model can read them by their pieces."""
    tokens: list[str] = []
    for message in messages:
        text = message.lower()
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        words = [_WORD_FOR_NUMERAL.get(word, word) for word in text.split()]
        words = [meant for word in words for meant in spellings.get(word, word).split()]
        tokens += [MESSAGE_SEPARATOR, *words] if tokens and words else words
    return tokens
