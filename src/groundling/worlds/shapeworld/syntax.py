"""A sentence's true syntax, in the forms that models may be given."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from groundling.worlds.shapeworld.vocabulary import COLORS, SHAPES

Token: TypeAlias = tuple[str, tuple[int, ...]]
"""An English word and the variables that it takes. 0 is the subject."""


def annotate(tokens: Sequence[Token]) -> dict[str, Any]:
    return {
        "routing": [list(variables) for _, variables in tokens],
        "layout": _layout(tokens),
        "attribute_words": [
            index for index, (word, _) in enumerate(tokens) if word in COLORS or word in SHAPES
        ],
    }


def _layout(tokens: Sequence[Token]) -> list[list[str | int]]:
    """A program in postfix order: each noun phrase, then the relations from the innermost out.

    A phrase's colour comes first, so that "not" can turn it round before the shape narrows it.
    """
    of_phrases = sorted(
        (variables, word not in COLORS, word in SHAPES, index)
        for index, (word, variables) in enumerate(tokens)
        if len(variables) == 1
    )
    layout: list[list[str | int]] = []
    phrase = None
    for variables, _, _, index in of_phrases:
        layout.append(["filter" if variables == phrase else "find", index])
        phrase = variables
    relations = [(taken, index) for index, (_, taken) in enumerate(tokens) if len(taken) > 1]
    for related, index in sorted(relations, reverse=True):
        layout.append(["relate" if len(related) == 2 else "compare", index])
    return layout
