"""A whole training run: the task, the attempts that the model's recipe makes, calibration."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.models.familiarity.learning import learn_familiarity
from groundling.models.preparation import prepare_task
from groundling.models.recipe import Attempt, Recipe
from groundling.models.registry import recipe_of
from groundling.progress import progress_bars
from groundling.runtime.devices import seeded
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.checkpoints import Checkpoint
from groundling.training.clock import Clock
from groundling.training.loop import Run
from groundling.training.open_text import OpenText
from groundling.training.task import Task
from groundling.training.validation import validate, warn_if_near_chance
from groundling.training.word_vectors import pretrained_vectors

logger = logging.getLogger(__name__)

_Vectors = Mapping[int, NDArray[np.float32]]
_SORT_OF_TASK = ("supervision", "holders", "plain_holders", "only_holders")
_KEPT = ("semantics", "calibration", "validation", "history", "familiarity")


def train(
    examples: Sequence[Example],
    model: str,
    seed: int,
    config: Config,
    device: torch.device,
    checkpoint_path: Path | None,
    clock: Clock | None = None,
) -> tuple[ModelCard, Network]:
    """A resumed run replays the checks in its checkpoint, and so makes the same choices."""
    group, recipe = current_group(), recipe_of(model)
    if (config.passes or group.size) % group.size:
        raise GroundlingError(f"`passes` must be a multiple of the {group.size} processes")
    if config.semantics == "logic" and model != "nes":
        raise GroundlingError(
            f"only the model nes has the logic, and {model} does not; leave `semantics` out"
        )
    config = config.updated(passes=config.passes or group.size)
    with progress_bars() as bars, torch.random.fork_rng(devices=[]), torch.enable_grad():
        prepare = partial(prepare_task, examples, model, seed, config, device, bars)
        task, card = prepare()
        card, vectors = _with_vectors(card, task)
        identity = f"{card.model_dump_json()} {task.checksum()}" if checkpoint_path else ""
        checkpoint = Checkpoint(checkpoint_path, identity, group)
        open_text = None if "open-text" in config.ablate else OpenText.of(task)
        random = np.random.default_rng(seed)
        run = Run(task, open_text, device, random, checkpoint, bars, clock=clock or Clock())
        with seeded(seed, device), fixed_threads(config.threads):
            kept = _from_scratch(recipe, run, card, vectors)
            card, again = _final_card(run, kept), recipe.for_every_row(run, kept.card)
            if again is None or any(row.split == "validation" for row in examples):
                return card, kept.network
            logger.info("Learning again with the held-out rows too, so these checks flatter it")
            task, whole = prepare(holds_out=False)
            return _relearned(again, run, card, task, whole) or (card, kept.network)


def _with_vectors(card: ModelCard, task: Task) -> tuple[ModelCard, _Vectors]:
    vectors, borrowed = pretrained_vectors(card.config.word_vectors, card.words, task)
    if vectors:
        width = len(next(iter(vectors.values())))
        card = card.updated(config=card.config.updated(word_size=width), borrowed=borrowed)
    return card, vectors


def _from_scratch(recipe: Recipe, run: Run, card: ModelCard, vectors: _Vectors) -> Attempt:
    network = build_network(card)
    network.embedding.start_from(vectors)
    recipe.prepare(network, run.task)
    return recipe.train(run, card, network)


def _relearned(
    recipe: Recipe, run: Run, first: ModelCard, task: Task, whole: ModelCard
) -> tuple[ModelCard, Network] | None:
    """What only unseen rows can measure stays the `first` model's. None if the task has changed."""
    if any(getattr(first, name) != getattr(whole, name) for name in _SORT_OF_TASK):
        return None
    card, vectors = _with_vectors(whole.updated(**{k: getattr(first, k) for k in _KEPT}), task)
    run = replace(run, task=task, open_text=OpenText(task.message_count))
    return card, _from_scratch(recipe, run, card, vectors).network


def _final_card(run: Run, kept: Attempt) -> ModelCard:
    calibration, validation = validate(kept.network, run.task)
    logger.info(
        f"Kept attempt {kept.fit.best.attempt} at step {kept.fit.best.step}: "
        f"{validation.accuracy:.1%} of {validation.n:,} validation rows right"
    )
    warn_if_near_chance(validation)
    history = [check for fit in run.fits for check in fit.history]
    card = kept.card.updated(calibration=calibration, validation=validation, history=history)
    return card.updated(familiarity=learn_familiarity(card, kept.network, run.task))


@contextmanager
def fixed_threads(count: int) -> Iterator[None]:
    """A fixed number of threads makes a seed give the same model whatever the number of cores."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(earlier)
