"""Answers marked against their examples, and summed up."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from groundling.data.kinds import kind_of
from groundling.data.schema import Example
from groundling.data.splits import scene_keys
from groundling.encoders.text.tokens import answer_token
from groundling.errors import GroundlingError
from groundling.evaluation.statistics import clustered_interval
from groundling.inference.answer import Answer

_BINS = 10


@dataclass(frozen=True)
class Outcome:
    """`confidence` is the probability that the model gave to its own answer, or NaN if none."""

    example: Example
    answer: Answer
    correct: bool
    confidence: float


@dataclass(frozen=True)
class Score:
    n: int
    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    n: int


@dataclass(frozen=True)
class Evaluation:
    """Intervals are 95%, over scenes. A set of referents is right only if it is exact.

    There is no `calibration_error` for another system's answers that lack probabilities.
    """

    split: str
    n: int
    accuracy: float
    interval: tuple[float, float]
    by_kind: dict[str, Score]
    by_tag: dict[str, Score]
    calibration_error: float | None
    reliability: list[Bin]
    rows_with_unknown_words: int
    box_sources: dict[str, int]
    outcomes: list[Outcome] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "outcomes"}
        return values | {
            "by_kind": {name: asdict(score) for name, score in self.by_kind.items()},
            "by_tag": {name: asdict(score) for name, score in self.by_tag.items()},
            "reliability": [asdict(one) for one in self.reliability],
        }


def evaluate(split: str, examples: Sequence[Example], answers: Iterable[Answer]) -> Evaluation:
    outcomes = [_mark(example, answer) for example, answer in zip(examples, answers, strict=True)]
    scenes = scene_keys(examples)
    overall = _scores(outcomes, scenes, lambda _: ["all"])["all"]
    reliability = [] if any(math.isnan(o.confidence) for o in outcomes) else _reliability(outcomes)
    gaps = sum(one.n * abs(one.accuracy - one.confidence) for one in reliability)
    return Evaluation(
        split=split,
        n=overall.n,
        accuracy=overall.accuracy,
        interval=overall.interval,
        by_kind=_scores(outcomes, scenes, lambda example: [kind_of(example)]),
        by_tag=_scores(outcomes, scenes, lambda example: set(example.tags)),
        calibration_error=gaps / overall.n if reliability else None,
        reliability=reliability,
        rows_with_unknown_words=sum(bool(one.answer.unknown_words) for one in outcomes),
        box_sources=dict(Counter(filter(None, (one.answer.box_source for one in outcomes)))),
        outcomes=outcomes,
    )


def _mark(example: Example, answer: Answer) -> Outcome:
    if example.answer is not None:
        return _mark_reply(example, answer)
    if isinstance(example.target, int) and answer.referent is not None:
        shares = answer.candidate_probabilities
        confidence = shares[answer.referent] if shares else math.nan
        return Outcome(example, answer, answer.referent == example.target, confidence)
    if example.label is not None and answer.verdict is not None:
        truth = math.nan if answer.probability is None else answer.probability
        confidence = truth if answer.verdict else 1 - truth
        return Outcome(example, answer, answer.verdict == example.label, confidence)
    if answer.referents is None and answer.candidate_probabilities is None:
        raise GroundlingError(
            f"{example.source or 'a row'}: a model trained only on questions cannot be scored on "
            "a label or a target; leave such rows out, or train on them too"
        )
    if answer.referents is None:
        raise GroundlingError(
            f"{example.source or 'a row'}: a model trained only on forced choices cannot be "
            "scored on a label or a set of referents"
        )
    fits = [math.nan] if answer.candidate_fits is None else answer.candidate_fits
    confidence = math.prod(f if i in answer.referents else 1 - f for i, f in enumerate(fits))
    return Outcome(example, answer, tuple(answer.referents) == example.target, confidence)


def _mark_reply(example: Example, answer: Answer) -> Outcome:
    given, truth = answer.answer, example.answer
    if given is None:
        raise GroundlingError(
            f"{example.source or 'a row'}: a model trained on no questions cannot be scored on an "
            "`answer`; leave such rows out, or train on them too"
        )
    if isinstance(given, str) and isinstance(truth, str):
        given, truth = answer_token(given), answer_token(truth)
    confidence = math.nan if answer.answer_probability is None else answer.answer_probability
    return Outcome(example, answer, given == truth, confidence)


def _scores(
    outcomes: Sequence[Outcome],
    scenes: Sequence[Hashable],
    names_of: Callable[[Example], Iterable[str]],
) -> dict[str, Score]:
    rows = defaultdict(list)
    for row, outcome in enumerate(outcomes):
        for name in names_of(outcome.example):
            rows[name].append(row)
    scores = {}
    for name in sorted(rows):
        correct = [outcomes[row].correct for row in rows[name]]
        interval = clustered_interval(correct, [scenes[row] for row in rows[name]])
        scores[name] = Score(len(correct), sum(correct) / len(correct), interval)
    return scores


def _reliability(outcomes: Sequence[Outcome]) -> list[Bin]:
    bins = defaultdict(list)
    for outcome in outcomes:
        bins[min(int(outcome.confidence * _BINS), _BINS - 1)].append(outcome)
    return [
        Bin(
            confidence=sum(one.confidence for one in members) / len(members),
            accuracy=sum(one.correct for one in members) / len(members),
            n=len(members),
        )
        for _, members in sorted(bins.items())
    ]
