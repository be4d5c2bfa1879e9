"""The time that doubts add to an answer."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from groundling.data.schema import Example
from groundling.encoders.regions.specs import CropEncoderSpec
from groundling.grounder import Grounder
from groundling.inference.answer import Answer
from groundling.models.building import build_network

_NEW_WORD = "purple"

Work = Callable[[Grounder], object]


class _NoDoubts:
    def doubted(self, answers: Sequence[Answer], *_: object) -> list[Answer]:
        return list(answers)


def time_added(
    grounder: Grounder, rows: Sequence[Example], rounds: int
) -> dict[str, dict[str, float]]:
    """For each way of asking, an answer's CPU milliseconds `with` and `without` doubts.

    Without them, no box is drawn in either. The two take turns, and the best round of each counts.
    """
    few = rows[:: max(len(rows) // 50, 1)]
    strange = [Example(row.scene, f"{_NEW_WORD} {row.text}") for row in rows]
    cases: dict[str, tuple[Work, int]] = {
        "ask": (lambda model: [model.ask(row.scene, row.text or "") for row in few], len(few)),
        "predict": (lambda model: list(model.predict(rows)), len(rows)),
        "predict, with an unknown word": (lambda model: list(model.predict(strange)), len(rows)),
    }
    times = {}
    for name, (work, count) in cases.items():
        turns = [
            (_seconds(work, _fresh(grounder)), _seconds(work, _carefree(grounder)))
            for _ in range(rounds)
        ]
        best = (1000 * min(seconds) / count for seconds in zip(*turns, strict=True))
        times[name] = dict(zip(("with", "without"), best, strict=True))
    return times


def _fresh(grounder: Grounder) -> Grounder:
    """The same model, remembering no text."""
    fresh = copy.copy(grounder)
    fresh._predictor = replace(grounder._predictor)
    return fresh


def _carefree(grounder: Grounder) -> Grounder:
    card, network = grounder.info, grounder._predictor.network
    if isinstance(card.encoder, CropEncoderSpec):
        weights, card = network.state_dict(), card.updated(encoder=CropEncoderSpec())
        (network := build_network(card)).load_state_dict(weights)
    carefree = Grounder(card, network)
    vars(carefree._predictor)["doubter"] = _NoDoubts()
    return carefree


def _seconds(work: Work, grounder: Grounder) -> float:
    start = time.process_time()
    work(grounder)
    return time.process_time() - start
