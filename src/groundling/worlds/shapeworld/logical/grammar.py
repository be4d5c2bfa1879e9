"""Formulas to words, in English or in an invented language.

The invented language has no plurals. Its adjectives follow nouns, its relations and verbs come
last, and its "not" follows what it negates.
"""

from random import Random
from typing import Literal, TypeAlias

from groundling.logic import formulas
from groundling.logic.formulas import (
    ANYTHING,
    EVERY,
    HELD_BY,
    HOLDS,
    MOST,
    NO,
    NOT_EVERY,
    SOME,
    And,
    Anything,
    Compared,
    Connected,
    CountsCompared,
    Formula,
    HowMany,
    Is,
    Not,
    Or,
    Quantified,
    Quantifier,
    Ranked,
    Related,
    Sentence,
    Things,
    Which,
)
from groundling.worlds.shapeworld.vocabulary import (
    ANY_SHAPE,
    COLORS,
    FRACTIONS,
    NUMERALS,
    ORDER_NAMED,
    ORDINALS,
    RELATION_NAMED,
)
from groundling.worlds.shapeworld.wording import PREPOSITIONAL, spell

Style: TypeAlias = Literal["plain", "numeric", "only", "nominal", "comparative", "predicative"]
"""Picks among the wordings of one formula.

- numeric: "at least one" for "a", and at times "exactly zero" for "no".
- only: "only squares are red" for "every red shape is a square".
- nominal: mostly "is a red shape" for "is red".
- comparative: "the left" for "the leftmost", where there are just two.
- predicative: "how many squares are red" for "how many red squares are there".
"""
_Words: TypeAlias = list[str]

_SIDE_WORDS = {
    formulas.FEWER: "less than",
    formulas.AT_MOST: "at most",
    formulas.AS_MANY: "exactly",
    formulas.AT_LEAST: "at least",
    formulas.MORE: "more than",
}
_COMPARISONS = {
    formulas.MORE: ("more", "than"),
    formulas.FEWER: ("fewer", "than"),
    formulas.AS_MANY: ("as many", "as"),
}
_CONNECTIVES = {formulas.BOTH: "and", formulas.EITHER: "or", formulas.EQUIVALENT: "if and only if"}


class Grammar:
    """Words the formulas that `forms` builds. `rng` picks among synonyms."""

    def __init__(self, rng: Random, lexicon: dict[str, str] | None) -> None:
        self._rng = rng
        self._lexicon = lexicon
        self._style: Style = "plain"

    def say(self, formula: Formula, style: Style) -> str:
        self._style = style
        match formula:
            case Quantified() | CountsCompared() | Connected():
                words = [*self._sentence(formula), "."]
            case HowMany(And((subject, predicate))) if style == "predicative":
                asked = self._nominal(subject, plural=True)
                words = ["how", "many", *asked, *self._verb_phrase(predicate, plural=True), "?"]
            case HowMany(things):
                there = ["there", "is"] if self._lexicon else ["are", "there"]
                words = ["how", "many", *self._nominal(things, plural=True), *there, "?"]
            case Which(attribute, things):
                words = ["what", attribute, *self._headed(["is"], self._definite(things)), "?"]
            case _:
                words = self._definite(formula)
        return spell(words, self._lexicon)

    def _sentence(self, sentence: Sentence) -> _Words:
        if isinstance(sentence, Quantified):
            return self._clause(sentence)
        if isinstance(sentence, CountsCompared):
            before, between = _COMPARISONS[sentence.sides]
            one, other = (self._nominal(s, plural=True) for s in (sentence.first, sentence.second))
            compared = [*before.split(), *one, between, *other]
            return self._headed(["there", self._be(plural=True)], compared)
        first, second = self._sentence(sentence.first), self._sentence(sentence.second)
        if sentence.table == formulas.IMPLIES:
            return self._headed(["if"], first) + second
        if sentence.table == formulas.IMPLIED_BY:
            return first + self._headed(["if"], second)
        return first + _CONNECTIVES[sentence.table].split() + second

    def _clause(self, clause: Quantified) -> _Words:
        quantifier, restrictor, scope = clause.quantifier, clause.restrictor, clause.scope
        if isinstance(restrictor, Ranked):
            return self._definite(restrictor) + self._verb_phrase(scope, plural=False)
        if self._style == "only":
            subject = self._nominal(scope, plural=True)
            return ["only", *subject, *self._verb_phrase(restrictor, plural=True)]
        subject, plural = self._noun_phrase(quantifier, restrictor)
        if scope == ANYTHING:
            return self._headed(["there", self._be(plural)], subject)
        if quantifier.number == 1 and quantifier.out_of in (3, 4) and _is_adjective(scope):
            plural = self._rng.random() < 0.5  # "a third of the shapes is red"
        return subject + self._verb_phrase(scope, plural=plural)

    def _verb_phrase(self, things: Things, *, plural: bool) -> _Words:
        if isinstance(things, Related) and things.relation == HOLDS:
            verb = "hold" if plural and not self._lexicon else "holds"
            return self._headed([verb], self._noun_phrase(things.quantifier, things.things)[0])
        if _is_relational(things):
            complement = self._relation(things)
        elif _is_adjective(things) and not (self._style == "nominal" and self._rng.random() < 0.8):
            complement = self._word(things)
        elif plural:
            complement = self._nominal(things, plural=True)
        elif isinstance(things, Or):
            complement = [
                "a",
                *self._word(things.parts[0]),
                "or",
                "a",
                *self._word(things.parts[1]),
            ]
        else:
            complement = ["a", *self._nominal(things, plural=False)]
        return self._headed([self._be(plural)], complement)

    def _relation(self, things: Things) -> _Words:
        if isinstance(things, Not):
            return self._headed(["not"], self._relation(things.things))
        if isinstance(things, Compared):
            landmark = self._nominal(things.landmarks, plural=False)
            others = ["a", *landmark, "than", *self._definite(things.rivals)]
        else:
            assert isinstance(things, Related)
            others, _ = self._noun_phrase(things.quantifier, things.things)
        words = "in" if things.relation == HELD_BY else RELATION_NAMED[things.relation].words
        return self._headed(words.split(), others)

    def _noun_phrase(self, quantifier: Quantifier, things: Things) -> tuple[_Words, bool]:
        """The words, and whether they are plural."""
        determiner, plural = self._determiner(quantifier)
        return determiner + self._nominal(things, plural=plural), plural

    def _determiner(self, quantifier: Quantifier) -> tuple[_Words, bool]:
        is_numeric, is_short = self._style == "numeric", self._rng.random() < 0.5
        if quantifier == SOME and not is_numeric:
            return ["a"], False
        if quantifier == NO and (is_short or not is_numeric):
            return ["no"], False
        if quantifier == MOST and is_short:
            return ["most"], True
        if quantifier in (EVERY, NOT_EVERY) and not is_numeric:
            word = ["every" if is_short else "all"]
            return word if quantifier == EVERY else self._headed(["not"], word), not is_short
        if quantifier.out_of is None:
            amount, plural = [NUMERALS[quantifier.number]], quantifier.number != 1
        else:
            amount = FRACTIONS[quantifier.number, quantifier.out_of].split()
            plural = quantifier.number != 0
        if quantifier.sides == formulas.NOT_AS_MANY:
            return self._headed(["not"], amount), plural
        if quantifier.sides == formulas.FEWER and quantifier.out_of is None and is_short:
            return ["fewer", "than", *amount], plural
        return _SIDE_WORDS[quantifier.sides].split() + amount, plural

    def _definite(self, things: Things) -> _Words:
        if not isinstance(things, Ranked):
            return ["the", *self._nominal(things, plural=False)]
        order = ORDER_NAMED[things.order]
        rank = [order.comparative if self._style == "comparative" else order.name]
        if things.place > 1:
            rank.insert(0, ORDINALS[things.place])
        noun = self._nominal(things.things, plural=False)
        if things.landmarks is None:
            return ["the", *self._headed(rank, noun)]
        rank.append(order.relation.words.split()[-1])
        return ["the", *noun, *self._headed(rank, self._definite(things.landmarks))]

    def _nominal(self, things: Things, *, plural: bool) -> _Words:
        """A noun with its adjectives and its relations, and no determiner."""
        adjectives: _Words = []
        noun = self._word(Is(ANY_SHAPE), plural=plural)
        after: _Words = []
        for part in _conjuncts(things):
            if (
                isinstance(part, Related)
                and part.relation in RELATION_NAMED
                and RELATION_NAMED[part.relation].family in PREPOSITIONAL
            ):
                after += self._relation(part)
            elif _is_relational(part):
                after += ["that", *self._verb_phrase(part, plural=plural)]
            elif _is_adjective(part):
                adjectives += self._word(part)
            else:
                noun = self._word(part, plural=plural)
        return self._headed(adjectives, noun) + after

    def _word(self, things: Things, *, plural: bool = False) -> _Words:
        """A colour or a shape, its negation, or a choice of two."""
        if isinstance(things, Not):
            return self._headed(["not"], self._word(things.things))
        if isinstance(things, Or):
            first, second = (self._word(part, plural=plural) for part in things.parts)
            return [*first, "or", *second]
        assert isinstance(things, Is)
        if not plural or self._lexicon:
            return [things.name]
        return [things.name + ("es" if things.name[-1] in "sx" else "s")]

    def _be(self, plural: bool) -> str:
        return "are" if plural and not self._lexicon else "is"

    def _headed(self, head: _Words, rest: _Words) -> _Words:
        """English puts `head` first, and the invented language puts it last."""
        return rest + head if self._lexicon else head + rest


def _conjuncts(things: Things) -> list[Things]:
    if isinstance(things, And):
        return [conjunct for part in things.parts for conjunct in _conjuncts(part)]
    return [] if isinstance(things, Anything) else [things]


def _is_adjective(things: Things) -> bool:
    if isinstance(things, Not | Or):
        return _is_adjective(things.things if isinstance(things, Not) else things.parts[0])
    return isinstance(things, Is) and things.name in COLORS


def _is_relational(things: Things) -> bool:
    return isinstance(things.things if isinstance(things, Not) else things, Related | Compared)
