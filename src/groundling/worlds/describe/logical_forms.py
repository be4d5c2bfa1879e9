"""Drafts of each logical kind, from the boxes of one scene: a formula with its wording."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Literal, NamedTuple, TypeAlias, TypeVar, get_args

from groundling.logic.formulas import (
    ANYTHING,
    EVERY,
    HOLDS,
    MOST,
    NO,
    NOT_EVERY,
    SOME,
    Connected,
    CountsCompared,
    Formula,
    HowMany,
    Not,
    Or,
    Quantified,
    Quantifier,
    Ranked,
    Related,
    Things,
    Which,
    all_of,
)
from groundling.worlds.describe.logical_wording import COMPARISONS, CONNECTIVES, SIDE_KEYS, Wording
from groundling.worlds.describe.meaning import NounPhrase, named
from groundling.worlds.describe.sampling import Sampler

LogicalKind: TypeAlias = Literal[
    "count", "universal", "ratio", "comparison", "negated-relation", "nested", "connective",
    "disjunction", "superlative", "ordinal", "holder", "how-many", "which", "selection",
]  # fmt: skip
LOGICAL_KINDS: tuple[LogicalKind, ...] = get_args(LogicalKind)

Choice = TypeVar("Choice")

_THING = NounPhrase(None)
_MANY = 10**9


class Presupposition(NamedTuple):
    """The wording suits only a scene with this many such things."""

    things: Things
    least: int = 1
    most: int = _MANY


class Draft(NamedTuple):
    formula: Formula
    text: str
    phrases: list[NounPhrase]
    presuppositions: list[Presupposition]


class _Predicate(NamedTuple):
    things: Things
    singular: str
    plural: str


class _NothingToSayError(Exception):
    """The scene or the templates lack what a form needs."""


class Drafter:
    """Drafts about the sampler's scene. A draft may be true, false or undecided there."""

    def __init__(self, sampler: Sampler, wording: Wording, rng: Random) -> None:
        self._sampler = sampler
        self._truth = sampler.truth
        self._words = wording
        self._rng = rng
        self._phrases: list[NounPhrase] = []
        self._presuppositions: list[Presupposition] = []

    def draft(self, kind: LogicalKind) -> Draft | None:
        self._phrases, self._presuppositions = [], []
        form: Callable[[], tuple[Formula, str]] = getattr(self, f"_{kind.replace('-', '_')}")
        try:
            formula, text = form()
        except _NothingToSayError:
            return None
        return Draft(formula, self._words.spelt(text), self._phrases, self._presuppositions)

    def _phrase(self, among: Sequence[int] | None = None) -> NounPhrase:
        """Words that fit one of these boxes. None is negated, since that has no plural here."""
        regions = range(len(self._truth.names)) if among is None else among
        name = self._truth.names[self._sampler.region(regions)] if regions else None
        fitting = self._truth.lexicon.describing(name) if name else []
        phrases = [phrase for phrase in fitting if not phrase.negated]
        phrases += [phrase for phrase in phrases if phrase.noun] * 2
        return self._noted(self._choice(phrases))

    def _rival(self, phrase: NounPhrase) -> NounPhrase:
        return self._noted(self._choice(self._truth.lexicon.near_misses(phrase)))

    def _noted(self, phrase: NounPhrase) -> NounPhrase:
        self._phrases.append(phrase)
        return phrase

    def _choice(self, choices: Sequence[Choice]) -> Choice:
        if not choices:
            raise _NothingToSayError
        return self._rng.choice(choices)

    def _presuppose(self, phrase: NounPhrase, least: int = 1, most: int = _MANY) -> None:
        self._presuppositions.append(Presupposition(named(phrase), least, most))

    def _near(self, count: int) -> Quantifier:
        """A comparison with a number at or beside the count."""
        number = max(count + self._rng.choice((-1, 0, 0, 1)), 1)
        if number >= len(self._words.logic.numerals):
            raise _NothingToSayError
        quantifiers = [Quantifier(sides, number) for sides in SIDE_KEYS]
        return self._rng.choice([each for each in quantifiers if each != SOME])

    def _size(self, things: Things) -> int:
        return len(self._truth.evaluator.sure_members(things))

    def _split(self) -> tuple[NounPhrase, _Predicate]:
        """A noun phrase as subject and predicate: "rook" and "white", or "thing" and "a rook"."""
        phrase = self._phrase()
        if phrase.noun and len(phrase.attributes) == 1:
            (word,) = phrase.attributes
            return NounPhrase(phrase.noun), _Predicate(named(NounPhrase(None, (word,))), word, word)
        one, several = (
            self._words.quantified(SOME, phrase)[0],
            self._words.noun(phrase, plural=True),
        )
        return _THING, _Predicate(named(phrase), one, several)

    def _related(self, subject: NounPhrase, quantifier: Quantifier | None) -> _Predicate:
        """Without a quantifier, it counts about as many as one of the subject's boxes has."""
        relation, other = self._choice(self._sampler.relations), self._phrase()
        if quantifier is None:
            neighbours = self._truth.neighbours(
                self._choice(self._truth.fitting(subject)), relation
            )
            quantifier = self._near(len(set(neighbours) & set(self._truth.fitting(other))))
        if quantifier == EVERY:  # "a rook is above every rook" is unclear
            self._presuppositions.append(Presupposition(all_of(named(subject), named(other)), 0, 0))
        self._presuppose(other, 2 if quantifier == EVERY else 1)
        text = self._words.related(relation, self._words.quantified(quantifier, other)[0])
        return _Predicate(Related(relation, quantifier, named(other)), text, text)

    def _unrelated(self, subject: NounPhrase) -> _Predicate:
        if self._rng.random() < 0.5:
            return self._related(subject, NO)
        things, text, _ = self._related(subject, SOME)
        text = self._words.form("negated", predicate=text)
        return _Predicate(Not(things), text, text)

    def _predication(self) -> tuple[NounPhrase, _Predicate]:
        """A subject with an attribute, a noun or a relation."""
        if self._sampler.relations and self._rng.random() < 0.35:
            subject = self._phrase()
            return subject, self._related(subject, SOME)
        return self._split()

    def _clause(
        self, quantifier: Quantifier, subject: NounPhrase, predicate: _Predicate
    ) -> tuple[Formula, str]:
        self._presuppose(subject)
        words, plural = self._words.quantified(quantifier, subject)
        said = predicate.plural if plural else predicate.singular
        text = self._words.form("clause", plural, subject=words, predicate=said)
        return Quantified(quantifier, named(subject), predicate.things), text

    def _there_is(self, quantifier: Quantifier, phrase: NounPhrase) -> tuple[Quantified, str]:
        words, plural = self._words.quantified(quantifier, phrase)
        text = self._words.form("there_is", plural, subject=words)
        return Quantified(quantifier, named(phrase), ANYTHING), text

    def _count(self) -> tuple[Formula, str]:
        roll = self._rng.random()
        if roll < 0.12:
            return self._there_is(NO, self._phrase())
        if roll < 0.65:
            phrase = self._phrase()
            return self._there_is(self._near(self._size(named(phrase))), phrase)
        subject, predicate = self._predication()
        count = self._size(all_of(named(subject), predicate.things))
        return self._clause(self._near(count), subject, predicate)

    def _universal(self) -> tuple[Formula, str]:
        subject, predicate = self._predication()
        if subject == _THING or self._rng.random() < 0.7:
            return self._clause(self._rng.choice((EVERY, EVERY, NOT_EVERY)), subject, predicate)
        self._presuppositions.append(Presupposition(predicate.things))
        nouns = self._words.noun(subject, plural=True)
        text = self._words.form("only", True, subject=nouns, predicate=predicate.plural)
        return Quantified(EVERY, predicate.things, named(subject)), text

    def _ratio(self) -> tuple[Formula, str]:
        fractions = list(self._words.logic.fractions)
        if not fractions or self._rng.random() < 0.25:
            return self._clause(MOST, *self._predication())
        number, out_of = map(int, self._rng.choice(fractions).split("/"))
        quantifier = Quantifier(self._rng.choice(list(SIDE_KEYS)), number, out_of)
        return self._clause(quantifier, *self._predication())

    def _comparison(self) -> tuple[Formula, str]:
        key, phrase = self._rng.choice(list(COMPARISONS)), self._phrase()
        one, other = self._rng.sample([phrase, self._rival(phrase)], 2)
        self._presuppositions.append(Presupposition(Or((named(one), named(other)))))
        first, second = (self._words.noun(each, plural=True) for each in (one, other))
        text = self._words.form(key, first=first, second=second)
        return CountsCompared(COMPARISONS[key], named(one), named(other)), text

    def _negated_relation(self) -> tuple[Formula, str]:
        subject = self._phrase()
        return self._clause(SOME, subject, self._unrelated(subject))

    def _counted(self, subject: NounPhrase) -> _Predicate:
        return self._related(subject, EVERY if self._rng.random() < 0.3 else None)

    def _nested(self) -> tuple[Formula, str]:
        subject = self._phrase()
        return self._clause(SOME, subject, self._counted(subject))

    def _connective(self) -> tuple[Formula, str]:
        key, phrase = self._rng.choice(list(CONNECTIVES)), self._phrase()
        phrases = self._rng.sample([phrase, self._rival(phrase)], 2)
        (one, first), (other, second) = (self._there_is(SOME, each) for each in phrases)
        text = self._words.form(key, first=first, second=second)
        return Connected(CONNECTIVES[key], one, other), text

    def _either(self) -> tuple[Things, NounPhrase]:
        """The union of two phrases that differ in a word, and one phrase with "or" in it."""
        one = self._phrase()
        other = self._rival(one)
        if len(other.words - one.words) != 1 or len(one.words) > 2:
            raise _NothingToSayError
        one, other = self._rng.sample([one, other], 2)
        (first,), (second,) = one.words - other.words, other.words - one.words
        either = self._words.form("either", first=first, second=second)
        if first != one.noun:
            return Or((named(one), named(other))), NounPhrase(one.noun, (either,))
        if one.attributes:  # is the pawn white in "a white rook or pawn"?
            raise _NothingToSayError
        return Or((named(one), named(other))), NounPhrase(either)

    def _disjunction(self) -> tuple[Formula, str]:
        things, phrase = self._either()
        if phrase.attributes and self._rng.random() < 0.6:
            predicate = _Predicate(things, phrase.attributes[0], phrase.attributes[0])
            return self._clause(SOME, NounPhrase(phrase.noun), predicate)
        return Quantified(SOME, things, ANYTHING), self._there_is(SOME, phrase)[1]

    def _ranked(self, phrase: NounPhrase, place: int) -> tuple[Things, str]:
        order = self._choice(list(self._words.logic.orders))
        self._presuppose(phrase, max(place, 2))
        slots = {"order": self._words.order(order, place), "noun": self._words.noun(phrase)}
        if order not in ("closest", "farthest"):
            return Ranked(order, named(phrase), place), self._words.form("ranked", **slots)
        landmark = self._phrase()
        self._presuppose(landmark, 1, 1)
        self._presuppositions.append(Presupposition(all_of(named(phrase), named(landmark)), 0, 0))
        text = self._words.form("ranked_from", object=self._words.noun(landmark), **slots)
        return Ranked(order, named(phrase), place, named(landmark)), text

    def _later_place(self) -> int:
        return self._choice(range(2, 2 + len(self._words.logic.ordinals)))

    def _superlative(self, place: int = 1) -> tuple[Formula, str]:
        subject, predicate = self._predication()
        things, words = self._ranked(subject, place)
        text = self._words.form("clause", subject=words, predicate=predicate.singular)
        return Quantified(SOME, things, predicate.things), text

    def _ordinal(self) -> tuple[Formula, str]:
        return self._superlative(self._later_place())

    def _holder(self) -> tuple[Formula, str]:
        parents = self._truth.parents
        parent = self._choice([each for each in parents if each is not None])
        children = [child for child, each in enumerate(parents) if each == parent]
        holder, held = self._phrase([parent]), self._phrase(children)
        if self._rng.random() < 0.5:
            count = len(set(children) & set(self._truth.fitting(held)))
            outer, inner = SOME, NO if self._rng.random() < 0.3 else self._near(count)
        else:
            count = self._size(all_of(named(holder), Related(HOLDS, SOME, named(held))))
            outer, inner = EVERY if self._rng.random() < 0.4 else self._near(count), SOME
        self._presuppose(holder)
        subject, plural = self._words.quantified(outer, holder)
        words = self._words.quantified(inner, held)[0]
        text = self._words.form("holding", plural, subject=subject, object=words)
        return Quantified(outer, named(holder), Related(HOLDS, inner, named(held))), text

    def _how_many(self) -> tuple[Formula, str]:
        if self._rng.random() < 0.5:
            phrase = self._phrase()
            nouns = self._words.noun(phrase, plural=True)
            return HowMany(named(phrase)), self._words.form("how_many", subject=nouns)
        subject, predicate = self._predication()
        nouns = self._words.noun(subject, plural=True)
        text = self._words.form("how_many_are", subject=nouns, predicate=predicate.plural)
        return HowMany(all_of(named(subject), predicate.things)), text

    def _which(self) -> tuple[Formula, str]:
        subject, _ = self._split()
        if subject == _THING or self._rng.random() < 0.4:
            subject = _THING
        self._phrases[:] = [subject]
        things, words = self._ranked(subject, 1)
        attribute = "noun" if subject == _THING else "attribute"
        return Which(attribute, things), self._words.form(f"which_{attribute}", subject=words)

    def _selection(self) -> tuple[Formula, str]:
        roll = self._rng.random()
        if roll < 0.2:
            things, phrase = self._either()
            return things, self._words.form("definite", noun=self._words.noun(phrase))
        subject = self._phrase()
        if roll < 0.6:
            return self._ranked(subject, 1 if roll < 0.48 else self._later_place())
        self._presuppose(subject)
        predicate = self._unrelated(subject) if roll < 0.8 else self._counted(subject)
        noun = self._words.noun(subject)
        text = self._words.form("narrowed", noun=noun, predicate=predicate.singular)
        return all_of(named(subject), predicate.things), text
