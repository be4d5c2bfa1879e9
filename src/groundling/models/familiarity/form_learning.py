"""The strictest forms that nearly all held-out sentences still fit."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from groundling.models.familiarity.forms import LONGEST_RUN, FormReader, Forms, Pattern, Sketch
from groundling.models.familiarity.word_classes import Sentences, word_classes

_FALSE_ALARMS = 0.005
"""The share of held-out rows that each kind of pattern may reject."""
_MOST_PATTERNS = 3000


def learn_forms(training: Sentences, held_out: Sentences, idle: frozenset[str]) -> Forms:
    forms = Forms(
        classes=tuple(" ".join(words) for words in word_classes(training, idle)),
        idle=tuple(sorted(idle)),
        longest=max(map(len, training)),
    )
    reader = FormReader(forms)
    seen, unseen = _sketches(reader, training), _sketches(reader, held_out)

    def is_fair(is_new: Callable[[Sketch], object]) -> bool:
        rejected = sum(rows for sketch, rows in unseen.items() if is_new(sketch))
        return rejected <= _FALSE_ALARMS * unseen.total()

    if lengths := [len(sketch.names) for sketch in unseen.elements()]:
        usual = int(np.quantile(lengths, 1 - _FALSE_ALARMS, method="higher"))
        forms = forms.updated(longest=max(forms.longest, usual))
    counted = forms.updated(most=_most_uses(seen))
    if is_fair(FormReader(counted).overused):
        forms = counted

    links = _tally(seen, Sketch.links)
    for length in range(LONGEST_RUN, 1, -1):
        runs = _tally(seen, partial(Sketch.runs, length=length))
        # Few held-out rows can pass by luck, but a pattern met once shows that more are to come.
        met_once = sum(rows == 1 for rows in (*runs.values(), *links.values()))
        if len(runs) + len(links) > _MOST_PATTERNS or met_once > _FALSE_ALARMS * seen.total():
            continue
        strict = forms.updated(run_length=length, runs=_spelt(runs), links=_spelt(links))
        if is_fair(FormReader(strict).new_pattern):
            return strict
    return forms


def _sketches(reader: FormReader, sentences: Sentences) -> Counter[Sketch]:
    sketches: Counter[Sketch] = Counter()
    for words, rows in sentences.items():
        sketches[reader.sketch(words)] += rows
    return sketches


def _most_uses(sketches: Iterable[Sketch]) -> dict[str, int]:
    most: Counter[str] = Counter()
    for sketch in sketches:
        most |= Counter(sketch.names)
    return dict(sorted(most.items()))


def _tally(
    sketches: Counter[Sketch], patterns_of: Callable[[Sketch], Iterable[Pattern]]
) -> Counter[tuple[str, ...]]:
    """How many rows have each pattern."""
    tally: Counter[tuple[str, ...]] = Counter()
    for sketch, rows in sketches.items():
        for names in {pattern.names for pattern in patterns_of(sketch)}:
            tally[names] += rows
    return tally


def _spelt(patterns: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(sorted(" ".join(pattern) for pattern in patterns))
