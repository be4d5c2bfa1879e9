"""Class names in users' styles, and the nouns that a question has for them."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from groundling.experiments.english.exact.layouts import Plan
from groundling.experiments.english.exact.wordings import Said

DENIAL = "no-"
"""Begins the class that some datasets give to a head without a helmet."""

_INVENTED_SHARE, _TRAP_SHARE, _SYNONYM_SHARE, _TYPO_SHARE = 0.1, 0.6, 0.2, 0.04
_SHORTEST_MISTYPED = 6
_STYLES: list[tuple[float, Callable[[Said, int], str]]] = [
    (8, lambda noun, _: noun.singular),
    (3, lambda noun, _: noun.singular[0].upper() + noun.singular[1:]),
    (1, lambda noun, _: noun.singular.upper().replace(" ", "_")),
    (3, lambda noun, _: noun.singular.replace(" ", "_")),
    (2, lambda noun, _: noun.singular.replace(" ", "-")),
    (1, lambda noun, _: re.sub(r"(?:^|[ -])(.)", lambda start: start[1].upper(), noun.singular)),
    (1, lambda noun, _: noun.plural),
    (2, lambda noun, index: f"{noun.singular.replace(' ', '_')}_{index}"),
]


@dataclass(frozen=True)
class Noun:
    said: Said
    synonym: Said | None = None

    @property
    def name(self) -> str:
        return self.said.singular


@dataclass(frozen=True)
class Cast:
    """The classes of one scene."""

    named: dict[str, Noun]
    others: list[Noun]
    trap: Noun | None
    is_invented: bool


@cache
def _stock() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "nouns.toml").read_text(encoding="utf-8"))


def _noun(entry: str) -> Noun:
    forms = (form.partition("/") for form in entry.split("="))
    return Noun(*(Said(singular, plural or f"{singular}s") for singular, _, plural in forms))


def invented_word(random: Random) -> str:
    onsets = ("bl", "dr", "fr", "gl", "kr", "sn", "tr", "v", "z", "pl", "m", "w")
    parts = onsets, "aeiou", ("b", "g", "mb", "nd", "rk", "lv", "f"), ("ik", "ul", "ep", "on", "ib")
    return "".join(random.choice(part) for part in parts)


def draw_cast(plan: Plan, about_people: bool, random: Random) -> Cast:
    """`about_people` is for wordings that say "who" or "anyone" in place of the noun A."""
    domains = [one for one in _stock()["domains"].values() if plan.holding in (None, *one)]
    if about_people:
        domains = [one for one in domains if "person/people" in one["nouns"]]
    is_invented = not about_people and random.random() < _INVENTED_SHARE
    domain = random.choice(domains)
    entries = [invented_word(random) for _ in range(8)] if is_invented else domain["nouns"]
    nouns = {noun.name: noun for noun in map(_noun, random.sample(entries, len(entries)))}
    named = {}
    if plan.holder is not None and not is_invented:
        slots = plan.holder, "B" if plan.holder == "A" else "A"
        for slot, name in zip(slots, random.choice(domain[plan.holding]), strict=True):
            named[slot] = nouns.pop(name)
    # A question about the class no-helmet itself is clear only if nothing else is in it.
    if len(plan.counts) > 1 or plan.facts:
        nouns = {name: noun for name, noun in nouns.items() if not name.startswith(DENIAL)}
    named = {slot: named.get(slot) or nouns.popitem()[1] for slot in plan.counts}
    others = [noun for name, noun in nouns.items() if not name.startswith(DENIAL)]
    asked = {noun.name for noun in named.values()}
    traps = [
        other
        for pair in _stock()["traps"]
        for own, other in (pair, pair[::-1])
        if own in asked and other not in asked
    ]
    trap = random.choice(traps) if traps and random.random() < _TRAP_SHARE else None
    return Cast(named, others[: random.randint(1, 4)], _known(trap) if trap else None, is_invented)


def _known(name: str) -> Noun:
    nouns = (_noun(entry) for domain in _stock()["domains"].values() for entry in domain["nouns"])
    ending = "es" if name.endswith(("sh", "x")) else "s"
    return next((noun for noun in nouns if noun.name == name), Noun(Said(name, name + ending)))


def as_names(nouns: Sequence[Noun], random: Random) -> list[str]:
    """A name for each box, all in one style."""
    weights, styles = zip(*_STYLES, strict=True)
    (style,), seen, names = random.choices(styles, weights), Counter[str](), []
    for noun in nouns:
        seen[noun.name] += 1
        names.append(style(noun.said, seen[noun.name]))
    return names


def as_typed(noun: Noun, random: Random) -> tuple[Said, str | None]:
    """The noun in a question, and "synonym" or "typo" if it departs from the name."""
    if noun.synonym and random.random() < _SYNONYM_SHARE:
        return noun.synonym, "synonym"
    word, plural = noun.said.singular, noun.said.plural
    if len(word) >= _SHORTEST_MISTYPED and random.random() < _TYPO_SHARE:
        at = random.randrange(2, len(word) - 3)
        pair = word[at : at + 2]
        slip = random.choice((pair[::-1], pair[0], pair[0] + pair))
        if pair.isalpha() and slip != pair and plural.startswith(word[: at + 2]):
            return Said(*(form[:at] + slip + form[at + 2 :] for form in (word, plural))), "typo"
    return noun.said, None
