"""An evaluation as one self-contained HTML page."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from groundling.data.schema import Example, Scene
from groundling.data.splits import scene_keys
from groundling.evaluation.report import Evaluation, Outcome
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.models.card import ModelCard
from groundling.render.charts import Chart, Series, chart, round_ticks
from groundling.render.display import shown_as
from groundling.render.lexicon import MAX_WORDS, PreparedT, error_words, lexicon
from groundling.render.scene_art import SceneArt
from groundling.render.templating import fill
from groundling.training.validation import ValidationCheck

_MISTAKES = 6
_CONFUSIONS = 10


class Reported(Protocol[PreparedT]):
    """What a report asks of a `Grounder`."""

    @property
    def info(self) -> ModelCard: ...
    @property
    def words(self) -> list[str]: ...
    def tokenize(self, text: str) -> list[str]: ...
    def prepare(self, scene: Scene, *, detector: str | None = None) -> PreparedT: ...
    def verify(self, scene: PreparedT, text: str) -> Answer: ...
    def find(self, scene: PreparedT, text: str) -> Answer: ...
    def ask(self, scene: PreparedT, text: str) -> Answer: ...
    def word_scores(self, scene: PreparedT, word: str) -> list[float] | None: ...


@dataclass(frozen=True)
class _Mistake:
    example: Example
    truth: str
    question: Question
    answer: Answer
    art: SceneArt


def report_page(
    grounder: Reported[PreparedT], evaluation: Evaluation, *, detector: str | None = None
) -> str:
    """`detector` is the one that the evaluation used, if any."""
    prepare = partial(grounder.prepare, detector=detector)
    outcomes = evaluation.outcomes
    rows = [(set(grounder.tokenize(o.example.text or "")), o.correct) for o in outcomes]
    uses = Counter(word for words, _ in rows for word in words)
    commonest = sorted(grounder.words, key=lambda word: -uses[word])[:MAX_WORDS]
    # The ready model matches words against names and looks, and has no lexicon of its own.
    commonest = [] if grounder.info.reads_names else commonest
    scenes = (outcome.example.scene for outcome in outcomes)
    history = grounder.info.history
    wrong_words = error_words(rows)
    parts = {"undoubted": evaluation.undoubted, "doubted": evaluation.doubted}
    by_doubt = {name: score for name, score in parts.items() if score and evaluation.doubted}
    scores = [*evaluation.by_tag.values(), *evaluation.by_kind.values(), *by_doubt.values()]
    return fill(
        "report.html",
        info=grounder.info,
        evaluation=evaluation,
        error_count=sum(not outcome.correct for outcome in outcomes),
        tags=sorted(evaluation.by_tag.items(), key=lambda item: (item[1].accuracy, item[0])),
        by_doubt=by_doubt.items(),
        accuracy_scale=(1 - _round_up(1 - score.interval[0] for score in scores), 1),
        calibration=_calibration(evaluation),
        loss=chart(
            _curves(history, "training_loss", "training", "second")
            + _curves(history, "validation_loss", "validation", "first"),
            "step",
            "loss",
        ),
        accuracy=chart(
            _curves(history, "validation_accuracy", "validation", "first"),
            "step",
            "accuracy",
            y_percent=True,
        ),
        attempt_count=len({checkpoint.attempt for checkpoint in history}),
        error_words=wrong_words,
        error_scale=(0, _round_up(word.interval[1] for word in wrong_words)),
        confusions=_confusions(outcomes),
        mistakes=[_explained(grounder, row, prepare(row.scene)) for row in _worst(outcomes)],
        lexicon=lexicon(sorted(commonest), scenes, prepare, grounder.word_scores),
        word_count=len(grounder.words),
        shown_word_count=len(commonest),
    )


def _round_up(shares: Iterable[float]) -> float:
    """The end of a scale that holds them all, so that small error rates can be told apart."""
    return round_ticks(max(shares, default=1.0))[-1]


def _calibration(evaluation: Evaluation) -> Chart | None:
    bins = [one for one in evaluation.reliability if one.n]
    if not bins:
        return None
    points = [(one.confidence, one.accuracy) for one in bins]
    series = [
        Series("perfect", "second", [(0, 0), (1, 1)]),
        Series("this model", "first", points, [one.n for one in bins]),
    ]
    return chart(series, "confidence", "accuracy", x_percent=True, y_percent=True)


def _curves(
    history: Sequence[ValidationCheck], measure: str, name: str, style: str
) -> list[Series]:
    """One line for each attempt at training."""
    attempts: dict[int, list[tuple[float, float]]] = {}
    for checkpoint in history:
        value = getattr(checkpoint, measure)
        attempts.setdefault(checkpoint.attempt, []).append((checkpoint.step, value))
    return [Series(name, style, points) for points in attempts.values()]


def _worst(outcomes: Iterable[Outcome]) -> list[Example]:
    """The most confident mistakes, with no sentence twice and as many scenes as can be."""
    ranked = sorted((o for o in outcomes if not o.correct), key=lambda o: -o.confidence)
    wrong = [outcome.example for outcome in ranked]
    scenes = scene_keys(wrong)
    by_text: dict[str | None, Example] = {}
    shown: Counter[Hashable] = Counter()
    for most_of_a_scene in range(1, _MISTAKES + 1):
        for example, scene in zip(wrong, scenes, strict=True):
            if example.text not in by_text and shown[scene] < most_of_a_scene:
                by_text[example.text] = example
                shown[scene] += 1
            if len(by_text) == _MISTAKES:
                return list(by_text.values())
    return list(by_text.values())


def _confusions(outcomes: Iterable[Outcome]) -> list[tuple[tuple[object, object], int]]:
    """The commonest pairs of a question's right answer and a wrong one, with their counts."""
    wrong = (o for o in outcomes if o.example.answer is not None and not o.correct)
    pairs: Counter[tuple[object, object]] = Counter(
        (outcome.example.answer, outcome.answer.answer) for outcome in wrong
    )
    return pairs.most_common(_CONFUSIONS)


def _explained(grounder: Reported[PreparedT], example: Example, prepared: PreparedT) -> _Mistake:
    text, target = example.text or "", example.target
    art = SceneArt(prepared.scene, side=720)
    if example.answer is not None:
        answer = grounder.ask(prepared, text)
        return _Mistake(example, str(example.answer), shown_as(answer), answer, art)
    if target is None:
        truth = "true" if example.label else "false"
        return _Mistake(example, truth, "verify", grounder.verify(prepared, text), art)
    regions = [target] if isinstance(target, int) else target
    truth = (
        f"region{'s' * (len(regions) > 1)} {', '.join(map(str, regions))}" if regions else "none"
    )
    return _Mistake(example, truth, "find", grounder.find(prepared, text), art)
