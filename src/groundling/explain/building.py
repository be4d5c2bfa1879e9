"""Reads an explanation off the pass that gave the answer."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from groundling.data.schema import Scene
from groundling.explain.tree import Alternative, Conjunction, Exists, Explanation, Predicate
from groundling.nes.assignments import IMPOSSIBLE
from groundling.nes.semantics import Reading, arguments

_ALTERNATIVES = 3
_ASSIGNMENTS_SEARCHED = 2000


def explain(
    reading: Reading,
    text: str,
    words: Sequence[str],
    unknown: Sequence[str],
    scene: Scene,
    *,
    fails: bool,
) -> Explanation:
    """For a batch of one sentence. The subject is named e1, and the rest by first mention."""
    conjunctions = reading.conjunctions
    routing = conjunctions.routing()[0]  # [word, slot, variable]
    taken: list[list[int]] = arguments(routing).tolist()
    mentioned = [variable for slots in taken for variable in slots if variable >= 0]
    shown = list(dict.fromkeys([int(reading.subject[0]), *mentioned]))
    everyone = dict.fromkeys([*shown, *range(routing.shape[-1] - 1)])
    names = {variable: f"e{number}" for number, variable in enumerate(everyone, start=1)}

    best, *others = _best_assignments(reading, {v: names[v] for v in shown}, scene)
    predicates = tuple(
        Predicate(
            word=word,
            position=position,
            score=best.word_scores[position],
            arguments=tuple(names[variable] for variable in taken[position] if variable >= 0),
            negated=conjunctions.negated is not None and bool(conjunctions.negated[0, position]),
            routing=tuple(_named(slot, names) for slot in routing[position]),
            known=word not in unknown,
        )
        for position, word in enumerate(words)
    )
    return Explanation(
        text=text,
        tree=Exists(best.score, best.bindings, Conjunction(best.score, predicates)),
        alternatives=tuple(others),
        failing_word=int(np.argmin(best.word_scores)) if fails else None,
        scene=scene,
    )


def _best_assignments(
    reading: Reading, names: dict[int, str], scene: Scene
) -> Iterator[Alternative]:
    """Best first, leaving out those that differ only in variables that no word uses."""
    table = reading.log_scores[0]
    log_scores, cells = table.flatten().topk(min(table.numel(), _ASSIGNMENTS_SEARCHED))
    seen: list[dict[str, int | None]] = []
    for log_score, cell in zip(log_scores.tolist(), cells.tolist(), strict=True):
        if seen and (log_score <= IMPOSSIBLE or len(seen) > _ALTERNATIVES):
            return
        assignment = tuple(int(region) for region in np.unravel_index(cell, table.shape))
        bindings = {
            name: assignment[variable] if assignment[variable] < (scene.region_count or 0) else None
            for variable, name in names.items()
        }
        if bindings not in seen:
            seen.append(bindings)
            scores = reading.conjunctions.word_log_scores(0, assignment).exp().clamp(max=1)
            yield Alternative(min(float(np.exp(log_score)), 1.0), bindings, tuple(scores.tolist()))


def _named(slot: Tensor, names: dict[int, str]) -> dict[str, float]:
    weights = slot.tolist()
    return {name: weights[variable] for variable, name in names.items()} | {
        "background": weights[-1]
    }
