"""New splits: by group, or for a level of systematicity (Monner and Reggia 2011, section 2.1)."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from groundling.data.audit.combinations import (
    WITHHOLD_DESCRIPTIONS,
    WITHHOLD_OBJECTS,
    Combination,
    HoldOut,
    Level,
    Tokenize,
    categories,
    find_combinations,
)
from groundling.data.schema import Example, Scene
from groundling.data.splits import scene_keys
from groundling.errors import GroundlingError

logger = logging.getLogger(__name__)

_LOPSIDED = 0.65
_ABOUT_OLD_SPLITS = ("split", "describe", "counts", "held_out", "held_out_pairs")
_TEST_ROWS = {
    "weak": "a row whose objects and words are familiar from training",
    "categorical": "a sentence about a held-out object that does not describe it in full",
    "descriptive": "a sentence that describes a held-out object in full",
    "strong": "a sentence that describes a held-out object in full",
}

Unit = list[int]
"""Rows that must stay together."""


@dataclass(frozen=True)
class Shares:
    test: float = 0.1
    validation: float = 0.1

    def __post_init__(self) -> None:
        if not (self.test > 0 and self.validation >= 0 and self.test + self.validation < 1):
            raise GroundlingError(
                "--test-share must be above 0 and --validation-share at least 0, and together "
                "they must be under 1; write a tenth as 0.1"
            )


def split_by_group(examples: Sequence[Example], shares: Shares, seed: int) -> list[Example]:
    """Every row, in order. Rows that share a group or a scene get one split."""
    everything = [True] * len(examples)
    return _assign(examples, everything, everything, shares, seed)


def split_for_level(
    examples: Sequence[Example], hold_out: HoldOut, shares: Shares, seed: int, tokenize: Tokenize
) -> list[Example]:
    """The rows that suit the split that their group falls in, in order."""
    level = hold_out.level
    if level != "weak" and not hold_out.combinations:
        raise GroundlingError(f'--level {level} needs a combination: --hold-out "red square"')
    if not any(row.supervised for row in examples):
        raise GroundlingError(
            "a level of systematicity needs sentences with a `label`, `target` or `answer`; for "
            "boxes with names, `groundling describe` writes them"
        )
    combinations = find_combinations(hold_out.combinations, examples, tokenize)
    _check_described(combinations, examples, level)
    trains = [not any(_withheld(row, one, level) for one in combinations) for row in examples]
    tests = [row.supervised and _tests(row, combinations, level) for row in examples]
    if not any(tests):
        raise GroundlingError(f"no row can test the {level} level; it needs {_TEST_ROWS[level]}")
    if not any(trains):
        raise GroundlingError("every row has a held-out combination; hold out a rarer one")
    rows = _assign(examples, trains, tests, shares, seed)
    training = [row for row in rows if row.split == "train" and row.supervised]
    words = {word for text in {row.text for row in training} for word in tokenize(text or "")}
    if level not in WITHHOLD_DESCRIPTIONS:
        rows = [r for r in rows if r.split != "test" or words.issuperset(tokenize(r.text or ""))]
    if level == "weak":
        kinds = {kind for scene in {row.scene for row in training} for kind in _kinds(scene)}
        rows = [r for r in rows if r.split != "test" or kinds.issuperset(_kinds(r.scene))]
    if not any(row.split == "test" for row in rows):
        raise GroundlingError(
            f"no test row is left: the {level} level needs {_TEST_ROWS[level]}, in words that "
            "training has; add rows, or try another --seed"
        )
    for combination in combinations:
        _check_learnable(combination, training, words, level)
    _warn_if_lopsided(rows)
    return rows


def metadata_after_split(earlier: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in earlier.items() if name not in _ABOUT_OLD_SPLITS}
    return kept | {"split": dict(options)}


def _withheld(row: Example, combination: Combination, level: Level) -> bool:
    if level in WITHHOLD_OBJECTS and combination.regions(row.scene):
        return True
    return level in WITHHOLD_DESCRIPTIONS and combination.may_describe(row.text or "")


def _tests(row: Example, combinations: Sequence[Combination], level: Level) -> bool:
    text = row.text or ""
    shown = [one for one in combinations if one.regions(row.scene)]
    if level == "categorical":
        if any(one.may_describe(text) for one in combinations):
            return False
        if row.target is None:
            return any(one.mentions(text) for one in shown)
        targets = {row.target} if isinstance(row.target, int) else set(row.target)
        return any(targets.intersection(one.regions(row.scene)) for one in shown)
    # Without the descriptions that fit nothing, answering "true" would pass the test.
    fits_nothing = row.label is False or row.target == () or row.answer == 0
    candidates = combinations if fits_nothing else shown
    return not combinations or any(one.describes(text) for one in candidates)


def _kinds(scene: Scene) -> Iterator[Hashable]:
    yield from scene.names or (tuple(categories(one)) for one in scene.objects or ())


def _check_described(
    combinations: Sequence[Combination], examples: Sequence[Example], level: Level
) -> None:
    texts = {row.text for row in examples if row.text}
    for combination in combinations:
        if not any(map(combination.describes, texts)):
            message = (
                f"no sentence describes {combination.written!r} in those words and that order; "
                'give its wordings after a colon, as in "red square: carré rouge, carrés rouges"'
            )
            if level != "categorical":
                raise GroundlingError(message)
            logger.warning(message)


def _check_learnable(
    combination: Combination, training: Sequence[Example], words: set[str], level: Level
) -> None:
    if level == "descriptive" and not any(combination.regions(row.scene) for row in training):
        raise GroundlingError(
            f"no training row is left that shows {combination.written!r} without describing it, "
            "so the object would not be familiar; use --level strong, or add such rows"
        )
    if level in WITHHOLD_DESCRIPTIONS and (missing := combination.missing_words(words)):
        logger.warning(
            f"no training sentence has {missing[0]!r}, so {combination.written!r} tests an "
            "unknown word, not a new combination"
        )


def _warn_if_lopsided(rows: Sequence[Example]) -> None:
    labels = Counter(row.label for row in rows if row.split == "test" and row.label is not None)
    for label, count in labels.items():
        if count > _LOPSIDED * labels.total():
            logger.warning(
                f"answering {str(label).lower()} every time scores {count / labels.total():.0%} "
                "on the test labels; compare with that, not with 50%"
            )


def _assign(
    examples: Sequence[Example],
    trains: Sequence[bool],
    tests: Sequence[bool],
    shares: Shares,
    seed: int,
) -> list[Example]:
    units = _units(examples)
    Random(seed).shuffle(units)
    # A unit that cannot train is free to test, whatever the share.
    test = [unit for unit in units if not _count(unit, trains) and _count(unit, tests)]
    usable = [unit for unit in units if _count(unit, trains)]
    validates = shares.validation > 0
    drawn, usable = _draw(usable, tests, shares.test, at_least_one=not test, leave=1 + validates)
    validation_share = shares.validation / (1 - shares.test)
    validation, train = _draw(usable, trains, validation_share, at_least_one=validates, leave=1)
    if not train or not (test or drawn):
        raise GroundlingError(
            f"the rows fall into {len(units)} group(s) or scene(s), too few for every split to "
            "have one; add scenes, or use smaller groups"
        )
    splits = {
        row: split
        for split, chosen, suits in (
            ("train", train, trains),
            ("validation", validation, trains),
            ("test", test + drawn, tests),
        )
        for unit in chosen
        for row in unit
        if suits[row]
    }
    return [replace(examples[row], split=splits[row]) for row in sorted(splits)]


def _count(unit: Unit, suits: Sequence[bool]) -> int:
    return sum(suits[row] for row in unit)


def _draw(
    units: Sequence[Unit], suits: Sequence[bool], share: float, *, at_least_one: bool, leave: int
) -> tuple[list[Unit], list[Unit]]:
    """Units that hold about `share` of the suitable rows, and the others: `leave` or more."""
    sizes = {index: size for index, unit in enumerate(units) if (size := _count(unit, suits))}
    wanted = share * sum(sizes.values())
    drawn: set[int] = set()
    for index, size in sizes.items():
        if size < 2 * wanted and len(drawn) < len(units) - leave:
            drawn.add(index)
            wanted -= size
    if at_least_one and sizes and not drawn:
        drawn.add(min(sizes, key=sizes.__getitem__))
    others = [unit for index, unit in enumerate(units) if index not in drawn]
    return [units[index] for index in sorted(drawn)], others


def _units(examples: Sequence[Example]) -> list[Unit]:
    """Two groups that share a scene become one."""
    parents: dict[Hashable, Hashable] = {}

    def root(key: Hashable) -> Hashable:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parents[key]
        return key

    scenes = scene_keys(examples)
    for row, scene in zip(examples, scenes, strict=True):
        if row.group is not None:
            parents[root(scene)] = root(("group", str(row.group)))
    units: dict[Hashable, Unit] = {}
    for index, scene in enumerate(scenes):
        units.setdefault(root(scene), []).append(index)
    return list(units.values())
