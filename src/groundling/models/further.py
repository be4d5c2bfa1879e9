"""Goes on from a trained model. New words are learned first, with all else held still."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.config import Config, configure
from groundling.models.familiarity.learning import with_new_words
from groundling.models.preparation import further_task
from groundling.models.registry import recipe_of
from groundling.models.train import fixed_threads
from groundling.progress import progress_bars, tracked
from groundling.runtime.batching import Indices
from groundling.runtime.devices import seeded
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.checkpoints import Checkpoint
from groundling.training.clock import Clock
from groundling.training.loop import Run, fit
from groundling.training.objective import Loss, Objective
from groundling.training.optimiser import Schedule
from groundling.training.task import Task
from groundling.training.validation import validate

logger = logging.getLogger(__name__)

_OWN_SETTINGS = ("steps", "batch_size", "learning_rate", "threads")
_STEPS = 300
_RATE_OF_WORDS, _SHARE_OF_THE_RATE = 0.02, 0.25
_ENOUGH_RIGHT = 0.9
_MOST_TRIALS, _ROWS_A_TRIAL = 3000, 32
_TABLE = "embedding.table.weight"


def train_further(
    card: ModelCard,
    earlier: Network,
    examples: Sequence[Example],
    seed: int,
    config: Config,
    checkpoint_path: Path | None,
    clock: Clock,
) -> tuple[ModelCard, Network]:
    """`earlier` is left as it was."""
    changed = (key for key, usual in configure(None) if getattr(config, key) != usual)
    if fixed := [key for key in changed if key not in _OWN_SETTINGS]:
        raise GroundlingError(
            f"`{fixed[0]}` is settled by the model that training starts from; "
            f"only {', '.join(_OWN_SETTINGS)} can be set"
        )
    if (group := current_group()).size > 1:
        raise GroundlingError("training goes on from a model in one process only")
    with seeded(seed, earlier.device), fixed_threads(config.threads):
        if card.glossary is not None:
            from groundling.models.english.training.new_words import teach_words

            return teach_words(card, earlier, examples, seed)
        with progress_bars() as bars, torch.enable_grad():
            task, later = further_task(examples, card, earlier.encoder, seed, bars)
            identity = f"{later.model_dump_json()} {config.model_dump_json()} {task.checksum()}"
            checkpoint = Checkpoint(checkpoint_path, identity, group)
            random = np.random.default_rng(seed)
            run = Run(task, None, earlier.device, random, checkpoint, bars, clock=clock)
            return _trained(run, later, _widened(earlier, card, later), len(card.words), config)


def _trained(
    run: Run, card: ModelCard, network: Network, known: int, config: Config
) -> tuple[ModelCard, Network]:
    task, new = run.task, range(known + 1, len(card.words) + 1)
    rate = config.learning_rate or _RATE_OF_WORDS
    schedule = Schedule(config.steps or _STEPS, config.batch_size, 1, rate, 0.0, patient=True)
    if new:
        alike = _start_as_known_words(card, network, task, new)
        _fit_rows(run, network, replace(schedule, keeps_last=True), new)
        if card.familiarity is not None:
            card = card.updated(familiarity=with_new_words(card.familiarity, alike))
        right = _figures(card, network, task, task.training_rows)[1]
        logger.info(f"With {len(new):,} new word(s), {right:.1%} of the training rows are right")
        if right >= _ENOUGH_RIGHT:
            return card, network
    logger.warning(
        "new words alone do not explain these rows, so every weight is trained; "
        "what the model knew may change, so evaluate it on its earlier data"
    )
    usual = _SHARE_OF_THE_RATE * recipe_of(card.model).model.learning_rate
    schedule = replace(schedule, learning_rate=config.learning_rate or usual)
    fit(run, network, schedule, _Settled(task, None), [])
    calibration, validation = validate(network, task)
    return card.updated(calibration=calibration, validation=validation), network


class _Settled(Objective):
    """The model stays as at the end of its training: no annealing, and no new statistics."""

    def __call__(self, network: Network, rows: Indices) -> Loss:
        network.model.progress = 1.0
        network.encoder.eval()
        return super().__call__(network, rows)


def _widened(earlier: Network, card: ModelCard, later: ModelCard) -> Network:
    """With a row of zeros for each new word, between the earlier words and the pieces."""
    weights, network = earlier.state_dict(), build_network(later)
    words, pieces = weights[_TABLE].split([1 + len(card.words), len(card.pieces)])
    added = words.new_zeros(len(later.words) - len(card.words), words.shape[1])
    network.load_state_dict(weights | {_TABLE: torch.cat([words, added, pieces])})
    return network.move(earlier.device)


@torch.no_grad()
def _start_as_known_words(
    card: ModelCard, network: Network, task: Task, new: range
) -> dict[str, str]:
    """Each new word takes the vector of the known word that suits its rows best."""
    table = network.embedding.table.weight
    lengths = table[1 : new.start].norm(dim=1)
    known = (1 + lengths.argsort(descending=True)[: max(_MOST_TRIALS // len(new), 1)]).tolist()
    alike = {}
    for word in tracked(new, "Trying known words", len(new)):
        rows = task.training_rows_with(word)[:_ROWS_A_TRIAL]
        losses = {}
        for other in known:
            table[word] = table[other]
            losses[other] = _figures(card, network, task, rows)[0]
        table[word] = table[best := min(losses, key=losses.__getitem__)]
        alike[card.words[word - 1]] = card.words[best - 1]
    return alike


def _fit_rows(run: Run, network: Network, schedule: Schedule, rows: range) -> None:
    """Train only these rows of the embedding table."""
    table = network.embedding.table.weight
    free = torch.zeros_like(table[:, :1])
    free[rows.start : rows.stop] = 1
    held = [one for one in network.parameters() if one.requires_grad and one is not table]
    for one in held:
        one.requires_grad_(False)
    with table.register_hook(free.mul):
        fit(run, network, schedule, _Settled(run.task, None), [])
    for one in held:
        one.requires_grad_(True)


def _figures(card: ModelCard, network: Network, task: Task, rows: Indices) -> tuple[float, float]:
    """The mean loss and the accuracy."""
    metrics = task.score(network, rows).metrics(card.calibration)
    return float(metrics.loss.mean()), float(metrics.correct.double().mean())
