"""Reads an explanation off the pass that gave the answer."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.conjunctive.reading import Reading, arguments
from groundling.runtime.explanation import (
    Alternative,
    Asked,
    Conjunction,
    Exists,
    Explanation,
    Parts,
    Predicate,
)
from groundling.runtime.probabilities import RULED_OUT

_ALTERNATIVES = 3
_ASSIGNMENTS_SEARCHED = 2000


def explain(reading: Reading, asked: Asked) -> Explanation:
    """Explain a batch of one sentence. The subject is named e1, and the rest by first mention."""
    conjunctions = reading.conjunctions
    routing = conjunctions.routing()[0]  # [word, slot, variable]
    taken: list[list[int]] = arguments(routing).tolist()
    mentioned = [variable for slots in taken for variable in slots if variable >= 0]
    shown = list(dict.fromkeys([int(reading.subject[0]), *mentioned]))
    everyone = dict.fromkeys([*shown, *range(routing.shape[-1] - 1)])
    names = {variable: f"e{number}" for number, variable in enumerate(everyone, start=1)}

    best, *others = _best_assignments(reading, {v: names[v] for v in shown}, asked)
    predicates = tuple(
        Predicate(
            word=word,
            position=position,
            score=best.word_scores[position],
            arguments=tuple(names[variable] for variable in taken[position] if variable >= 0),
            negated=conjunctions.negated is not None and bool(conjunctions.negated[0, position]),
            routing=tuple(_named(slot, names) for slot in routing[position]),
            known=word not in asked.unknown_words,
        )
        for position, word in enumerate(asked.words)
    )
    return Explanation(
        text=asked.text,
        tree=Exists(best.score, best.bindings, Conjunction(best.score, predicates), best.parts),
        alternatives=tuple(others),
        failing_word=int(np.argmin(best.word_scores)) if asked.fails else None,
        scene=asked.scene,
    )


def _best_assignments(
    reading: Reading, names: dict[int, str], asked: Asked
) -> Iterator[Alternative]:
    """Best first, leaving out those that differ only in variables that no word uses."""
    table, referent = reading.log_scores[0], asked.referent
    if referent is not None:
        axis = int(reading.subject[0]) if reading.searched is None else 0
        table, whole = torch.full_like(table, RULED_OUT), table
        table.select(axis, referent).copy_(whole.select(axis, referent))
    log_scores, cells = table.flatten().topk(min(table.numel(), _ASSIGNMENTS_SEARCHED))
    seen: list[tuple[dict[str, int | None], Parts]] = []
    for log_score, cell in zip(log_scores.tolist(), cells.tolist(), strict=True):
        if seen and (log_score <= RULED_OUT or len(seen) > _ALTERNATIVES):
            return
        assignment = reading.assignment(0, cell)
        events = {name: assignment[variable] for variable, name in names.items()}
        bindings, parts = _regions_and_parts(events, asked.scene.region_count or 0, asked.grid)
        if (bindings, parts) not in seen:
            seen.append((bindings, parts))
            scores = reading.conjunctions.word_log_scores(0, assignment).exp().clamp(max=1)
            score = min(float(np.exp(log_score)), 1.0)
            yield Alternative(score, bindings, tuple(scores.tolist()), parts)


def _regions_and_parts(
    events: dict[str, int], region_count: int, grid: int
) -> tuple[dict[str, int | None], Parts]:
    """Events after the regions are their cells if there is a grid, and otherwise vacancies."""
    bindings: dict[str, int | None] = {}
    parts: Parts = {}
    for name, event in events.items():
        bindings[name] = event if event < region_count else None
        if event >= region_count > 0 and grid:
            bindings[name], cell = divmod(event - region_count, grid**2)
            row, column = divmod(cell, grid)
            parts[name] = (column / grid, row / grid, (column + 1) / grid, (row + 1) / grid)
    return bindings, parts


def _named(slot: Tensor, names: dict[int, str]) -> dict[str, float]:
    weights = slot.tolist()
    return {name: weights[variable] for variable, name in names.items()} | {
        "background": weights[-1]
    }
