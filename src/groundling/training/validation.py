"""A network's figures on the validation rows: during training, and at its end."""

import logging
import math

import numpy as np

from groundling.records import Record
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.probabilities import Calibration
from groundling.training.calibration import calibrate
from groundling.training.supervision import ANSWER, CHOICE, LABEL, NO_COLUMN, SET
from groundling.training.task import Scored, Task

logger = logging.getLogger(__name__)

_ROWS_CHECKED = 2500


class ValidationCheck(Record):
    """One point of the learning curve."""

    attempt: int
    step: int
    training_loss: float
    validation_loss: float
    validation_accuracy: float


class Validation(Record):
    """The kept model on the validation rows. `chance` is what the commonest answer scores."""

    n: int
    accuracy: float
    loss: float
    chance: float


def check(network: Network, task: Task) -> list[float]:
    """The loss, the accuracy and the model's penalty, on the same sample of rows every time."""
    network.model.progress = 1.0
    scored = task.score(network, _sample_by_scene(task))
    if not math.isfinite(float(scored.output.sentence_logits.sum())):
        return [math.nan] * 3
    # Overconfidence is no fault here, since calibration will remove it.
    metrics = scored.metrics(calibrate(scored))
    figures = metrics.loss.mean(), metrics.correct.double().mean(), scored.output.penalty
    return [float(figure) for figure in figures]


def validate(network: Network, task: Task) -> tuple[Calibration, Validation]:
    """Calibrate on all the validation rows, and score them."""
    scored = task.score(network, task.validation_rows)
    calibration = calibrate(scored)
    metrics = scored.metrics(calibration)
    return calibration, Validation(
        n=len(metrics.loss),
        accuracy=float(metrics.correct.double().mean()),
        loss=float(metrics.loss.mean()),
        chance=chance(scored),
    )


def warn_if_near_chance(validation: Validation) -> None:
    """Within five points of chance, or two standard errors, nothing can be said to be learned."""
    figures = (
        f"{validation.accuracy:.1%} on validation, where guessing scores {validation.chance:.1%}"
    )
    if validation.accuracy < validation.chance + 0.05:
        logger.warning(
            f"training ended near chance: {figures}. Check the labels and boxes, or add more rows"
        )
    elif validation.accuracy < validation.chance + validation.n**-0.5:
        logger.warning(
            f"training may have ended near chance: {figures}, but {validation.n} row(s) are too "
            "few to tell. Add more validation rows"
        )


def chance(scored: Scored) -> float:
    """What the commonest answer scores."""
    truth = scored.supervision
    labels = truth.label[truth.kind == LABEL]
    guesses = 1 / scored.candidate_mask[truth.kind == CHOICE].sum(1)
    empty = ~truth.referents[truth.kind == SET].any(1)
    right = max(int(labels.sum()), int((~labels).sum())) + float(guesses.sum()) + int(empty.sum())
    answers = truth.answer[(truth.kind == ANSWER) & (truth.answer != NO_COLUMN)]
    commonest = max(answers.unique(return_counts=True)[1].tolist(), default=0)
    return (right + int(commonest)) / len(truth.kind)


def _sample_by_scene(task: Task) -> Indices:
    """The same validation rows at every check, spread over the split, in few enough scenes."""
    rows = task.validation_rows
    scenes = np.unique(task.corpus.scene_of_row[rows], return_inverse=True)[1]
    random = np.random.default_rng(0)
    if len(rows) > 16 * (scenes.max() + 1):
        return random.permutation(rows)[:_ROWS_CHECKED]
    return rows[np.argsort(random.permutation(scenes.max() + 1)[scenes])[:_ROWS_CHECKED]]
