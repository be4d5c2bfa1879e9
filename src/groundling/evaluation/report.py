"""Answers marked against their examples, and summed up."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

from groundling.data.kinds import kind_of
from groundling.data.schema import Example
from groundling.data.splits import scene_keys
from groundling.encoders.text.tokens import answer_token
from groundling.errors import GroundlingError
from groundling.evaluation.statistics import clustered_interval
from groundling.inference.answer import Answer
from groundling.inference.withholding import is_withheld

_BINS = 10
_LEAST_PROBABILITY = 1e-6
"""Or one answer that was ruled out would make the log-loss infinite."""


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

    There is no `calibration_error` or `log_loss` for another system's answers that lack
    probabilities. `log_loss` is the mean, in nats, of minus the log probability of a row's truth.
    `accuracy` is of every row's best guess. `doubted` and `undoubted` part those rows, and either
    is None if it has none. `doubts` counts the rows with each kind of doubt.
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
    log_loss: float | None = None
    doubted: Score | None = None
    undoubted: Score | None = None
    doubts: dict[str, int] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "outcomes"}
        return values | {
            "by_kind": {name: asdict(score) for name, score in self.by_kind.items()},
            "by_tag": {name: asdict(score) for name, score in self.by_tag.items()},
            "reliability": [asdict(one) for one in self.reliability],
            "doubted": self.doubted and asdict(self.doubted),
            "undoubted": self.undoubted and asdict(self.undoubted),
        }


def evaluate(split: str, examples: Sequence[Example], answers: Iterable[Answer]) -> Evaluation:
    outcomes = [_mark(example, answer) for example, answer in zip(examples, answers, strict=True)]
    scenes = scene_keys(examples)
    overall = _scores(outcomes, scenes, lambda _: ["all"])["all"]
    by_doubt = _scores(outcomes, scenes, lambda one: ["doubted" if one.answer.doubts else "not"])
    kinds = Counter(kind for one in outcomes for kind in {d.kind for d in one.answer.doubts})
    guessed = [one for one in outcomes if not is_withheld(one.answer)]
    reliability = [] if any(math.isnan(o.confidence) for o in guessed) else _reliability(guessed)
    gaps = sum(one.n * abs(one.accuracy - one.confidence) for one in reliability)
    return Evaluation(
        split=split,
        n=overall.n,
        accuracy=overall.accuracy,
        interval=overall.interval,
        by_kind=_scores(outcomes, scenes, lambda one: [kind_of(one.example)]),
        by_tag=_scores(outcomes, scenes, lambda one: set(one.example.tags)),
        calibration_error=gaps / len(guessed) if reliability else None,
        reliability=reliability,
        rows_with_unknown_words=sum(bool(one.answer.unknown_words) for one in outcomes),
        box_sources=dict(Counter(filter(None, (one.answer.box_source for one in outcomes)))),
        outcomes=outcomes,
        log_loss=_log_loss(guessed),
        doubted=by_doubt.get("doubted"),
        undoubted=by_doubt.get("not"),
        doubts={kind: kinds[kind] for kind in sorted(kinds)},
    )


def _log_loss(outcomes: Sequence[Outcome]) -> float | None:
    total = 0.0
    for outcome in outcomes:
        if (chances := _chances_of_truth(outcome)) is None:
            return None
        total -= sum(math.log(max(chance, _LEAST_PROBABILITY)) for chance in chances)
    return total / len(outcomes) if outcomes else None


def _chances_of_truth(outcome: Outcome) -> list[float] | None:
    """The probability that was given to what is right: one, or for a set one for each candidate."""
    example, answer = outcome.example, outcome.answer
    if example.answer is not None:
        if (chances := answer._answer_probabilities) is None:
            is_known = outcome.correct and answer.answer_probability is not None
            return [outcome.confidence] if is_known else None
        truth = _plain(example.answer)
        return [sum(chance for reply, chance in chances.items() if _plain(reply) == truth)]
    if example.label is not None:
        chance = answer.probability
        return None if chance is None else [chance if example.label else 1 - chance]
    if isinstance(example.target, int):
        shares = answer.candidate_probabilities
        # Regions that were found, and not given, may be too few to have the target.
        return None if shares is None else [sum(shares[example.target : example.target + 1])]
    if (fits := answer.candidate_fits) is None:
        return None
    return [fit if i in (example.target or ()) else 1 - fit for i, fit in enumerate(fits)]


@lru_cache(maxsize=4096)
def _plain(reply: int | str | None) -> int | str | None:
    return answer_token(reply) if isinstance(reply, str) else reply


def _mark(example: Example, answer: Answer) -> Outcome:
    if is_withheld(answer):
        return Outcome(example, answer, correct=False, confidence=0.0)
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
    confidence = math.nan if answer.answer_probability is None else answer.answer_probability
    return Outcome(example, answer, _plain(given) == _plain(truth), confidence)


def _scores(
    outcomes: Sequence[Outcome],
    scenes: Sequence[Hashable],
    names_of: Callable[[Outcome], Iterable[str]],
) -> dict[str, Score]:
    rows = defaultdict(list)
    for row, outcome in enumerate(outcomes):
        for name in names_of(outcome):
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
