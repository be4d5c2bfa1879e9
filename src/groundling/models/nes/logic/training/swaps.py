"""One outcome of a choice is swapped for another, in all the patterns that have some word.

Only one row in a hundred tells "three quarters" from two thirds. The patterns that lack such a row
vouch for the wrong value, so a race of any one pattern cannot mend it.
"""

from collections.abc import Callable

import numpy as np

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.training.choices import (
    possible_swaps,
    with_swap,
    with_swap_and_sides,
)
from groundling.models.nes.logic.training.edits import Numbers
from groundling.runtime.batching import Indices

Judge = Callable[[Indices, Indices], Numbers]
"""For some patterns and their tables [pattern, reading, chooser, choice], the rows got wrong."""

_MOST_TRIED = 6
_FEWEST_WRONG, _SHARE_MENDED = 2, 0.5


def swapped(table: Indices, failing: Indices, said: Flags, numerals: int, judge: Judge) -> Indices:
    """`table` [pattern, chooser, choice], after the swaps that mend most of a word's errors.

    `said` is [pattern, word], and `failing` has patterns that go wrong.
    """
    swaps = possible_swaps(table[failing], numerals)
    if not len(swaps):
        return table
    applies = (table[:, :, swaps[:, 0]] == swaps[:, 1]).any(1)  # [pattern, swap]
    variants = [table[failing], *(with_swap(table[failing], swap) for swap in swaps)]
    errors = judge(failing, np.stack(variants, axis=1))
    wrong = (errors[:, :1] * applies[failing]).T @ said[failing]  # [swap, word]
    mended = (errors[:, :1] - errors[:, 1:]).clip(min=0).T @ said[failing]
    # Of the words that share some errors, the rarest is the likeliest to be their cause.
    reach = applies.T.astype(float) @ said
    mended *= _is_enough(mended, wrong) & (mended >= _FEWEST_WRONG)
    word = (mended / np.sqrt(reach.clip(min=1))).argmax(1)
    promise = mended[np.arange(len(swaps)), word]

    table, untouched = table.copy(), np.ones(len(table), bool)
    for swap in np.argsort(-promise, kind="stable")[:_MOST_TRIED]:
        own = np.flatnonzero(applies[:, swap] & said[:, word[swap]] & untouched)
        if not (promise[swap] and np.isin(own, failing).any()):
            continue
        tables = with_swap_and_sides(table[own], swaps[swap])
        errors = judge(own, np.hstack([table[own, None], tables]))
        before, after = errors[:, 0].sum(), errors[:, 1:].min(1).sum()
        if _is_enough(before - after, before):
            table[own] = tables[np.arange(len(own)), errors[:, 1:].argmin(1)]
            untouched[own] = False
    return table


def _is_enough(mended: Numbers, wrong: Numbers) -> Flags:
    return np.asarray((wrong >= _FEWEST_WRONG) & (mended >= _SHARE_MENDED * wrong))
