"""Filling forms with colours and shapes, so that the text alone predicts nothing.

Statements come in pairs about one scene: a true one and a false one of the same form, with the
same quantifiers, numerals and relations. Their words are mostly taken from the scene's objects, so
the false one is a near miss. A question or phrase is the one, of several, with the rarest answer.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from groundling.logic.formulas import (
    Compared,
    Connected,
    CountsCompared,
    Formula,
    HowMany,
    Quantified,
    Ranked,
    Related,
    Which,
    subformulas,
)
from groundling.worlds.shapeworld.logical.forms import Form, FormSampler, Slot
from groundling.worlds.shapeworld.logical.grammar import Style
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.sentences import REFERENT_SHARES, referent_class
from groundling.worlds.shapeworld.truth import Phrase, World
from groundling.worlds.shapeworld.vocabulary import COLORS, SHAPES, Kind, Pair

_COLOR_NAMES = tuple(COLORS)
_FORM_TRIES = 4
_FILLING_TRIES = 10
_OPEN_TRIES = 5
_OBJECT_SHARE = 0.65
_MIXED_SHARE = 0.2
_EASY_MISSES_DROPPED = 0.5
# Nearly any description gives these answers, so each must wait for the one that it maps to.
_PACED_BY: dict[int | str, int | str] = {0: 2, 1: 2, "none": "one"}
_PACE_SLACK = 4


class Utterance(NamedTuple):
    """A formula with its label, its answer or its referents."""

    formula: Formula
    style: Style
    value: bool | int | str | list[int]
    tags: list[str]


class _Filled(NamedTuple):
    formula: Formula
    phrases: tuple[Phrase, ...]


class LogicalSampler:
    """With `about`, every utterance names one of those pairs, or asks about such an object."""

    def __init__(self, options: ShapeWorldOptions, rng: Random, about: Sequence[Pair]) -> None:
        self._rng = rng
        self._about = about
        self._held_out = frozenset(options.held_out_pairs)
        self._forms = FormSampler(options, rng, in_full=bool(about))
        self._answers: Counter[Hashable] = Counter()

    def sample(self, world: World, kind: Kind, *, effort: int = 1) -> list[Utterance]:
        """A pair of statements, one question or one phrase; nothing if a few tries find none."""
        is_open = kind in ("how-many", "which", "selection")
        for _ in range(_FORM_TRIES * effort):
            form = self._forms.sample(world, kind)
            if utterances := (self._rarest if is_open else self._true_and_false)(world, form):
                self._forms.note_said()
                return utterances
        return []

    def _true_and_false(self, world: World, form: Form) -> list[Utterance]:
        found: dict[Hashable, _Filled] = {}
        for filled in self._fillings(world, form, _FILLING_TRIES):
            assert isinstance(filled.formula, Quantified | CountsCompared | Connected)
            truth = world.evaluator.truth(filled.formula)
            if truth is None:
                continue
            if form.is_truism:
                return [_utterance(world, form, filled, truth)]
            is_easy = not truth and not _names_what_is_there(world, filled.phrases)
            if is_easy and self._rng.random() < _EASY_MISSES_DROPPED:
                continue
            pattern = self._pattern(filled.phrases)
            twin = found.get((pattern, not truth))
            if twin and (self._is_on_topic(twin) or self._is_on_topic(filled)):
                return [
                    _utterance(world, form, twin, not truth),
                    _utterance(world, form, filled, truth),
                ]
            found.setdefault((pattern, truth), filled)
        return []

    def _is_on_topic(self, filled: _Filled) -> bool:
        return not self._about or filled.phrases[0][:2] in self._held_out

    def _pattern(self, phrases: Sequence[Phrase]) -> Hashable:
        """All that the words give away: which repeat each other, and which pairs are held out."""
        words = [word for phrase in phrases for word in phrase[:2]]
        held_out = [phrase[:2] in self._held_out for phrase in phrases[1:]]
        return (*map(words.index, words), *held_out)

    def _rarest(self, world: World, form: Form) -> list[Utterance]:
        candidates = []
        for filled in self._fillings(world, form, _OPEN_TRIES):
            value = self._value(world, filled.formula)
            if value is not None and (
                isinstance(filled.formula, Which) or self._is_on_topic(filled)
            ):
                key = referent_class(value) if isinstance(value, list) else value
                candidates.append((self._use(key), key, filled, value))
        if not candidates:
            return []
        used, key, filled, value = min(candidates, key=lambda candidate: candidate[0])
        if key in _PACED_BY and used > self._use(_PACED_BY[key]) + _PACE_SLACK:
            return []
        self._answers[key] += 1
        return [_utterance(world, form, filled, value)]

    def _use(self, answer: int | str) -> float:
        return self._answers[answer] / REFERENT_SHARES.get(str(answer), 1.0)

    def _value(self, world: World, formula: Formula) -> int | str | list[int] | None:
        assert not isinstance(formula, Quantified | CountsCompared | Connected)
        if not isinstance(formula, HowMany | Which):
            return world.evaluator.members(formula)
        answer = world.evaluator.answer(formula)
        if answer is not None and isinstance(formula, Which) and self._about:
            (referent,) = world.evaluator.sure_members(formula.things)
            entity = world.entities[referent]
            return answer if (entity.color, entity.shape) in self._held_out else None
        return answer

    def _fillings(self, world: World, form: Form, tries: int) -> Iterator[_Filled]:
        pairs = [Pair(entity.color, entity.shape) for entity in world.entities]
        shown = [pair for pair in pairs if pair in self._held_out]
        near = [pair for pair in self._about if pair not in shown and world.words >= {*pair}]
        for _ in range(tries):
            first = self._held_out_pair(shown, near) if self._about else self._pair(pairs)
            phrases = (
                _phrase(form.slots[0], first),
                *[_phrase(slot, self._pair(pairs)) for slot in form.slots[1:]],
            )
            # Outside the test a held-out pair is never there, so to name it would give a clue.
            if not self._about and any(phrase[:2] in self._held_out for phrase in phrases):
                continue
            if formula := form.build(*phrases):
                yield _Filled(formula, phrases)

    def _pair(self, pairs: Sequence[Pair]) -> Pair:
        """An object's colour and shape, those of two objects, or one of them with any other."""
        rng = self._rng
        pair, roll = pairs[int(rng.random() * len(pairs))], rng.random()
        if roll < _OBJECT_SHARE:
            return pair
        if roll < _OBJECT_SHARE + _MIXED_SHARE:
            return Pair(pair.color, rng.choice(pairs).shape)
        return self._misnamed(pair)

    def _misnamed(self, pair: Pair) -> Pair:
        if self._rng.random() < 0.5:
            return Pair(self._rng.choice(_COLOR_NAMES), pair.shape)
        return Pair(pair.color, self._rng.choice(SHAPES))

    def _held_out_pair(self, shown: Sequence[Pair], near: Sequence[Pair]) -> Pair:
        """One that the scene shows, one whose two words it has apart, or any."""
        rng = self._rng
        if rng.random() < _OBJECT_SHARE:
            return rng.choice(shown)
        if len(self._about) > 1:
            return rng.choice(near if near and rng.random() < 0.7 else self._about)
        # A lone held-out pair has no other to be contrasted with, so one of its words changes.
        return self._misnamed(shown[0])


def _names_what_is_there(world: World, phrases: Sequence[Phrase]) -> bool:
    return all(word is None or word in world.words for phrase in phrases for word in phrase[:2])


def _phrase(slot: Slot, pair: Pair) -> Phrase:
    return Phrase(
        pair.color if slot.color else None, pair.shape if slot.shape else None, slot.negated
    )


def _utterance(
    world: World, form: Form, filled: _Filled, value: bool | int | str | list[int]
) -> Utterance:
    parts = subformulas(filled.formula)
    tags = [part.relation for part in parts if isinstance(part, Related | Compared)]
    tags += [part.order for part in parts if isinstance(part, Ranked)]
    if any(slot.negated for slot in form.slots):
        tags.append("negation")
    if isinstance(value, list):
        tags.append(f"referents-{referent_class(value)}")
    elif value is False and _names_what_is_there(world, filled.phrases):
        tags.append("near-miss")
    return Utterance(filled.formula, form.style, value, tags)
