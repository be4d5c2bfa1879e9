"""The best assignment of distinct regions to variables, without enumerating them.

A sentence's log score is a sum of tables over a few variables each. Eliminating the variables
last to first, as if regions could repeat, bounds what any partial assignment can still reach. A
greedy pass usually meets that bound, and branch and bound settles the subjects where it does not.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating[Any]]
Regions = NDArray[np.intp]

_BRANCHES_AT_ONCE = 512


class Factor(NamedTuple):
    """One word's log scores, with an axis for each of these variables."""

    word: int
    variables: tuple[int, ...]
    table: Scores


def worth_searching(region_count: Any, variable_count: int, most_enumerated: int) -> Any:
    """For a count or an array of them. With two variables, a relation's table is all there is."""
    return (variable_count > 2) & (region_count**variable_count > most_enumerated)


def best_assignments(
    factors: Sequence[Factor], subject: int, variable_count: int, region_count: int
) -> tuple[Scores, Regions]:
    """For each region as the subject: the best log score, and its [region, variable] assignment.

    There must be a region for each variable.
    """
    order = [*_connected_order(frozenset(factor.variables for factor in factors), subject)]
    search = _Search(factors, order, region_count)
    subjects = np.arange(region_count)[:, None]
    unsettled = np.flatnonzero(search.bounds > search.best)
    if len(unsettled):
        search.branch(subjects[unsettled], search.bounds[unsettled])
    bound = search.chosen
    for variable in set(range(variable_count)) - set(order):
        free = np.ones((region_count, region_count), bool)
        free[subjects, bound] = False
        bound = np.column_stack([bound, free.argmax(1)])
        order.append(variable)
    return search.best, bound[:, np.argsort(order)]


@lru_cache(maxsize=1024)
def _connected_order(read: frozenset[tuple[int, ...]], subject: int) -> tuple[int, ...]:
    """The subject, then each used variable after as many of its neighbours as can be."""
    scopes = [set(scope) for scope in read]
    order, rest = [subject], sorted(set().union(*scopes) - {subject})
    while rest:
        linked = [scope for scope in scopes if not scope.isdisjoint(order)]
        order.append(max(rest, key=lambda variable: sum(variable in scope for scope in linked)))
        rest.remove(order[-1])
    return tuple(order)


class _Search:
    """Variables are numbered by their place in the order, and bound in that order."""

    def __init__(self, factors: Sequence[Factor], order: list[int], region_count: int) -> None:
        self.region_count = region_count
        tables: dict[tuple[int, ...], Scores] = {(0,): np.zeros(region_count, np.float32)}
        for _, variables, table in factors:
            places = [order.index(variable) for variable in variables]
            if places != sorted(places):
                table = table.transpose(np.argsort(places))
            _add(tables, tuple(sorted(places)), table)
        self.regrets = [_eliminate(tables, last) for last in range(len(order) - 1, 0, -1)][::-1]
        self.bounds = tables[(0,)]
        self.best, self.chosen = self.bounds, np.arange(region_count)[:, None]
        for _ in self.regrets:
            self.best, self.chosen = _greedy(self._children(self.chosen, self.best), self.chosen)

    def branch(self, partial: Regions, bounds: Scores) -> None:
        """Improve on the best with any completion of these [branch, variable] assignments."""
        children = self._children(partial, bounds)
        if partial.shape[1] == len(self.regrets):
            scores, whole = _greedy(children, partial)
            np.maximum.at(self.best, whole[:, 0], scores)
            winners = whole[scores == self.best[whole[:, 0]]]
            self.chosen[winners[:, 0]] = winners
            return
        parents, regions = np.nonzero(children > self.best[partial[:, :1]])
        bounds = children[parents, regions]
        partial = np.column_stack([partial[parents], regions])
        # The most promising go first, since what they find rules out the rest.
        ranking = np.argsort(self.bounds[partial[:, 0]] - bounds)
        for start in range(0, len(ranking), _BRANCHES_AT_ONCE):
            rows = ranking[start : start + _BRANCHES_AT_ONCE]
            rows = rows[bounds[rows] > self.best[partial[rows, 0]]]
            if len(rows):
                self.branch(partial[rows], bounds[rows])

    def _children(self, partial: Regions, bounds: Scores) -> Scores:
        """[branch, region]: the bound once the next variable takes that region."""
        children = bounds[:, None]
        for earlier, regret in self.regrets[partial.shape[1] - 1]:
            children = children + regret[tuple(partial[:, variable] for variable in earlier)]
        children[np.arange(len(partial))[:, None], partial] = -np.inf
        return children


def _eliminate(
    tables: dict[tuple[int, ...], Scores], last: int
) -> list[tuple[tuple[int, ...], Scores]]:
    """Replace the tables of the last variable with their maxima over it.

    Returns how far each of its regions falls short of those, given the earlier variables. Tables
    are joined only where one's variables include the other's, so none grows.
    """
    joined: dict[tuple[int, ...], Scores] = {}
    for scope in sorted((scope for scope in tables if scope[-1] == last), key=len, reverse=True):
        wider = next((other for other in joined if set(scope) <= set(other)), scope)
        axes = tuple(slice(None) if variable in scope else None for variable in wider)
        _add(joined, wider, tables.pop(scope)[axes])
    regrets = []
    for scope, table in joined.items():
        if len(scope) == 2:
            table = table.copy()
            np.fill_diagonal(table, -np.inf)
        # NumPy's argmax is several times faster than its max along a short last axis.
        flat = table.reshape(-1, table.shape[-1])
        most = flat[np.arange(len(flat)), flat.argmax(1)].reshape(*table.shape[:-1], 1)
        _add(tables, scope[:-1] or (0,), most[..., 0])
        regrets.append((scope[:-1], table - most))
    return regrets


def _add(tables: dict[tuple[int, ...], Scores], scope: tuple[int, ...], table: Scores) -> None:
    tables[scope] = tables[scope] + table if scope in tables else table


def _greedy(children: Scores, partial: Regions) -> tuple[Scores, Regions]:
    regions = children.argmax(1)
    whole = np.concatenate([partial, regions[:, None]], axis=1)
    return children[np.arange(len(regions)), regions], whole
