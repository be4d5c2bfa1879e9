"""A whole training run: a first attempt, further ones while they may help, then calibration."""

import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress

from groundling.data.schema import Example
from groundling.encoders.regions.specs import CropEncoding
from groundling.encoders.text.vectors import Vectors
from groundling.errors import GroundlingError
from groundling.models.building import build_network
from groundling.models.card import Checkpoint, ModelCard, Validation
from groundling.models.config import Config
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.registry import model_class
from groundling.progress import progress_bars
from groundling.runtime.network import Network
from groundling.runtime.processes import current_team
from groundling.training.calibration import calibrate
from groundling.training.checkpoints import Journal
from groundling.training.loop import Fit, fit
from groundling.training.oddities import Oddities
from groundling.training.open_text import OpenText
from groundling.training.optimiser import Schedule
from groundling.training.preparation import prepare_task
from groundling.training.restarts import harms, restarted, stuck_words
from groundling.training.supervision import CHOICE, LABEL, SET
from groundling.training.task import Scored, Task
from groundling.training.word_vectors import with_word_vectors

logger = logging.getLogger(__name__)

_STEPS_FOR_A_NEW_CNN = 3000
_SOLVED = 0.995
_STUCK = 0.97
_WORTH_A_VARIABLE = 0.9
"""A third variable is kept only if it brings the validation loss down to this share."""
_AFFORDABLE_TRIPLES = 1500
_AFFORDABLE_REGIONS = 24
_OVERFITTING = 0.4
"""A training loss below this share of the validation loss."""
_DECAY_AGAINST_OVERFITTING = 4.0


@dataclass(frozen=True)
class _Attempt:
    card: ModelCard
    network: Network
    weight_decay: float
    fit: Fit

    @property
    def solved(self) -> bool:
        return self.fit.best.validation_accuracy >= _SOLVED

    def beats(self, other: "_Attempt") -> bool:
        share = _WORTH_A_VARIABLE if self.card.variables > other.card.variables else 1
        return self.fit.best.validation_loss < share * other.fit.best.validation_loss


@dataclass(frozen=True)
class _Run:
    task: Task
    open_text: OpenText | None
    device: torch.device
    random: np.random.Generator
    journal: Journal
    bars: Progress
    attempts: list[_Attempt] = field(default_factory=list)

    def attempt(
        self, card: ModelCard, network: Network, decay: float, oddities: Oddities | None = None
    ) -> _Attempt:
        schedule = _schedule(card, len(self.attempts) + 1, decay, self.open_text)
        schedule = replace(schedule, oddities=oddities)
        if isinstance(network.model, Nes):
            logger.info(f"Attempt {schedule.attempt}, with {card.variables} variables")
        network.move(self.device)
        result = fit(network, self.task, schedule, self.random, self.journal, self.bars)
        self.attempts.append(_Attempt(card, network, decay, result))
        return self.attempts[-1]


def train(
    examples: Sequence[Example],
    model: str,
    seed: int,
    config: Config,
    device: torch.device,
    checkpoint: Path | None,
) -> tuple[ModelCard, Network]:
    """A run is a function of its checks, so one resumed from `checkpoint` retraces its choices."""
    team = current_team()
    if (config.passes or team.size) % team.size:
        raise GroundlingError(f"`passes` must be a multiple of the {team.size} processes")
    config = config.model_copy(update={"passes": config.passes or team.size})
    with progress_bars() as bars, torch.random.fork_rng(devices=[]), torch.enable_grad():
        task, card = prepare_task(examples, model, seed, config, device, bars)
        card, vectors = with_word_vectors(card, task)
        identity = f"{card.model_dump_json()} {task.checksum()}" if checkpoint else ""
        journal = Journal(checkpoint, identity, team)
        torch.manual_seed(seed)
        open_text = None if "open-text" in config.ablate else OpenText.of(task)
        run = _Run(task, open_text, device, np.random.default_rng(seed), journal, bars)
        with _threads(config.threads):
            kind = model_class(model)
            decay = kind.weight_decay if config.weight_decay is None else config.weight_decay
            kept = run.attempt(card, _first_network(card, task, vectors), decay)
            if issubclass(kind, Nes):
                kept = _retried(run, kept)
                # A part's word is a relation that stands where plain words do.
                if kept.solved and not open_text and not kind.reads_cells:
                    kept = _corrected(run, kept)
            history = [check for one in run.attempts for check in one.fit.history]
            return _finish(kept, task, history), kept.network


def _retried(run: _Run, kept: _Attempt) -> _Attempt:
    """Attempts with a new router, until one solves validation."""
    task, attempts, open_text = run.task, run.attempts, run.open_text
    for _ in range(kept.card.config.attempts - 1):
        # People's text is never wholly solved, so there one vain attempt is enough.
        if kept.solved or (open_text and kept is not attempts[-1]):
            break
        card, decay, redrawn = kept.card, kept.weight_decay, []
        stuck = len(attempts) > 1 and kept.fit.best.validation_accuracy < _STUCK
        if not open_text and _needs_more_decay(attempts):
            decay = _DECAY_AGAINST_OVERFITTING
        elif not open_text and stuck:
            redrawn = stuck_words(kept.network, task)
            if attempts[-1].card.variables == attempts[0].card.variables:
                card = _grown(kept, task)
        else:
            card = _grown(kept, task)
        latest = run.attempt(card, restarted(card, kept.network, redrawn), decay)
        kept = latest if latest.beats(kept) else kept
    return kept


def _corrected(run: _Run, kept: _Attempt) -> _Attempt:
    """Relearns the words that are read unlike their peers, unless validation shows them right."""
    for _ in range(kept.card.config.attempts - 1):
        oddities = Oddities(*_agreed(lambda one: astuple(Oddities.of(one, run.task)), kept.network))
        if not oddities.odd:
            break
        words = [kept.card.words[row - 1] for row in oddities.odd]
        logger.info(f"Read unlike other words in the same place: {', '.join(words)}")
        network = restarted(kept.card, kept.network, oddities.odd, keep_router=True)
        latest = run.attempt(kept.card, network, kept.weight_decay, oddities)
        if not latest.solved or _agreed(harms, network, kept.network, oddities.odd, run.task):
            break
        kept = latest
    return kept


def _agreed(decide: Callable[..., Any], *arguments: object) -> Any:
    """One process decides for all, since unlike machines round differently."""
    return json.loads(current_team().from_leader(lambda: json.dumps(decide(*arguments)).encode()))


def _first_network(card: ModelCard, task: Task, vectors: Vectors) -> Network:
    network = build_network(card)
    network.encoder.adapt(task.corpus.sample_regions(task.training_rows))
    rows = {row: vectors[word] for row, word in enumerate(card.words, start=1) if word in vectors}
    network.embedding.start_from(rows)
    return network


def _needs_more_decay(attempts: Sequence[_Attempt]) -> bool:
    first = attempts[0]
    overfits = first.fit.history[-1].training_loss < _OVERFITTING * first.fit.best.validation_loss
    return overfits and len(attempts) == 1 and first.card.config.weight_decay is None


def _grown(kept: _Attempt, task: Task) -> ModelCard:
    """The card with a third variable, if the user left that open and the scenes allow it."""
    counts = task.corpus.region_counts[task.corpus.scene_of_row].astype(float)
    card, counts = kept.card, counts * (1 + kept.network.encoder.cell_count)
    crowded = counts.max() > _AFFORDABLE_REGIONS or (counts**3).mean() > _AFFORDABLE_TRIPLES
    if card.config.variables is not None or counts.max() < 3 or crowded:
        return card
    return card.model_copy(update={"variables": 3, "slots": card.config.slots or 3})


def _schedule(
    card: ModelCard, number: int, weight_decay: float, open_text: OpenText | None
) -> Schedule:
    config, kind = card.config, model_class(card.model)
    new_cnn = isinstance(card.encoder, CropEncoding) and number == 1
    usual = open_text.steps(config.batch_size) if open_text else kind.steps
    steps = config.steps or max(usual, _STEPS_FOR_A_NEW_CNN * new_cnn)
    delay = math.ceil(steps * (0.1 if number == 1 else 0.03))
    return Schedule(
        attempt=number,
        steps=steps,
        batch_size=config.batch_size,
        passes=config.passes or 1,
        learning_rate=config.learning_rate or kind.learning_rate,
        weight_decay=weight_decay,
        delay=0 if "delay" in config.ablate else delay,
        contrast=issubclass(kind, Nes) and "contrast" not in config.ablate,
        open_text=open_text,
    )


def _finish(kept: _Attempt, task: Task, history: list[Checkpoint]) -> ModelCard:
    scored = task.score(kept.network, task.validation_rows)
    calibration = calibrate(scored)
    marks = scored.marks(calibration)
    validation = Validation(
        n=len(marks.loss),
        accuracy=float(marks.correct.double().mean()),
        loss=float(marks.loss.mean()),
        chance=_chance(scored),
    )
    logger.info(
        f"Kept attempt {kept.fit.best.attempt} at step {kept.fit.best.step}: "
        f"{validation.accuracy:.1%} of {validation.n:,} validation rows right"
    )
    _warn_if_near_chance(validation)
    update = {"calibration": calibration, "validation": validation, "history": tuple(history)}
    return kept.card.model_copy(update=update)


def _warn_if_near_chance(validation: Validation) -> None:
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


def _chance(scored: Scored) -> float:
    truth = scored.supervision
    labels = truth.label[truth.kind == LABEL]
    guesses = 1 / scored.candidate_mask[truth.kind == CHOICE].sum(1)
    empty = ~truth.referents[truth.kind == SET].any(1)
    right = max(int(labels.sum()), int((~labels).sum())) + float(guesses.sum()) + int(empty.sum())
    return right / len(truth.kind)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """A fixed number of threads makes a seed give the same model whatever the number of cores."""
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(earlier)
