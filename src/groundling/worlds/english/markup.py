"""Sentences written with their true reading, as marks among the words.

(a|b|)        one of these, at random        @RELATE       a move before the next marked word
!fact=value   about the next marked word     role:word     a marked word
role=sense:word  with a sense or a value     role+:word    one that names a box of the scene
"""

import re
from dataclasses import dataclass, field
from random import Random

_INNERMOST_CHOICE = re.compile(r"\(([^()]*)\)")
_MARKED = re.compile(r"([a-z]+)(\+?)(?:=([^:]+))?:(.+)")
_SHORT_FORMS = {"*": "link:", "^": "order:"}
# These go straight back to the clause, so they close every phrase on the way.
_CLAUSE_MOVES = {"SHARE", "SHARE_BACK", "COMPARE", "CLAUSE"}


@dataclass(slots=True)
class Word:
    text: str
    role: str = "other"
    sense: str | None = None
    named: bool = False
    moves: tuple[str, ...] = ()
    facts: dict[str, str] = field(default_factory=dict)


def chosen(markup: str, random: Random) -> str:
    """With every choice made."""
    count = 1
    while count:
        markup, count = _INNERMOST_CHOICE.subn(lambda m: random.choice(m[1].split("|")), markup)
    return markup


def marked(role: str, text: str) -> str:
    return " ".join(f"{role}:{word}" for word in text.replace("-", " - ").split())


def parse(markup: str) -> list[Word]:
    """Moves after the last marked word are dropped: the end of a sentence closes everything."""
    words: list[Word] = []
    moves: list[str] = []
    facts: dict[str, str] = {}
    for piece in markup.split():
        if piece[0] == "@" and piece[1:]:
            moves = [*([] if piece[1:] in _CLAUSE_MOVES else moves), piece[1:]]
        elif piece[0] == "!" and "=" in piece[2:]:
            fact, _, value = piece[1:].partition("=")
            facts[fact] = value
        elif found := _MARKED.fullmatch(_SHORT_FORMS.get(piece[0], piece[0]) + piece[1:]):
            role, named, sense, text = found.groups()
            words.append(Word(text, role, sense, bool(named), tuple(moves), facts))
            moves, facts = [], {}
        else:
            words.append(Word(piece))
    return words
