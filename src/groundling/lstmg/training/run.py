"""`train` and `evaluate` for LSTM-g, from paths."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from groundling.data.metadata import read_metadata
from groundling.data.reading import read_examples
from groundling.data.schema import SPLITS, Example
from groundling.errors import GroundlingError
from groundling.lstmg.config import configure
from groundling.lstmg.listener import Listener
from groundling.lstmg.storage import load_lstmg, write_lstmg
from groundling.lstmg.trainers import TrialSource
from groundling.lstmg.training.evaluation import evaluate_listener
from groundling.lstmg.training.loop import fit
from groundling.training.checkpoint_file import training_output
from groundling.training.clock import Clock
from groundling.worlds.microworld.reading import read_trials, read_world
from groundling.worlds.microworld.sampling import Trials, sample
from groundling.worlds.microworld.world import World

logger = logging.getLogger(__name__)


def train_lstmg(
    data: Path,
    out: Path,
    *,
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    force: bool = False,
    resume: bool = False,
    minutes: float | None = None,
) -> None:
    """Train on DATA and save the model. Until then, a checkpoint is kept beside `out`."""
    settings, clock = configure(config), Clock(minutes)
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint.safetensors")
    with training_output(out, checkpoint, resume=resume, force=force) as folder:
        examples, declared = read_examples(data), read_world(data)
        world = declared or _smallest_world(examples)
        trials = {name: read_trials(rows, world) for name, rows in _split(examples, data).items()}
        train, validation = trials["train"], trials["validation"]
        fresh = settings.fresh_trials and _is_untouched(data, world, trials)
        source = fresh_source(world, seed) if fresh else _shuffled_source(train, seed)
        digest = hashlib.sha256(b"".join(field.tobytes() for field in (*train, *validation)))

        listener = Listener.untrained(world, settings, seed)
        logger.info(
            f"Training {listener.network.weight_count:,} weights by {settings.trainer} on "
            + ("fresh trials from the dataset's world" if fresh else f"{len(train.order):,} rows")
        )
        identity = {"seed": seed, "data": [digest.hexdigest(), fresh]}
        history = fit(listener, source, validation, checkpoint, identity, clock)
        write_lstmg(listener, folder, {"seed": seed, "fresh_trials": fresh, "history": history})
    if history[-1]["accuracy"] < 0.5:
        logger.warning(
            f"the network gets only {history[-1]['accuracy']:.1%} of the validation trials right; "
            "it needs more `trials`, more rows or another `learning_rate`"
        )


def evaluate_lstmg(model_folder: Path, data: Path, split: str | None = None) -> dict[str, Any]:
    return evaluate_listener(load_lstmg(model_folder), data, split)


def fresh_source(world: World, seed: int) -> TrialSource:
    return lambda first, count: sample(world, "train", count, seed=seed, first=first)


def _shuffled_source(trials: Trials, seed: int) -> TrialSource:
    def draw(first: int, count: int) -> Trials:
        random = np.random.default_rng([seed, first])
        return trials.take(random.integers(len(trials.order), size=count))

    return draw


def _smallest_world(examples: Sequence[Example]) -> World:
    largest = max(example.scene.region_count or 0 for example in examples)
    return World(max_objects=min(max(largest, 4), 6))


def _split(examples: Sequence[Example], data: Path) -> dict[str, list[Example]]:
    rows = {name: [one for one in examples if (one.split or "train") == name] for name in SPLITS}
    if not rows["validation"]:
        keys = [one.scene if one.group is None else str(one.group) for one in rows["train"]]
        held = set(list(dict.fromkeys(keys))[::10])
        pairs = list(zip(rows["train"], keys, strict=True))
        rows["train"] = [one for one, key in pairs if key not in held]
        rows["validation"] = [one for one, key in pairs if key in held]
    if not rows["train"]:
        raise GroundlingError(f"{data} has too few training rows; give it at least two scenes")
    return rows


def _is_untouched(data: Path, world: World, trials: Mapping[str, Trials]) -> bool:
    """Whether the rows are as generated. If not, fresh trials might include their test set."""
    counts = {name: len(trials[name].order) for name in SPLITS}
    return read_metadata(data).get("counts") == counts and all(
        all(map(np.array_equal, trials[name], sample(world, name, counts[name], seed=world.seed)))
        for name in SPLITS
    )
