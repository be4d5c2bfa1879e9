"""Layouts, routings and attribute words: checking a row's own against its sentence."""

from typing import NamedTuple, TypeAlias

from groundling.errors import GroundlingError

MODULES = ("find", "filter", "relate", "compare")
"""A module's place in this list is the number of attentions that it takes."""


class Step(NamedTuple):
    inputs: int
    word: int


Layout: TypeAlias = list[Step]
"""A program in postfix order: a step takes the latest attentions, and leaves one in their place."""


def read_layout(value: object, word_count: int) -> Layout:
    if not isinstance(value, list | tuple) or not value:
        raise _bad("layout", f"is {value!r:.60}", 'give steps, as [["find", 1], ["filter", 2]]')
    layout: Layout = []
    depth = 0
    for number, step in enumerate(value, start=1):
        if not isinstance(step, list | tuple) or len(step) != 2 or step[0] not in MODULES:
            remedy = f"a step is a module ({', '.join(MODULES)}) and a word's index"
            raise _bad("layout", f"has {step!r:.60} as step {number}", remedy)
        inputs, word = MODULES.index(step[0]), _word_index("layout", step[1], word_count)
        if inputs > depth:
            cause = f"has `{step[0]}` as step {number}, with {depth} of the {inputs} it takes"
            raise _bad("layout", cause, "a step's inputs come before it, each starting with `find`")
        if any(word == earlier.word for earlier in layout):
            raise _bad("layout", f"uses word {word} twice", "give each step a word of its own")
        layout.append(Step(inputs, word))
        depth += 1 - inputs
    if depth > 1:
        raise _bad("layout", f"leaves {depth} results", "join them with `relate`, or use `filter`")
    return layout


def chain(word_count: int) -> Layout:
    """The first word finds, and each later one filters."""
    return [Step(min(word, 1), word) for word in range(word_count)]


def read_routing(value: object, word_count: int) -> list[tuple[int, ...]]:
    remedy = f"give a list of variables for each of the {word_count} words, as [[], [0], [0, 1]]"
    if not isinstance(value, list | tuple):
        raise _bad("routing", f"is {value!r:.60}", remedy)
    if len(value) != word_count:
        raise _bad("routing", f"has {len(value)} entries", f"{remedy}. Punctuation marks are words")
    for word, variables in enumerate(value):
        if not (
            isinstance(variables, list | tuple)
            and all(type(variable) is int and variable >= 0 for variable in variables)
            and len(set(variables)) == len(variables)
        ):
            remedy = "a word takes a list of different variables, counted from 0"
            raise _bad("routing", f"has {variables!r:.60} for word {word}", remedy)
    return [tuple(variables) for variables in value]


def read_attribute_words(value: object, word_count: int) -> list[int]:
    if not isinstance(value, list | tuple):
        raise _bad("attribute_words", f"is {value!r:.60}", "give the words' indices, as [1, 2]")
    return [_word_index("attribute_words", word, word_count) for word in value]


def _word_index(name: str, value: object, word_count: int) -> int:
    if type(value) is not int or not 0 <= value < word_count:
        remedy = f"give an index from 0 to {word_count - 1}, counting punctuation marks as words"
        raise _bad(name, f"names the word {value!r:.40}", remedy)
    return value


def _bad(name: str, cause: str, remedy: str) -> GroundlingError:
    return GroundlingError(f"`annotations.{name}` {cause}; {remedy}")
