"""Random trials from Figure 1's grammar, compiled.

Trial number n of a stream depends only on the world, the seed and n, so a run can resume anywhere.
A set of objects is a bit set, in which bit k stands for the object with identifier k + 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundling.compiling import compile_cached
from groundling.data.schema import SPLITS
from groundling.worlds.microworld.world import CONDITIONS, World

Array = NDArray[Any]

MAX_WORDS = 10
MAX_PREDICATES = 7
NONE = -1
_SIZE, _COLOR, _SHAPE = range(3)
_WEAK, _CATEGORICAL, _DESCRIPTIVE, _STRONG = range(4)


class Trials(NamedTuple):
    """Lists of unequal length are padded with `NONE`."""

    objects: Array  # [trial, identifier, attribute], the index of the attribute's value
    order: Array  # [trial, position], the identifiers as the visual stream shows them
    words: Array  # [trial, position], into `Language.words`
    predicates: Array  # [trial, position, 3]: into `Language.predicates`, then two sets
    candidates: Array  # [trial], the set that the subject's own words fit

    def take(self, which: slice | Array) -> "Trials":
        return Trials(*(field[which] for field in self))


class _Rules(NamedTuple):
    condition: int
    seed: int
    narrowing: bool
    value_counts: tuple[int, ...]
    novel: tuple[int, ...]


def sample(world: World, split: str, count: int, *, seed: int = 0, first: int = 0) -> Trials:
    """Trials `first` to `first + count` of a split. Validation is drawn as training is."""
    trials = empty_trials(count, world.max_objects, MAX_WORDS)
    stream = np.random.SeedSequence([seed, SPLITS.index(split)]).generate_state(1, np.uint64)[0]
    _sample(_rules(world), split == "test", stream, first, trials)
    return trials


def empty_trials(count: int, max_objects: int, max_words: int) -> Trials:
    shapes = [(max_objects, 3), (max_objects,), (max_words,), (MAX_PREDICATES, 3), ()]
    return Trials(*(np.full((count, *shape), NONE, np.int32) for shape in shapes))


def _rules(world: World) -> _Rules:
    counts = tuple(len(words) for words in world.language.values)
    condition = CONDITIONS.index(world.condition)
    return _Rules(condition, world.seed, world.narrowing, counts, world.novel_object)


@compile_cached
def _mix(value: np.uint64) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@compile_cached
def _below(random: Array, limit: int) -> int:
    random[0] = _mix(random[0])
    return int(np.int64(random[0] >> np.uint64(32)) * limit >> 32)


@compile_cached
def _is_plural(members: int) -> bool:
    return members & (members - 1) != 0


@compile_cached
def _fitting(objects: Array, description: Any) -> int:
    members = 0
    for index in range(len(objects)):
        fits = True
        for attribute in range(3):
            wanted = description[attribute]
            fits &= wanted == NONE or wanted == objects[index, attribute]
        members |= fits << index
    return members


@compile_cached
def _draw_phrase(random: Array, objects: Array, description: Array) -> int:
    """Describe a random object, and return all that fit. "Things" has no singular."""
    while True:
        described = _below(random, len(objects))
        for attribute in range(3):
            omitted = _below(random, 4 if attribute == _SHAPE else 2) == 0
            description[attribute] = NONE if omitted else objects[described, attribute]
        members = _fitting(objects, description)
        if description[_SHAPE] != NONE:
            return members
        if _is_plural(members) and max(description[_SIZE], description[_COLOR]) != NONE:
            return members


@compile_cached
def _names(description: Array, novel: tuple[int, ...], stated: int, value: int) -> bool:
    """Whether a phrase, with the attribute stated of it if any, gives the novel object in full."""
    for attribute in range(3):
        if (value if attribute == stated else description[attribute]) != novel[attribute]:
            return False
    return True


@compile_cached
def _is_reserved(seed: int, objects: Array, phrases: Array, verb: int) -> bool:
    """The weak condition's tenth. Renumbering or reordering a scene keeps it on the same side."""
    key = _mix(np.uint64(seed))
    for index in range(len(objects)):
        key += _mix(np.uint64(objects[index, 0] | objects[index, 1] << 8 | objects[index, 2] << 16))
    for value in phrases.flat:
        key = _mix(key ^ np.uint64(value + 1))
    return bool(_mix(key ^ np.uint64(verb)) % np.uint64(10) == 0)


@compile_cached
def _belongs(
    rules: _Rules,
    testing: bool,
    objects: Array,
    phrases: Array,
    referents: int,
    stated: int,
    value: int,
) -> bool:
    if rules.condition == _WEAK:
        return _is_reserved(rules.seed, objects, phrases, value << 2 | stated + 1) == testing
    present = _fitting(objects, rules.novel)
    named = _names(phrases[0], rules.novel, NONE, 0) or _names(phrases[1], rules.novel, NONE, 0)
    # "The large pyramid is red" gives the novel combination away as well.
    described = named or _names(phrases[0], rules.novel, stated, value)
    if not testing:
        return not described if rules.condition == _DESCRIPTIVE else present == 0
    if rules.condition == _CATEGORICAL:
        return present & referents != 0 and not described
    return named


@compile_cached
def _say_phrase(
    counts: tuple[int, ...],
    description: Array,
    members: int,
    words: Array,
    predicates: Array,
    ends: Array,
) -> None:
    """Append a noun phrase. `ends` counts the words and the predicates so far."""
    first_plural = sum(counts) + 3
    things = first_plural + counts[_SHAPE]
    _say(things + 1, words, ends)
    first = 0
    for attribute in range(3):
        value = description[attribute]
        if value != NONE:
            plural = attribute == _SHAPE and _is_plural(members)
            _say((first_plural if plural else first) + value, words, ends)
            _mean(first + value, members, 0, predicates, ends)
        elif attribute == _SHAPE:
            _say(things, words, ends)
        first += counts[attribute]


@compile_cached
def _say(word: int, words: Array, ends: Array) -> None:
    words[ends[0]] = word
    ends[0] += 1


@compile_cached
def _mean(name: int, first: int, second: int, predicates: Array, ends: Array) -> None:
    predicates[ends[1], 0], predicates[ends[1], 1], predicates[ends[1], 2] = name, first, second
    ends[1] += 1


@compile_cached
def _sample(rules: _Rules, testing: bool, stream: np.uint64, first: int, trials: Trials) -> None:
    counts = rules.value_counts
    random, phrases, ends = (
        np.zeros(1, np.uint64),
        np.zeros((2, 3), np.int64),
        np.zeros(2, np.int64),
    )
    for trial in range(len(trials.objects)):
        random[0] = _mix(stream + np.uint64(first + trial))
        # These are drawn once, so that rejection does not change their proportions.
        count = 2 + _below(random, trials.objects.shape[1] - 1)
        stated = (NONE, NONE, _SIZE, _COLOR)[_below(random, 4)]
        narrowed = rules.narrowing and stated == NONE and count > 2 and _below(random, 4) > 0
        objects = trials.objects[trial, :count]

        while True:
            for index in range(count):
                for attribute in range(3):
                    objects[index, attribute] = _below(random, counts[attribute])
            subject = candidates = _draw_phrase(random, objects, phrases[0])
            if stated == NONE:
                value, landmark = _below(random, 3), _draw_phrase(random, objects, phrases[1])
                valid = candidates & landmark == 0
            else:
                value, landmark = _below(random, counts[stated]), 0
                phrases[1] = NONE
                phrases[1, stated] = value
                valid = candidates & ~_fitting(objects, phrases[1]) == 0
            if narrowed:
                subject &= _below(random, 1 << count)
                sayable = phrases[0, _SHAPE] != NONE or _is_plural(subject)
                valid &= 0 < subject < candidates and sayable
            if valid and _belongs(
                rules, testing, objects, phrases, subject | landmark, stated, value
            ):
                break

        order = trials.order[trial]
        for index in range(count):
            other = _below(random, index + 1)
            order[index] = order[other]
            order[other] = index
        trials.candidates[trial] = candidates
        words, predicates = trials.words[trial], trials.predicates[trial]
        ends[:] = 0
        _say_phrase(counts, phrases[0], subject, words, predicates, ends)
        _say(sum(counts) + counts[_SHAPE] + 5 + _is_plural(subject), words, ends)
        name = value + (sum(counts) if stated == NONE else stated * counts[_SIZE])
        _say(name, words, ends)
        _mean(name, subject, landmark, predicates, ends)
        if stated == NONE:
            _say_phrase(counts, phrases[1], landmark, words, predicates, ends)
