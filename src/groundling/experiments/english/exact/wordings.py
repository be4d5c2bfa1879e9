"""Wordings with slots, and the sentences that fill them.

`{a}` is a noun, `{as}` its plural and `{1a}` the noun with its article; `b` and `c` are alike.
`{n}` is a number and `{nth}` its ordinal, in digits or as a word.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from random import Random

PARTS = ("development", "test")
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_ORDINALS = {2: ("second", "2nd"), 3: ("third", "3rd"), 4: ("fourth", "4th")}
_SLOT = re.compile(r"\{(\w+)\}")
_TAKES_AN = re.compile(r"(?!uni|eu)[aeiou]|(?-i:[FHLMNRSX][A-Z]{2}\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Wording:
    kind: str
    template: str
    meaning: str


@dataclass(frozen=True)
class Said:
    """A noun as it is typed in a question."""

    singular: str
    plural: str


def read_wordings(part: str) -> list[Wording]:
    kinds = tomllib.loads((files(__package__) / f"{part}.toml").read_text(encoding="utf-8"))
    return [Wording(kind, *pair) for kind, pairs in kinds.items() for pair in pairs.items()]


def fill(template: str, nouns: Mapping[str, Said], number: int, random: Random) -> str:
    """`nouns` are keyed by A, B and C."""
    values = {"n": random.choice([str(number), NUMBERS[number]])}
    if number in _ORDINALS:
        values["nth"] = random.choice(_ORDINALS[number])
    for slot, noun in nouns.items():
        article, letter = "an" if _TAKES_AN.match(noun.singular) else "a", slot.lower()
        values[letter], values[f"{letter}s"] = noun.singular, noun.plural
        values[f"1{letter}"] = f"{article} {noun.singular}"
    text = _SLOT.sub(lambda slot: values[slot[1]], template)
    return text.upper() if _SLOT.sub("", template).isupper() else text
