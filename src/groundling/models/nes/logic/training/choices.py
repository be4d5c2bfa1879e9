"""All the choices within a reading's operators as numbers, so that they can be tried and taught.

A table of them is [reading, chooser, choice]. Several yeses and noes make the bits of one number.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.card import MOST_NUMERALS
from groundling.models.nes.logic.cues import (
    CUE_COUNT,
    CUES,
    FRACTION_PRIOR,
    PLACE_PRIOR,
    cue_columns,
    numeral_prior,
)
from groundling.models.nes.logic.forest import Flags, Forest
from groundling.models.nes.logic.moves import MOST_MOVES, Operator
from groundling.models.nes.logic.phrases import Phrases, Quantifying, summed_by_node
from groundling.models.nes.logic.training.edits import Numbers
from groundling.runtime.batching import Indices

OPEN, _ANY = -1, -2
"""A choice that is left to the words or plays no part, and one that is to be drawn widely."""
CHOICES = ("counted", "sides", "exceptions", "connective", "numeral", "fraction", "place")
_COUNTED, _SIDES, _EXCEPTIONS, _CONNECTIVE, _NUMERAL, _FRACTION, _PLACE = range(len(CHOICES))
MOST_CHOOSERS = MOST_MOVES + 1
_CUED_WIDTHS = {"counted": 3, "sides": 3, "exceptions": 4, "connective": 4}
OUTCOMES = {
    "counted": _CUED_WIDTHS["counted"],
    "sides": 2 ** _CUED_WIDTHS["sides"],
    "exceptions": 2 ** (_CUED_WIDTHS["exceptions"] // 2),  # half for "every", half for "only"
    "connective": 2 ** _CUED_WIDTHS["connective"],
    "numeral": MOST_NUMERALS,
    "fraction": len(FRACTION_PRIOR),
    "place": len(PLACE_PRIOR),
}
"""How many each choice can have."""
_IN_VAIN = {_SIDES: [0, 7], _EXCEPTIONS: [0, 3], _CONNECTIVE: [0, 3, 5, 10, 12, 15]}
"""Outcomes that would make a phrase count for nothing."""
_DECIDED = 100.0  # a logit that outweighs any prior
_IMPOSSIBLE = -25.0  # a log probability that only a prior gives
_WIDE_HEAT = 10.0
_LINKS = (Operator.RELATE, Operator.HOLDS)
_SHARES = (Operator.SHARE, Operator.SHARE_BACK)
_RANKS = (Operator.RANK, Operator.RANK_FROM)


def _guess(rate: int, **made: int) -> list[list[int]]:
    return rate * [[made.get(name, OPEN) for name in CHOICES]]


_OF_SIDES = _guess(6, counted=0, sides=_ANY)
_OF_COUNTS = [
    *_guess(9),
    *_guess(6, counted=0, sides=0b110, numeral=1),  # some
    *_guess(3, counted=0, sides=0b001, numeral=1),  # no
    *_OF_SIDES,
    *_guess(6, counted=0, sides=_ANY, numeral=_ANY),
]
_OF_ANY_COUNT = _guess(1, counted=0, sides=0b110, numeral=0)  # "at least zero"
_OF_EVERY = _guess(3, counted=1, exceptions=0b01) + _guess(2, counted=1, exceptions=0b10)
_OF_ONLY = _guess(1, counted=2, exceptions=_ANY)
_OF_SHARES = _guess(4) + 2 * _OF_EVERY + _OF_SIDES + _guess(5, counted=0, sides=_ANY, fraction=_ANY)
_GUESSES = {
    Operator.COUNT: _OF_COUNTS + _OF_ANY_COUNT,
    Operator.RELATE: _OF_COUNTS + _OF_EVERY + _OF_ONLY,
    Operator.HOLDS: _OF_COUNTS + _OF_ONLY,
    Operator.COMPARE: _guess(2) + _OF_SIDES,
    **dict.fromkeys(_SHARES, _OF_SHARES),
    **dict.fromkeys(_RANKS, _guess(1) + _guess(1, place=_ANY)),
}


class Choosers:
    """The nodes of a forest that make choices. Each reading has its own in the forest's order."""

    def __init__(self, forest: Forest) -> None:
        nodes = np.flatnonzero(np.isin(forest.operator, [*_GUESSES]))
        self._forest, self._nodes = forest, nodes[np.argsort(forest.reading[nodes], kind="stable")]
        self._operator, reading = forest.operator[self._nodes], forest.reading[self._nodes]
        self._cell = reading, np.arange(len(reading)) - np.searchsorted(reading, reading)

    def chances(self, words: Quantifying, rows: Indices) -> list[Tensor]:
        """For each choice, [chooser, outcome]: its log probability by the words."""
        forest, nodes = self._forest, torch.as_tensor(self._nodes, device=words.cues.device)
        governed = summed_by_node(torch.cat(words[:3], -1), forest, rows, governed=True)[nodes]
        numeral, fraction, cues = governed.split([part.shape[-1] for part in words[:3]], dim=1)
        place = summed_by_node(words.place, forest, rows)[nodes]
        counted, sides, exceptions, connective = (
            cues.gather(1, columns[self._operator].to(nodes)) + priors[self._operator].to(cues)
            for columns, priors in map(_layout, _CUED_WIDTHS)
        )
        priors = (numeral_prior(numeral.shape[1]), FRACTION_PRIOR, PLACE_PRIOR)
        values = zip((numeral, fraction, place), priors, strict=True)
        return [
            counted.log_softmax(1),
            _of_bits(sides),
            _of_bits(exceptions.unflatten(1, (2, 2))),  # for "every", and for "only"
            _of_bits(connective),
            *((logits + logits.new_tensor(prior)).log_softmax(1) for logits, prior in values),
        ]

    def suggested(
        self, logits: dict[str, Numbers], chances: list[Tensor], patterns: Indices
    ) -> list[Tensor]:
        """`chances` from each choice's `logits` [pattern, outcome]. `patterns` is [reading]."""
        suggested = []
        for name, own in zip(CHOICES, chances, strict=True):
            new = own.new_tensor(logits[name][patterns[self._cell[0]], : own.shape[-1]])
            new = new[:, None] if name == "exceptions" else new
            suggested.append(torch.where(own > _IMPOSSIBLE, new, own))
        return suggested

    def guessed(self, table: Indices, keep: Flags, random: np.random.Generator) -> Indices:
        """With guesses, partly open, for the choosers not to `keep` [reading, chooser]."""
        guesses = np.zeros_like(table[self._cell])
        for operator, own in _GUESSES.items():
            has_it = self._operator == operator
            guesses[has_it] = random.choice(own, has_it.sum())
        guesses[:, _CONNECTIVE] = random.choice((OPEN, _ANY, _ANY, _ANY), len(guesses))
        return self._table(np.where(keep[self._cell][:, None], table[self._cell], guesses), table)

    def completed(self, table: Indices, chances: list[Tensor], heat: Tensor) -> Indices:
        """With the open choices made by the words: their likeliest, where `heat` [reading] is 0."""
        made = table[self._cell]
        for choice in range(len(CHOICES)):
            own = _given(chances, choice, made).cpu()
            spread = heat[self._cell[0]].where(torch.tensor(made[:, choice] != _ANY), _WIDE_HEAT)
            own = own - spread[:, None] * (torch.empty_like(own).exponential_() + 1e-9).log()
            own[:, _IN_VAIN.get(choice, [])] = -torch.inf
            made[:, choice] = np.where(made[:, choice] < 0, own.argmax(1), made[:, choice])
        return self._table(np.where(self._matter(made[:, _COUNTED]), made, OPEN), table)

    def log_probabilities(self, table: Indices, chances: list[Tensor]) -> Tensor:
        """[reading]"""
        made = table[self._cell]
        outcomes = torch.as_tensor(made, device=chances[0].device).long()
        each = [
            _given(chances, choice, made).gather(1, outcome[:, None].clamp(min=0))
            for choice, outcome in enumerate(outcomes.T)
        ]
        sums = (torch.cat(each, dim=1) * (outcomes != OPEN)).sum(1)
        return sums.new_zeros(len(table)).index_add(0, outcomes.new_tensor(self._cell[0]), sums)

    def decided(self, phrases: Phrases, table: Indices) -> Phrases:
        """With logits that make these choices, in place of the words' own."""
        made = torch.as_tensor(table[self._cell]).long().clamp(min=0)
        bits = made[..., None] >> torch.arange(4) & 1
        cued = [
            functional.one_hot(made[:, _COUNTED], 3),
            bits[:, _SIDES, :3],
            bits[:, _EXCEPTIONS, :2].repeat(1, 2),
            bits[:, _CONNECTIVE],
        ]
        cues = made.new_zeros(len(made), CUE_COUNT)
        for (columns, priors), outcome in zip(map(_layout, _CUED_WIDTHS), cued, strict=True):
            is_its_own = priors[self._operator] > -_DECIDED
            cues.scatter_add_(1, columns[self._operator], outcome * is_its_own)
        *others, numerals, fractions, _ = phrases.term_sizes
        sizes = ((_NUMERAL, numerals), (_FRACTION, fractions), (_PLACE, len(PLACE_PRIOR)))
        numeral, fraction, place = (functional.one_hot(made[:, one], size) for one, size in sizes)
        terms, order = phrases.terms.clone(), phrases.order.clone()
        signs = torch.cat([numeral, fraction, 2 * cues - 1], dim=1)
        terms[self._nodes, sum(others) :] = _DECIDED * signs.to(terms)
        order[self._nodes, -len(PLACE_PRIOR) :] = _DECIDED * place.to(order)
        return replace(phrases, terms=terms, order=order)

    def _matter(self, counted: Indices) -> Flags:
        """[chooser, choice]: whether it plays a part."""
        operator = self._operator
        links, shares, ranks = (np.isin(operator, kind) for kind in (_LINKS, _SHARES, _RANKS))
        excepts = (links | shares) & (counted > 0)
        joins = (operator > Operator.ARGUMENT) & (self._forest.clause[self._nodes] > 0)
        counts = (links | (operator == Operator.COUNT)) & ~excepts
        parts = (
            links | shares,
            ~ranks & ~excepts,
            excepts,
            joins,
            counts,
            shares & ~excepts,
            ranks,
        )
        return np.column_stack(parts)

    def _table(self, made: Indices, like: Indices) -> Indices:
        table = np.full_like(like, OPEN)
        table[self._cell] = made
        return table


def possible_swaps(table: Indices, numerals: int) -> Indices:
    """[swap, 3]: a choice, an outcome that it has in the `table`, and another that it could."""
    outcomes = OUTCOMES | {"numeral": numerals}
    swaps = [
        (choice, old, new)
        # Sides come last, since other sides can hide a wrong value.
        for choice in (_CONNECTIVE, _NUMERAL, _FRACTION, _PLACE, _SIDES)
        for old in np.setdiff1d(table[..., choice], OPEN)
        for new in np.setdiff1d(range(outcomes[CHOICES[choice]]), [old, *_IN_VAIN.get(choice, [])])
    ]
    return np.array(swaps, np.int64).reshape(-1, 3)


def with_swap(table: Indices, swap: Indices) -> Indices:
    (choice, old, new), table = swap, table.copy()
    table[..., choice][table[..., choice] == old] = new
    return table


def with_swap_and_sides(table: Indices, swap: Indices) -> Indices:
    """[reading, variant, chooser, choice]: with the swap alone, and then with any other sides too.

    "At least three quarters" may have made up for a wrong value, as "more than two thirds".
    """
    choice, old, _ = swap
    variants = [with_swap(table, swap)]
    if choice in (_NUMERAL, _FRACTION):
        for sides in np.setdiff1d(range(OUTCOMES["sides"]), _IN_VAIN[_SIDES]):
            variants.append(variants[0].copy())
            variants[-1][table[..., choice] == old, _SIDES] = sides
    return np.stack(variants, axis=1)


def _given(chances: list[Tensor], choice: int, made: Indices) -> Tensor:
    """[chooser, outcome]. Which exceptions are meant depends on what is counted."""
    if choice != _EXCEPTIONS:
        return chances[choice]
    of_only = torch.as_tensor(made[:, _COUNTED, None] == 2, device=chances[choice].device)
    return torch.where(of_only, chances[choice][:, 1], chances[choice][:, 0])


def _of_bits(logits: Tensor) -> Tensor:
    """[..., bit] -> [..., number]: log probabilities."""
    width = logits.shape[-1]
    bits = torch.arange(2**width) >> torch.arange(width)[:, None] & 1
    return logits @ bits.to(logits) + functional.logsigmoid(-logits).sum(-1, keepdim=True)


@cache
def _layout(choice: str) -> tuple[Tensor, Tensor]:
    """Each [operator, outcome]: its column among the cues and its prior, if it has them."""
    columns = torch.zeros(len(Operator), _CUED_WIDTHS[choice], dtype=torch.long)
    priors = torch.full(columns.shape, -_DECIDED)
    for operator in Operator:
        of = None if choice == "connective" else operator
        if prior := CUES.get(of, {}).get(choice):
            columns[operator, : len(prior)] = torch.arange(CUE_COUNT)[cue_columns(of, choice)]
            priors[operator, : len(prior)] = torch.tensor(prior)
    return columns, priors
