"""Meanings to words, in English or in an invented language, with the variables of each word."""

import re
from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any, NamedTuple, TypeAlias

from groundling.worlds.shapeworld.syntax import Token, annotate
from groundling.worlds.shapeworld.truth import Meaning, Phrase
from groundling.worlds.shapeworld.vocabulary import (
    ANY_SHAPE,
    COLORS,
    FRACTIONS,
    FUNCTION_WORDS,
    HOLDER,
    LOGICAL_WORDS,
    NUMERALS,
    ORDERS,
    ORDINALS,
    RELATIONS,
    SHAPES,
    Kind,
    Relation,
)

_Tokens: TypeAlias = list[Token]
# These follow a noun without "that is".
PREPOSITIONAL = ("directions", "depth", "proximity")


class Sentence(NamedTuple):
    text: str
    annotations: dict[str, Any]


def invented_words(seed: int, *, logical: bool = False) -> dict[str, str]:
    """An invented word for each English one. `logical` adds those of the logical kinds."""
    of_relations = [word for relation in RELATIONS for word in relation.words.split()]
    english = list(dict.fromkeys([*SHAPES, *COLORS, *FUNCTION_WORDS, *of_relations]))
    syllables = [consonant + vowel for consonant, vowel in product("bdfgklmnpstvz", "aiou")]
    words = [first + second for first, second in product(syllables, repeat=2)]
    lexicon = dict(zip(english, Random(f"words {seed}").sample(words, len(english)), strict=True))
    if logical:
        of_orders = [word for order in ORDERS for word in (order.name, order.comparative)]
        of_numbers = " ".join([*NUMERALS, *ORDINALS.values(), *FRACTIONS.values()]).split()
        further = [HOLDER, *LOGICAL_WORDS.split(), *of_numbers, *of_orders]
        english = [word for word in dict.fromkeys(further) if word not in lexicon]
        unused = sorted(set(words) - set(lexicon.values()))
        drawn = Random(f"logical words {seed}").sample(unused, len(english))
        lexicon.update(zip(english, drawn, strict=True))
    return lexicon


def spell(words: Sequence[str], lexicon: dict[str, str] | None) -> str:
    """English words as text, translated if there is a lexicon."""
    if lexicon:
        return " ".join(word if word in ".?" else lexicon[word] for word in words)
    return re.sub(r"\ba(?= [aeiou])", "an", " ".join(words))


class Speaker:
    """Speaks English or, given a `lexicon`, puts adjectives after nouns and relations last.

    With `verb_last`, the verb ends its clause and "not" follows the word that it negates.
    """

    def __init__(self, lexicon: dict[str, str] | None = None, *, verb_last: bool = False) -> None:
        self._lexicon = lexicon
        self._verb_last = verb_last

    def say(self, kind: Kind, meaning: Meaning, rng: Random) -> Sentence:
        """`rng` picks among wordings of one meaning."""
        if kind == "existential":
            tokens = self._existential(meaning.phrases[0], rng)
        elif not meaning.relations:
            tokens = self._noun_phrase("the", meaning.phrases[0], 0, rng)
        elif kind == "referring":
            subject = self._noun_phrase("the", meaning.phrases[0], 0)
            predicate = self._predicate(meaning, 0, rng)
            is_bare = meaning.relations[0].family in PREPOSITIONAL
            tokens = subject + (predicate if is_bare else self._that_is(predicate))
        else:
            subject = self._noun_phrase("a", meaning.phrases[0], 0, rng)
            tokens = subject + self._verb("is", self._predicate(meaning, 0, rng))
        if kind != "referring":
            tokens += _plain(".")
        return Sentence(spell([word for word, _ in tokens], self._lexicon), annotate(tokens))

    def _verb(self, verb: str, complement: _Tokens) -> _Tokens:
        return complement + _plain(verb) if self._verb_last else _plain(verb) + complement

    def _that_is(self, complement: _Tokens) -> _Tokens:
        return _plain("that") + self._verb("is", complement)

    def _existential(self, phrase: Phrase, rng: Random) -> _Tokens:
        color, shape, negated = phrase
        roll = rng.random()
        if roll < 0.4:
            return self._verb("there is", self._noun_phrase("a", phrase, 0, rng))
        if color and (shape is None or roll < 0.6):
            subject, predicate = Phrase(None, shape), self._adjective(phrase, 0)
        elif color and roll < 0.8:
            subject = Phrase(color, None, negated)
            predicate = self._noun_phrase("a", Phrase(None, shape), 0)
        else:
            subject, predicate = Phrase(None, None), self._noun_phrase("a", phrase, 0, rng)
        return self._noun_phrase("a", subject, 0, rng) + self._verb("is", predicate)

    def _predicate(self, meaning: Meaning, subject: int, rng: Random) -> _Tokens:
        relation, after = meaning.relations[subject], subject + 1
        variables: tuple[int, ...] = (subject, after)
        if after < len(meaning.relations):
            rest = self._noun_phrase("a", meaning.phrases[after], after)
            rest += self._that_is(self._predicate(meaning, after, rng))
        else:
            rest = self._noun_phrase("a", meaning.phrases[after], after, rng)
        if relation.family == "proximity":
            variables = (0, 1, 2)
            rest += _plain("than") + self._noun_phrase("the", meaning.phrases[2], 2, rng)
        words = _relation_words(relation, variables)
        return rest + words if self._lexicon else words + rest

    def _noun_phrase(
        self, article: str, phrase: Phrase, variable: int, rng: Random | None = None
    ) -> _Tokens:
        """With `rng`, a negation may become a clause. Without, another clause can follow."""
        noun: _Tokens = [(phrase.shape, (variable,))] if phrase.shape else [(ANY_SHAPE, ())]
        adjective = self._adjective(phrase, variable)
        if phrase.negated and rng and rng.random() < 0.5:
            return [(article, ()), *noun, *self._that_is(adjective)]
        return [(article, ()), *(noun + adjective if self._lexicon else adjective + noun)]

    def _adjective(self, phrase: Phrase, variable: int) -> _Tokens:
        if phrase.color is None:
            return []
        words = ("not", phrase.color) if phrase.negated else (phrase.color,)
        return [(word, (variable,)) for word in (words[::-1] if self._verb_last else words)]


def _relation_words(relation: Relation, variables: tuple[int, ...]) -> _Tokens:
    return [(word, variables if word == relation.head else ()) for word in relation.words.split()]


def _plain(words: str) -> _Tokens:
    return [(word, ()) for word in words.split()]
