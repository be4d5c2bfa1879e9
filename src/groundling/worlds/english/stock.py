"""The open words: nouns with their kinds and plurals, and words for looks."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

_HISSING = ("s", "x", "z", "ch", "sh")


@dataclass(frozen=True)
class Kind:
    """`nouns` are synonyms, the usual one first."""

    nouns: tuple[str, ...]
    broader: str
    passes_for: bool


def listed(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in text.split(",")]


@cache
def kinds() -> list[Kind]:
    def under(section: str) -> Iterator[Kind]:
        for broader, entries in read("nouns")[section].items():
            for entry in listed(entries):
                yield Kind(tuple(entry.split("/")), broader, section == "passes_for")

    return [*under("kinds"), *under("passes_for")]


@cache
def nouns() -> list[str]:
    return sorted({noun for kind in kinds() for noun in kind.nouns})


@cache
def irregular_plurals() -> dict[str, str]:
    pairs = map(str.split, listed(read("nouns")["plurals"]["irregular"]))
    return {pair[0]: pair[1] for pair in pairs}


def plural(noun: str) -> str:
    *first, last = noun.split(" ")
    if last in irregular_plurals():
        last = irregular_plurals()[last]
    elif last.endswith("y") and last[-2:-1] not in "aeiou":
        last = f"{last[:-1]}ies"
    else:
        last += "es" if last.endswith(_HISSING) else "s"
    return " ".join([*first, last])


def possessive(noun: str) -> str:
    return f"{noun}'s"


@cache
def name_words(purpose: str) -> list[str]:
    return listed(read("nouns")["names"][purpose])


@cache
def looks(sort: str) -> list[str]:
    return listed(read("looks")["words"][sort])


def look_groups() -> dict[str, list[str]]:
    return {group: listed(words) for group, words in read("looks")["groups"].items()}


@cache
def read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
