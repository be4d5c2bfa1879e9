"""Folds for cross-validation, which keep each group whole."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from groundling.data.schema import Example
from groundling.data.splits import group_keys
from groundling.errors import GroundlingError


def draw_folds(examples: Sequence[Example], count: int, seed: int) -> list[int]:
    """Each row's fold, from 1. Rows without a group are kept together by their scene."""
    keys = group_keys(examples)
    sizes = Counter(keys)
    if len(sizes) < count:
        remedy = f"use --folds {len(sizes)}" if len(sizes) > 1 else "give each game its own `group`"
        raise GroundlingError(
            f"the rows fall into {len(sizes)} group(s) or scene(s), too few for {count} folds; "
            f"{remedy}"
        )
    groups = list(sizes)
    Random(seed).shuffle(groups)
    filled, fold_of = dict.fromkeys(range(1, count + 1), 0), {}
    for group in groups:
        fold_of[group] = min(filled, key=filled.__getitem__)
        filled[fold_of[group]] += sizes[group]
    return [fold_of[key] for key in keys]
