"""A listener's training run, with checkpoints."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from safetensors.numpy import save

from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.lstmg.listener import Listener
from groundling.lstmg.storage import FORMAT_VERSION, damaged, restore
from groundling.lstmg.trainers import TrialSource, make_trainer, train_span
from groundling.lstmg.training.scores import score
from groundling.training.checkpoint_file import read_run, run_metadata
from groundling.worlds.microworld.sampling import Trials

logger = logging.getLogger(__name__)


class Progress(TypedDict):
    """Shares of validation trials, or of their noun phrases for `referents`, that are right."""

    trials: int
    cpu_seconds: float
    accuracy: float
    predicates: float
    referents: float


def fit(
    listener: Listener,
    source: TrialSource,
    validation: Trials,
    checkpoint: Path,
    identity: Mapping[str, Any],
) -> list[Progress]:
    """Train in place, going on from `checkpoint` if it exists, and return the learning curve.

    `identity` holds whatever else decides the run, such as the seed, so that a checkpoint of
    another run is refused.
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
    for first in range(done, config.trials, config.checkpoint_trials):
        last = min(first + config.checkpoint_trials, config.trials)
        train_span(listener, trainer, source, first, last)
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
