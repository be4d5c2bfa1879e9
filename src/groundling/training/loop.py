"""One attempt at fitting a network: gradient steps, checks on validation, the best weights kept."""

import json
import logging
import math
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor

from groundling.errors import GroundlingError
from groundling.models.card import Checkpoint
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.processes import current_team
from groundling.training.calibration import calibrate
from groundling.training.checkpoints import Journal, Standing
from groundling.training.gradients import Gradients
from groundling.training.optimiser import Optimiser, Schedule
from groundling.training.sampling import shuffled_batches
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_CHECKS = 12
_PATIENCE = 7
_ROWS_CHECKED = 2500


@dataclass(frozen=True)
class Fit:
    best: Checkpoint
    history: list[Checkpoint]


def fit(
    network: Network,
    task: Task,
    schedule: Schedule,
    random: np.random.Generator,
    journal: Journal,
    bars: Progress,
) -> Fit:
    """Train in place from where the journal stands, and end with the best weights on validation."""
    team, standing = current_team(), journal.standing(schedule.attempt)
    optimiser = Optimiser(network, schedule)
    gradients = Gradients(network, task, team, schedule)
    batches = shuffled_batches(task.corpus, task.training_rows, schedule.batch_size, random)
    step = standing.history[-1].step if standing.history else 0
    if step:
        network.load_state_dict(standing.tensors["weights"])
        optimiser.load(standing.tensors.get("optimiser", {}))
        torch.set_rng_state(standing.tensors["random"]["cpu"])
        # Drawing the batches again leaves the generator as it was.
        next(islice(batches, step, step), None)
    check = partial(_check, network, task, _sample_by_scene(task))
    checks = {math.ceil(schedule.steps * (i + 1) / _CHECKS) for i in range(_CHECKS)}
    bar = bars.add_task("Training", total=schedule.steps, completed=step)
    losses = []
    while step < schedule.steps and not _has_stalled(standing):
        step += 1
        network.train()
        network.model.progress = step / schedule.steps
        network.zero_grad()
        losses.append(gradients.accumulate(next(batches)))
        norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        _require_finite(losses[-1] + float(norm), step, journal)
        optimiser.step(step)
        bars.advance(bar)
        if step not in checks:
            continue

        # One process's figures decide for all, or unlike machines might stop at different steps.
        loss, accuracy, penalty = json.loads(team.from_leader(check))
        _require_finite(loss, step, journal)
        latest = Checkpoint(
            attempt=schedule.attempt,
            step=step,
            training_loss=float(np.mean(losses)),
            validation_loss=loss,
            validation_accuracy=accuracy,
        )
        losses.clear()
        # With the penalty counted, the simpler of two equally right networks is the better.
        _record(standing, latest, loss + penalty, network, optimiser)
        journal.save()
        logger.info(
            f"  step {step:>{len(str(schedule.steps))}}/{schedule.steps}  "
            f"loss {latest.training_loss:.3f}  validation loss {loss:.3f}, accuracy {accuracy:.1%}"
        )
    if step < schedule.steps:
        logger.info("  Stopping early: validation no longer improves")
    bars.remove_task(bar)
    network.model.progress = 1.0
    network.load_state_dict(standing.tensors["best"])
    return Fit(standing.history[int(np.argmin(standing.objectives))], standing.history)


def _check(network: Network, task: Task, rows: Indices) -> bytes:
    """The loss, the accuracy and the penalty on these rows, as JSON."""
    network.model.progress = 1.0
    scored = task.score(network, rows)
    if not math.isfinite(float(scored.output.sentence_logits.sum())):
        return json.dumps([math.nan] * 3).encode()
    # Overconfidence is no fault here, since calibration will remove it.
    marks = scored.marks(calibrate(scored))
    figures = marks.loss.mean(), marks.correct.double().mean(), scored.output.penalty
    return json.dumps([float(figure) for figure in figures]).encode()


def _record(
    standing: Standing, check: Checkpoint, objective: float, network: Network, optimiser: Optimiser
) -> None:
    weights: dict[str, Tensor] = {k: v.clone() for k, v in network.state_dict().items()}
    if objective < min(standing.objectives, default=math.inf):
        standing.tensors["best"] = weights
    standing.history.append(check)
    standing.objectives.append(objective)
    standing.tensors |= {
        "weights": weights,
        "optimiser": optimiser.tensors(),
        "random": {"cpu": torch.get_rng_state()},
    }


def _has_stalled(standing: Standing) -> bool:
    objectives = standing.objectives
    return bool(objectives) and len(objectives) - 1 - int(np.argmin(objectives)) >= _PATIENCE


def _sample_by_scene(task: Task) -> Indices:
    """The same validation rows at every check, spread over the split, in few enough scenes."""
    rows = task.validation_rows
    scenes = np.unique(task.corpus.scene_of_row[rows], return_inverse=True)[1]
    random = np.random.default_rng(0)
    if len(rows) > 16 * (scenes.max() + 1):
        return random.permutation(rows)[:_ROWS_CHECKED]
    return rows[np.argsort(random.permutation(scenes.max() + 1)[scenes])[:_ROWS_CHECKED]]


def _require_finite(value: float, step: int, journal: Journal) -> None:
    if not math.isfinite(value):
        journal.discard()
        raise GroundlingError(
            f"training stopped at step {step} because the loss is not finite, and no model was "
            "kept; lower `learning_rate`"
        )
