"""One attempt at fitting a network: gradient steps, checks on validation, the best weights kept."""

import copy
import logging
import math
from dataclasses import dataclass

import numpy as np
import torch
from rich.progress import Progress

from groundling.errors import GroundlingError
from groundling.models.batching import Indices
from groundling.models.card import Checkpoint
from groundling.models.network import Network
from groundling.training import contrast
from groundling.training.calibration import calibrate
from groundling.training.sampling import shuffled_batches
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_CHECKS = 12
_PATIENCE = 7
_ROWS_CHECKED = 2500
_CELLS_PER_PASS = 8_000_000
_WARM_UP_STEPS = 30
_COOLING_SHARE = 0.4


@dataclass(frozen=True)
class Schedule:
    attempt: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    delay: int
    """Steps for which the model's `late_parameters` stand still."""
    contrast: bool


@dataclass(frozen=True)
class Fit:
    best: Checkpoint
    history: list[Checkpoint]


def fit(
    network: Network, task: Task, schedule: Schedule, random: np.random.Generator, bars: Progress
) -> Fit:
    """Train in place, and leave the network with its best weights on validation."""
    optimiser, scheduler = _optimiser(network, schedule)
    batches = shuffled_batches(task.corpus, task.training_rows, schedule.batch_size, random)
    checked_rows = _sample_by_scene(task)
    checks = {math.ceil(schedule.steps * (i + 1) / _CHECKS) for i in range(_CHECKS)}
    bar = bars.add_task("Training", total=schedule.steps)
    history: list[Checkpoint] = []
    losses = []
    lowest, best, best_weights = math.inf, 0, network.state_dict()
    for step in range(1, schedule.steps + 1):
        network.train()
        network.model.progress = step / schedule.steps
        optimiser.zero_grad()
        losses.append(_backward(network, task, next(batches), schedule))
        norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        _require_finite(losses[-1] + float(norm), step)
        optimiser.step()
        scheduler.step()
        bars.advance(bar)
        if step not in checks:
            continue

        network.model.progress = 1.0
        scored = task.score(network, checked_rows)
        _require_finite(float(scored.output.sentence_logits.sum()), step)
        # Overconfidence is no fault here, since calibration will remove it.
        marks = scored.marks(calibrate(scored))
        check = Checkpoint(
            attempt=schedule.attempt,
            step=step,
            training_loss=float(np.mean(losses)),
            validation_loss=float(marks.loss.mean()),
            validation_accuracy=float(marks.correct.double().mean()),
        )
        history.append(check)
        losses.clear()
        logger.info(
            f"  step {step:>{len(str(schedule.steps))}}/{schedule.steps}  "
            f"loss {check.training_loss:.3f}  validation loss {check.validation_loss:.3f}, "
            f"accuracy {check.validation_accuracy:.1%}"
        )
        # With the penalty counted, the simpler of two equally right networks is the better.
        objective = check.validation_loss + float(scored.output.penalty)
        if objective < lowest:
            lowest, best = objective, len(history) - 1
            best_weights = copy.deepcopy(network.state_dict())
        elif len(history) - 1 - best >= _PATIENCE:
            logger.info("  Stopping early: validation no longer improves")
            break
    bars.remove_task(bar)
    network.load_state_dict(best_weights)
    return Fit(history[best], history)


def _backward(network: Network, task: Task, rows: Indices, schedule: Schedule) -> float:
    """Accumulates the gradient, in several passes if the scenes are crowded."""
    total = 0.0
    for part in task.corpus.in_batches(rows, network.variable_count, _CELLS_PER_PASS):
        batch, supervision = network.embed(task.corpus.batch(part)), task.supervision[part]
        if schedule.contrast and network.model.progress < contrast.UNTIL:
            output = contrast.with_contrast(network.model, batch, supervision.holds())
        else:
            output = network.run(batch)
        losses = supervision.mark(output, batch.region_mask[batch.scene_index]).loss
        loss = losses.mean()
        if output.sample_log_probabilities is not None:
            # REINFORCE, with the batch's mean loss as its baseline.
            regret = (losses - loss).detach()
            loss = loss + (regret * output.sample_log_probabilities).mean()
        share = len(part) / len(rows)
        ((loss + output.penalty) * share).backward()
        total += losses.mean().item() * share
    return total


def _optimiser(
    network: Network, schedule: Schedule
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    late = network.model.late_parameters()
    early = [one for one in network.parameters() if not any(one is other for other in late)]
    optimiser = torch.optim.AdamW(
        [{"params": early}, {"params": late}],
        lr=schedule.learning_rate,
        betas=(0.9, 0.98),
        weight_decay=schedule.weight_decay,
        fused=True,
    )

    def rate(step: int) -> float:
        cooling = (1 - step / schedule.steps) / _COOLING_SHARE + 0.01
        return min(1, (step + 1) / _WARM_UP_STEPS, cooling)

    def late_rate(step: int) -> float:
        if not schedule.delay:
            return rate(step)
        return min(rate(step), max(step + 1 - schedule.delay, 0) / 100)

    return optimiser, torch.optim.lr_scheduler.LambdaLR(optimiser, [rate, late_rate])


def _sample_by_scene(task: Task) -> Indices:
    """The same validation rows at every check, spread over the split, in few enough scenes."""
    rows = task.validation_rows
    scenes = np.unique(task.corpus.scene_of_row[rows], return_inverse=True)[1]
    random = np.random.default_rng(0)
    if len(rows) > 16 * (scenes.max() + 1):
        return random.permutation(rows)[:_ROWS_CHECKED]
    return rows[np.argsort(random.permutation(scenes.max() + 1)[scenes])[:_ROWS_CHECKED]]


def _require_finite(value: float, step: int) -> None:
    if not math.isfinite(value):
        raise GroundlingError(
            f"training stopped at step {step} because the loss is not finite, and no model was "
            "kept; lower `learning_rate`"
        )
