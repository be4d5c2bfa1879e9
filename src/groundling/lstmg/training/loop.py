"""A listener's training run, with checkpoints."""

import logging
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from rich import progress as rich
from safetensors.numpy import save

from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.lstmg.listener import Listener
from groundling.lstmg.storage import FORMAT_VERSION, damaged, restore
from groundling.lstmg.trainers import TrialSource, make_trainer, train_span
from groundling.lstmg.training.scores import score
from groundling.progress import duration, progress_bars
from groundling.training.checkpoint_file import read_run, run_metadata
from groundling.training.clock import Clock
from groundling.worlds.microworld.sampling import Trials

logger = logging.getLogger(__name__)


class Progress(TypedDict):
    """Shares of validation trials, or of their noun phrases for `referents`, that are right."""

    trials: int
    cpu_seconds: float
    accuracy: float
    predicates: float
    referents: float


class _Timed:
    """A source of trials that shows, as they are drawn, how far training has come."""

    def __init__(self, source: TrialSource, done: int, total: int) -> None:
        self._source, self._done, self._total = source, done, total
        self._since: tuple[int, float] | None = None
        self._made = time.monotonic()
        self._announced = False

    def draw(self, bars: rich.Progress, bar: rich.TaskID, first: int, count: int) -> Trials:
        bars.update(bar, completed=first)
        # The first trials include the kernel's compilation, so the timing starts after them.
        if self._since is None and first > self._done:
            self._since = first, time.monotonic()
        elif self._since and not self._announced and time.monotonic() - self._since[1] > 2:
            self._announced = True
            logger.info(f"Training should take about {self.left(first)}")
        return self._source(first, count)

    def left(self, done: int) -> str:
        first, began = self._since or (self._done, self._made)
        return duration((time.monotonic() - began) / max(done - first, 1) * (self._total - done))


def fit(
    listener: Listener,
    source: TrialSource,
    validation: Trials,
    checkpoint: Path,
    identity: Mapping[str, Any],
    clock: Clock | None = None,
) -> list[Progress]:
    """Train in place, going on from `checkpoint` if it exists, and return the learning curve.

    `identity` holds whatever else decides the run, such as the seed, so that a checkpoint of
    another run is refused. With a limited `clock`, it ends at the last checkpoint that fits.
    """
    started = time.process_time()
    config, trainer = listener.config, make_trainer(listener)
    arrays = listener.network.arrays() | trainer.state()
    identity = {
        "format_version": FORMAT_VERSION,
        "world": listener.world.model_dump(mode="json"),
        **config.model_dump(mode="json"),
        **identity,
    }
    history: list[Progress] = []
    if checkpoint.exists():
        history = _read_history(checkpoint, identity)
        restore(arrays, checkpoint)
        started -= history[-1]["cpu_seconds"]
        logger.info(f"Resuming after {history[-1]['trials']:,} trials")

    done = history[-1]["trials"] if history else 0
    timed = _Timed(source, done, config.trials)
    for first in range(done, config.trials, config.checkpoint_trials):
        if clock and first > done and not clock.allows_another_attempt(share=1):
            logger.warning(f"the time allowed {first:,} of the {config.trials:,} trials")
            break
        if clock:
            clock.begin_attempt()
        last = min(first + config.checkpoint_trials, config.trials)
        with progress_bars() as bars:
            bar = bars.add_task("Training", total=config.trials, completed=first)
            train_span(listener, trainer, partial(timed.draw, bars, bar), first, last)
        scores = score(listener, validation)
        progress = Progress(
            trials=last,
            cpu_seconds=round(time.process_time() - started, 1),
            accuracy=float(scores.correct.mean()),
            predicates=float(scores.predicates_right.mean()),
            referents=float(scores.phrase_right.mean()),
        )
        history.append(progress)
        with staged_file(checkpoint, force=True) as path:
            path.write_bytes(save(arrays, run_metadata([identity, history])))
        logger.info(
            f"{last:,} of {config.trials:,} trials: validation {progress['accuracy']:.1%} right "
            f"(predicates {progress['predicates']:.1%}, referents {progress['referents']:.1%})"
            + f", {timed.left(last)} left"
            * (last < config.trials)
        )
    return history


def _read_history(checkpoint: Path, identity: Mapping[str, Any]) -> list[Progress]:
    try:
        earlier, written = read_run(checkpoint.read_bytes())
        changed = [name for name in identity if earlier.get(name) != identity[name]]
        history: list[Progress] = written
        if not 0 < history[-1]["trials"] <= earlier["trials"] or history[-1]["cpu_seconds"] < 0:
            raise ValueError("its progress is out of range")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(checkpoint, str(error)) from error
    if changed:
        raise GroundlingError(
            f"{checkpoint} is from a run with another `{changed[0]}`; resume with the same data, "
            "seed and configuration, or delete it to start again"
        )
    return history
