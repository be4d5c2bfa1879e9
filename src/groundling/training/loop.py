"""One attempt at fitting a network: gradient steps, checks on validation, the best weights kept."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor

from groundling.errors import GroundlingError
from groundling.progress import duration
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.checkpoints import AttemptState, Checkpoint
from groundling.training.clock import Clock
from groundling.training.gradients import Gradients
from groundling.training.objective import Objective
from groundling.training.open_text import OpenText
from groundling.training.optimiser import Optimiser, ParameterGroup, Schedule
from groundling.training.task import Task
from groundling.training.validation import ValidationCheck, check

logger = logging.getLogger(__name__)

_PATIENCE = 7


@dataclass(frozen=True)
class Fit:
    best: ValidationCheck
    history: list[ValidationCheck]


@dataclass(frozen=True)
class Run:
    """What all the attempts of one training run share, and their results so far."""

    task: Task
    open_text: OpenText | None
    device: torch.device
    random: np.random.Generator
    checkpoint: Checkpoint
    bars: Progress
    fits: list[Fit] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock)


def fit(
    run: Run,
    network: Network,
    schedule: Schedule,
    objective: Objective,
    groups: Sequence[ParameterGroup],
) -> Fit:
    """Make the run's next attempt, in place, and end with the best weights on validation.

    `position` is the place in the schedule. It equals `step` unless time is short: then it runs
    ahead, so that the rate still cools and whatever follows `model.progress` still ends.
    """
    task, checkpoint, bars, attempt = run.task, run.checkpoint, run.bars, len(run.fits) + 1
    group, state = current_group(), checkpoint.state(attempt)
    optimiser = Optimiser(network, schedule, groups)
    gradients = Gradients(network, objective, group, schedule.passes)
    step = state.history[-1].step if state.history else 0
    position: float = step
    if step:
        position = float(state.tensors.get("schedule", {}).get("position", step))
        network.load_state_dict(state.tensors["weights"])
        optimiser.load(state.tensors.get("optimiser", {}))
        objective.load(state.tensors.get("objective", {}))
        torch.set_rng_state(state.tensors["random"]["cpu"])
    batches = objective.batches(network, schedule.batch_size, run.random, step)
    checks = {math.ceil(schedule.steps * (i + 1) / schedule.checks) for i in range(schedule.checks)}
    bar = bars.add_task("Training", total=schedule.steps, completed=int(position))
    losses, clock, announced = [], run.clock, False
    clock.begin_attempt()
    while position < schedule.steps and (schedule.patient or not _has_stalled(state)):
        step, earlier = step + 1, position
        position = min(position + clock.stride(schedule.steps - position), schedule.steps)
        network.train()
        network.model.progress = schedule.begins + (1 - schedule.begins) * position / schedule.steps
        network.zero_grad()
        losses.append(gradients.accumulate(next(batches)))
        norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        _require_finite(losses[-1] + float(norm), step, checkpoint)
        optimiser.step(position)
        objective.after_step()
        clock.count_step()
        bars.update(bar, completed=position)
        if not announced and clock.has_settled:
            announced, left = True, duration(clock.seconds_for(schedule.steps - position))
            logger.info(f"  This attempt should take about {left}")
        if not any(earlier < mark <= position for mark in checks):
            continue

        check_began = monotonic()
        loss, accuracy, penalty = group.agree(check, network, task)
        _require_finite(loss, step, checkpoint)
        latest = ValidationCheck(
            attempt=attempt,
            step=step,
            training_loss=float(np.mean(losses)),
            validation_loss=loss,
            validation_accuracy=accuracy,
        )
        losses.clear()
        # With the penalty counted, the simpler of two equally right networks is the better.
        _record(state, latest, -step if schedule.keeps_last else loss + penalty, network, optimiser)
        state.tensors["schedule"] = {"position": torch.tensor(position, dtype=torch.float64)}
        state.tensors["objective"] = objective.tensors()
        checkpoint.save()
        objective.after_check()
        clock.count_check(check_began)
        minutes, seconds = divmod(round(clock.seconds_for(schedule.steps - position)), 60)
        logger.info(
            f"  step {step:>{len(str(schedule.steps))}}/{schedule.steps}  "
            f"loss {latest.training_loss:.3f}  validation loss {loss:.3f}, accuracy {accuracy:.1%}"
            f"  {minutes}:{seconds:02} left"
        )
    if position < schedule.steps:
        logger.info("  Stopping early: validation no longer improves")
    elif step < schedule.steps:
        logger.warning(f"the time allowed {step:,} of this attempt's {schedule.steps:,} steps")
    bars.remove_task(bar)
    network.model.progress = 1.0
    network.load_state_dict(state.tensors["best"])
    run.fits.append(Fit(state.history[int(np.argmin(state.objectives))], state.history))
    return run.fits[-1]


def _record(
    state: AttemptState,
    latest: ValidationCheck,
    objective: float,
    network: Network,
    optimiser: Optimiser,
) -> None:
    weights: dict[str, Tensor] = {k: v.clone() for k, v in network.state_dict().items()}
    if objective < min(state.objectives, default=math.inf):
        state.tensors["best"] = weights
    state.history.append(latest)
    state.objectives.append(objective)
    state.tensors |= {
        "weights": weights,
        "optimiser": optimiser.tensors(),
        "random": {"cpu": torch.get_rng_state()},
    }


def _has_stalled(state: AttemptState) -> bool:
    objectives = state.objectives
    return bool(objectives) and len(objectives) - 1 - int(np.argmin(objectives)) >= _PATIENCE


def _require_finite(value: float, step: int, checkpoint: Checkpoint) -> None:
    if not math.isfinite(value):
        checkpoint.discard()
        raise GroundlingError(
            f"training stopped at step {step} because the loss is not finite, and no model was "
            "kept; lower `learning_rate`"
        )
