"""A whole training run: a first attempt, further ones while they may help, then calibration."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from groundling.data.schema import Example
from groundling.models.building import build_network
from groundling.models.card import Checkpoint, CropEncoding, ModelCard, Validation
from groundling.models.config import Config, ModelName
from groundling.models.network import Network
from groundling.progress import progress_bars
from groundling.text.vectors import read_word_vectors
from groundling.training.calibration import calibrate
from groundling.training.loop import Schedule, fit
from groundling.training.preparation import prepare_task
from groundling.training.supervision import CHOICE, LABEL, SET
from groundling.training.task import Scored, Task

logger = logging.getLogger(__name__)

_STEPS = 1000
_STEPS_FOR_A_NEW_CNN = 3000
_SOLVED = 0.995
_CLEARLY_BETTER = 0.9
"""A later attempt must bring the validation loss down to this share to replace an earlier one."""
_AFFORDABLE_TRIPLES = 1500
_AFFORDABLE_REGIONS = 24


@dataclass(frozen=True)
class _Attempt:
    card: ModelCard
    network: Network
    best: Checkpoint


def train(
    examples: Sequence[Example], model: ModelName, seed: int, config: Config
) -> tuple[ModelCard, Network]:
    with progress_bars() as bars, torch.random.fork_rng(devices=[]):
        task, card = prepare_task(examples, model, seed, config, bars)
        torch.manual_seed(seed)
        random = np.random.default_rng(seed)
        history: list[Checkpoint] = []
        kept = None
        with _threads(config.threads):
            for number in range(1, 1 + (config.attempts if model == "nes" else 1)):
                if kept is None:
                    card, network = _first_network(card, task)
                else:
                    card, network = _next_network(kept, task, grow=number == 2)
                logger.info(f"Attempt {number}, with {card.variables} variables")
                result = fit(network, task, _schedule(card, number), random, bars)
                history += result.history
                loss = result.best.validation_loss
                if kept is None or loss < _CLEARLY_BETTER * kept.best.validation_loss:
                    kept = _Attempt(card, network, result.best)
                if kept.best.validation_accuracy >= _SOLVED:
                    break
            assert kept is not None
            return _finish(kept, task, history), kept.network


def _first_network(card: ModelCard, task: Task) -> tuple[ModelCard, Network]:
    vectors = {}
    if card.config.word_vectors is not None:
        vectors = read_word_vectors(Path(card.config.word_vectors), card.words)
        logger.info(f"{len(vectors):,} of {len(card.words):,} words start from a given vector")
        size = len(next(iter(vectors.values())))
        card = card.model_copy(update={"config": card.config.model_copy(update={"word_size": size})})
    network = build_network(card)
    network.encoder.adapt(task.corpus.regions_of(task.training_rows))
    rows = {row: vectors[word] for row, word in enumerate(card.words, start=1) if word in vectors}
    network.embedding.start_from(rows)
    return card, network


def _next_network(kept: _Attempt, task: Task, *, grow: bool) -> tuple[ModelCard, Network]:
    """A new router over the meanings learned so far, which it finds far easier than none.

    It may get a third variable, which from scratch tends to be left unused.
    """
    card, config = kept.card, kept.card.config
    counts = task.corpus.region_counts[task.corpus.scene_of_row].astype(float)
    affordable = 3 <= counts.max() <= _AFFORDABLE_REGIONS and (counts**3).mean() <= _AFFORDABLE_TRIPLES
    if grow and affordable and config.variables is None:
        card = card.model_copy(update={"variables": 3, "slots": config.slots or 3})
    network = build_network(card)
    weights = kept.network.state_dict()
    meanings = {name: weights[name] for name in weights if not name.startswith("model.router.")}
    network.load_state_dict(meanings, strict=False)
    return card, network


def _schedule(card: ModelCard, number: int) -> Schedule:
    config, departs = card.config, card.model == "nes"
    new_cnn = isinstance(card.encoder, CropEncoding) and number == 1
    steps = config.steps or (_STEPS_FOR_A_NEW_CNN if new_cnn or not departs else _STEPS)
    delay = min(100 if number == 1 else 30, math.ceil(steps / 8))
    default_decay = 0.5 if departs else 0.01
    return Schedule(
        attempt=number,
        steps=steps,
        batch_size=config.batch_size,
        learning_rate=config.learning_rate,
        weight_decay=default_decay if config.weight_decay is None else config.weight_decay,
        router_delay=0 if "router-delay" in config.ablate else delay,
        contrast=departs and "contrast" not in config.ablate,
    )


def _finish(kept: _Attempt, task: Task, history: list[Checkpoint]) -> ModelCard:
    scored = task.score(kept.network, task.validation_rows)
    calibration = calibrate(scored)
    output = scored.output
    marks = replace(
        scored,
        output=replace(
            output,
            sentence_logits=calibration.of_truth(output.sentence_logits),
            candidate_logits=calibration.of_truth(output.candidate_logits),
        ),
    ).marks()
    validation = Validation(
        n=len(marks.loss),
        accuracy=float(marks.correct.double().mean()),
        loss=float(marks.loss.mean()),
        chance=_chance(scored),
    )
    logger.info(
        f"Kept attempt {kept.best.attempt} at step {kept.best.step}: "
        f"{validation.accuracy:.1%} of {validation.n:,} validation rows right"
    )
    # Within two standard errors of chance, or five points, nothing can be said to be learned.
    if validation.accuracy < validation.chance + max(0.05, validation.n**-0.5):
        logger.warning(
            f"training ended near chance: {validation.accuracy:.1%} on validation, where guessing "
            f"scores {validation.chance:.1%}. Check the labels and boxes, or add more rows"
        )
    update = {"calibration": calibration, "validation": validation, "history": tuple(history)}
    return kept.card.model_copy(update=update)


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
