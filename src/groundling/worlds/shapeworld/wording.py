"""Meanings to words, in English or in an invented language, with the variables of each word."""

from itertools import product
from random import Random
from typing import Any, NamedTuple, TypeAlias

from groundling.worlds.shapeworld.syntax import Token, annotate
from groundling.worlds.shapeworld.truth import Meaning, Phrase
from groundling.worlds.shapeworld.vocabulary import (
    ANY_SHAPE,
    COLORS,
    FUNCTION_WORDS,
    RELATIONS,
    SHAPES,
    Kind,
    Relation,
)

_Tokens: TypeAlias = list[Token]
# These follow a noun without "that is".
_PREPOSITIONAL = ("directions", "depth", "proximity")


class Sentence(NamedTuple):
    text: str
    annotations: dict[str, Any]


def invented_words(seed: int) -> dict[str, str]:
    """An invented word for each English one."""
    of_relations = [word for relation in RELATIONS for word in relation.words.split()]
    english = list(dict.fromkeys([*SHAPES, *COLORS, *FUNCTION_WORDS, *of_relations]))
    syllables = [consonant + vowel for consonant, vowel in product("bdfgklmnpstvz", "aiou")]
    words = [first + second for first, second in product(syllables, repeat=2)]
    return dict(zip(english, Random(f"words {seed}").sample(words, len(english)), strict=True))


class Speaker:
    """Speaks English or, given a `lexicon`, puts adjectives after nouns and relations last."""

    def __init__(self, lexicon: dict[str, str] | None = None) -> None:
        self._lexicon = lexicon

    def say(self, kind: Kind, meaning: Meaning, rng: Random) -> Sentence:
        """`rng` picks among wordings of one meaning."""
        if kind == "existential":
            tokens = self._existential(meaning.phrases[0], rng)
        elif not meaning.relations:
            tokens = self._noun_phrase("the", meaning.phrases[0], 0, rng)
        elif kind == "referring":
            link = "" if meaning.relations[0].family in _PREPOSITIONAL else "that is"
            subject = self._noun_phrase("the", meaning.phrases[0], 0)
            tokens = subject + _plain(link) + self._predicate(meaning, 0, rng)
        else:
            subject = self._noun_phrase("a", meaning.phrases[0], 0, rng)
            tokens = subject + _plain("is") + self._predicate(meaning, 0, rng)
        if kind != "referring":
            tokens += _plain(".")
        words = [word for word, _ in tokens]
        if self._lexicon:
            words = [word if word == "." else self._lexicon[word] for word in words]
        else:
            for index, word in enumerate(words):
                if word == "a" and words[index + 1][0] in "aeiou":
                    words[index] = "an"
        return Sentence(" ".join(words), annotate(tokens))

    def _existential(self, phrase: Phrase, rng: Random) -> _Tokens:
        color, shape, negated = phrase
        roll = rng.random()
        if roll < 0.4:
            return _plain("there is") + self._noun_phrase("a", phrase, 0, rng)
        if color and (shape is None or roll < 0.6):
            subject, predicate = Phrase(None, shape), _adjective(phrase, 0)
        elif color and roll < 0.8:
            subject = Phrase(color, None, negated)
            predicate = self._noun_phrase("a", Phrase(None, shape), 0)
        else:
            subject, predicate = Phrase(None, None), self._noun_phrase("a", phrase, 0, rng)
        return self._noun_phrase("a", subject, 0, rng) + _plain("is") + predicate

    def _predicate(self, meaning: Meaning, subject: int, rng: Random) -> _Tokens:
        relation, after = meaning.relations[subject], subject + 1
        variables: tuple[int, ...] = (subject, after)
        if after < len(meaning.relations):
            rest = self._noun_phrase("a", meaning.phrases[after], after)
            rest += _plain("that is") + self._predicate(meaning, after, rng)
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
        adjective = _adjective(phrase, variable)
        if phrase.negated and rng and rng.random() < 0.5:
            return [(article, ()), *noun, *_plain("that is"), *adjective]
        return [(article, ()), *(noun + adjective if self._lexicon else adjective + noun)]


def _adjective(phrase: Phrase, variable: int) -> _Tokens:
    if phrase.color is None:
        return []
    words = ("not", phrase.color) if phrase.negated else (phrase.color,)
    return [(word, (variable,)) for word in words]


def _relation_words(relation: Relation, variables: tuple[int, ...]) -> _Tokens:
    return [(word, variables if word == relation.head else ()) for word in relation.words.split()]


def _plain(words: str) -> _Tokens:
    return [(word, ()) for word in words.split()]
