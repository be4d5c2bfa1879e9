"""Three ways to hold out a tenth of the trials for validation and a tenth for testing."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from random import Random

from groundling.data.schema import Example
from groundling.errors import GroundlingError

_HELD_OUT = ("test", "validation")
_SHARE = 0.1


class Split(StrEnum):
    GAME = "game"
    OBJECT = "object"
    LANGUAGE = "language"


def split_trials(trials: Sequence[Example], split: Split, seed: int) -> list[Example]:
    """`trials` have their games as groups. Afterwards a group is whatever was kept together."""
    random = Random(seed)
    if split is Split.LANGUAGE:
        groups: list[str | None] = [None] * len(trials)
        names = _within_contexts(trials, random)
    else:
        keys = [str(one.group) if split is Split.GAME else _target_chair(one) for one in trials]
        groups, names = [*keys], _by_group(keys, random, split)
    return [
        replace(trial, split=name, group=group)
        for trial, name, group in zip(trials, names, groups, strict=True)
    ]


def chair_ids(trial: Example) -> list[str]:
    return [Path(str(picture)).parent.name for picture in trial.scene.images or ()]


def _target_chair(trial: Example) -> str:
    assert isinstance(trial.target, int)
    return chair_ids(trial)[trial.target]


def _by_group(groups: Sequence[str], random: Random, split: Split) -> list[str]:
    distinct = sorted(set(groups))
    if len(distinct) < 3:
        raise GroundlingError(
            f"a split by {split} needs at least 3 {split}s, but there are {len(distinct)}; "
            "choose another --split"
        )
    count = max(round(_SHARE * len(distinct)), 1)
    held_out = random.sample(distinct, 2 * count)
    names = {group: _HELD_OUT[place // count] for place, group in enumerate(held_out)}
    return [names.get(group, "train") for group in groups]


def _within_contexts(trials: Sequence[Example], random: Random) -> list[str]:
    """New words about a triplet and target that training has seen."""
    contexts: dict[Hashable, list[int]] = {}
    for row, trial in enumerate(trials):
        contexts.setdefault((trial.scene, trial.target), []).append(row)
    large = [rows for rows in contexts.values() if len(rows) > len(_HELD_OUT)]
    if not large:
        raise GroundlingError(
            "a split by language needs a triplet and target with at least 3 trials, but there is "
            "none; choose another --split"
        )
    random.shuffle(large)
    names = ["train"] * len(trials)
    for taken, rows in enumerate(large):
        if taken < _SHARE * len(trials):
            for row, name in zip(random.sample(rows, len(_HELD_OUT)), _HELD_OUT, strict=True):
                names[row] = name
    return names
