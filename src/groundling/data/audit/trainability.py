"""What in a dataset `train` would refuse, or would learn from badly. Each function yields cases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from groundling.data.audit.combinations import Tokenize
from groundling.data.kinds import input_kind
from groundling.data.schema import Example, tidy_name
from groundling.files import limits

_NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*%?\s*")
_MOSTLY = 0.8
_WILD_SPREADS = 20
"""How far an outlier is from the median, in widths of the middle 80% of the values."""
_FEWEST_FOR_OUTLIERS = 8


def past_limits(examples: Sequence[Example], tokenize: Tokenize) -> Iterator[str]:
    for row in _first_of_each_scene(examples):
        if (count := row.scene.region_count or 0) > limits.MAX_REGIONS:
            yield f"{row.source}: {count} regions, and the limit is {limits.MAX_REGIONS}"
    for text, row in {row.text: row for row in reversed(examples) if row.text}.items():
        if not 0 < (count := len(tokenize(text))) <= limits.MAX_WORDS:
            yield f"{row.source}: the sentence has {count} words; give 1 to {limits.MAX_WORDS}"


def mixed_scenes(examples: Sequence[Example]) -> Iterator[str]:
    first = examples[0]
    for row in _first_of_each_scene(examples):
        if (row.scene.objects is None) != (first.scene.objects is None):
            kind, usual = input_kind(row.scene), input_kind(first.scene)
            yield f"{row.source} has `{kind}`, but {first.source} has `{usual}`"


def nothing_to_learn(training: Sequence[Example]) -> Iterator[str]:
    if not training:
        return
    if all(row.label is False for row in training):
        yield "every training sentence is false; add some true ones"
    if all(row.scene.region_count == 0 for row in training):
        yield "every training scene is empty"
    elif all(row.scene.objects is not None and not any(row.scene.objects) for row in training):
        yield "the training objects have no attributes"


class AttributeSurvey:
    """Every value of each attribute of the objects, with the row that it is in."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._rows = _first_of_each_scene(examples)
        self._values: dict[str, list[tuple[Any, Example]]] = defaultdict(list)
        for row in self._rows:
            for attributes in row.scene.objects or ():
                for name, value in attributes.items():
                    self._values[name].append((value, row))

    def conflicts(self, training: Sequence[Example]) -> Iterator[str]:
        """Attributes that change their kind, have too many categories, or go missing."""
        for name, values in self._values.items():
            [(usual, _)] = Counter(_kind(value) for value, _ in values).most_common(1)
            for value, row in values:
                if _kind(value) != usual:
                    yield f"{row.source}: `{name}` is {value!r:.40}, but elsewhere it is {usual}"
        trained = [one for row in _first_of_each_scene(training) for one in row.scene.objects or ()]
        for name in self._values:
            categories = {one[name] for one in trained if isinstance(one.get(name), str)}
            if len(categories) > limits.MAX_CATEGORIES:
                yield (
                    f"`{name}` takes {len(categories):,} values, too many for a category; remove "
                    "it if it is an identifier, or write numbers without quotes"
                )
            if trained and all(name in one for one in trained):
                for row in self._rows:
                    if not all(name in one for one in row.scene.objects or ()):
                        yield f"{row.source}: an object lacks `{name}`, which all in training have"

    def numbers_as_text(self) -> Iterator[str]:
        for name, values in self._values.items():
            texts = [(value, row) for value, row in values if isinstance(value, str)]
            numeric = [(value, row) for value, row in texts if _NUMBER.fullmatch(value)]
            if numeric and len(numeric) >= _MOSTLY * len(texts):
                yield f"`{name}`, such as {numeric[0][0]!r:.40} at {numeric[0][1].source}"

    def spelt_two_ways(self) -> Iterator[str]:
        for name, values in self._values.items():
            first: dict[str, str] = {}
            for text in dict.fromkeys(value for value, _ in values if isinstance(value, str)):
                if (other := first.setdefault(tidy_name(text).casefold(), text)) != text:
                    yield f"`{name}` is both {other!a:.40} and {text!a:.40}"

    def outliers(self) -> Iterator[str]:
        for name, values in self._values.items():
            # A feature vector is judged by its largest entry.
            listed = [
                (max(value, key=abs, default=0.0) if isinstance(value, tuple) else value, row)
                for value, row in values
                if isinstance(value, float | tuple)
            ]
            if len(listed) < _FEWEST_FOR_OUTLIERS:
                continue
            numbers = np.sort([number for number, _ in listed])
            tenth, median = max(len(numbers) // 10, 1), np.median(numbers)
            low, high = numbers[tenth], numbers[-1 - tenth]
            spread = (high - low) or max(abs(median), 1)
            for index in np.flatnonzero(
                abs(np.array([n for n, _ in listed]) - median) > _WILD_SPREADS * spread
            ):
                number, row = listed[index]
                yield f"{row.source}: `{name}` is {number:g}, where most are {low:g} to {high:g}"


def _first_of_each_scene(examples: Sequence[Example]) -> list[Example]:
    first: dict[object, Example] = {}
    for example in examples:
        first.setdefault(example.scene, example)
    return list(first.values())


def _kind(value: object) -> str:
    if isinstance(value, tuple):
        return f"a list of {len(value)} numbers"
    return "a number" if isinstance(value, float) else "a category"
