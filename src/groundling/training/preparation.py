"""From examples to a task, and to the description of a model that suits it."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from rich.progress import Progress

from groundling.data.kinds import KINDS, input_kind, kind_of
from groundling.data.schema import Example
from groundling.data.splits import for_training
from groundling.encoders.regions.specs import (
    build_encoder,
)
from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.inference.pragmatics import commonest_utterances
from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.registry import model_class
from groundling.runtime.batching import Corpus
from groundling.runtime.cost import Cost
from groundling.runtime.inputs import prepare, read_inputs
from groundling.training.encoder_choice import choose_encoding
from groundling.training.supervision import Supervision
from groundling.training.task import Task
from groundling.worlds.negatives import make_negatives

logger = logging.getLogger(__name__)


def prepare_task(
    examples: Sequence[Example],
    model: str,
    seed: int,
    config: Config,
    device: torch.device,
    bars: Progress,
) -> tuple[Task, ModelCard]:
    rows = _with_negatives(for_training(examples, seed), seed)
    trains = np.array([row.split == "train" for row in rows])
    training = [row for row in rows if row.split == "train"]
    kind = input_kind(training[0].scene)
    encoding = choose_encoding(
        training, config.encoder, config.grid * model_class(model).reads_cells
    )
    variables = config.variables or max(config.slots or 2, 2)
    encoder = build_encoder(encoding)
    encoder.use_device(device)
    binds = issubclass(model_class(model), EventSemantics)
    cost = Cost(variables if binds else 1, encoder.cell_count)
    read_scene = partial(prepare, encoder=encoder, kind=kind)
    inputs = read_inputs(rows, read_scene, model_class(model), cost, bars)
    vocabulary = Vocabulary.fit(s for s, used in zip(inputs.sentences, trains, strict=True) if used)
    corpus = Corpus(inputs, vocabulary)
    if not corpus.region_counts[corpus.scene_of_row[trains]].any():
        raise GroundlingError("every training scene is empty, so there is nothing to learn from")
    logger.info(
        f"{len(training):,} rows to train on and {len(rows) - len(training):,} to validate, "
        f"about {len(inputs.region_counts):,} scenes, with {len(vocabulary.words):,} words"
    )
    kinds = {kind_of(row) for row in training}
    if "set" not in kinds and len({row.label for row in training} - {None}) == 1:
        logger.warning(
            "every training label is the same, and forced choices do not teach truth, so verdicts "
            "will mean nothing; give both true and false sentences"
        )
    card = ModelCard(
        model=model,
        seed=seed,
        config=config,
        variables=variables,
        slots=config.slots or min(variables, 3 if issubclass(model_class(model), Nes) else 2),
        input_kind=kind,
        supervision=tuple(kind for kind in KINDS if kind in kinds),
        encoder=encoding,
        utterances=commonest_utterances(training),
        words=vocabulary.words,
        pieces=vocabulary.pieces,
    )
    supervision = Supervision.of(rows, corpus.region_counts.max())
    return Task(corpus, supervision, np.flatnonzero(trains), np.flatnonzero(~trains)), card


def _with_negatives(rows: list[Example], seed: int) -> list[Example]:
    answers = {row.label for row in rows if row.split == "train"}
    if answers == {False}:
        raise GroundlingError("every training sentence is false; add some true ones")
    if answers != {True}:
        return rows
    with_false = {row.split for row in rows if row.label is False}
    negatives = make_negatives([row for row in rows if row.split not in with_false], tokenize, seed)
    if not any(row.split == "train" for row in negatives):
        raise GroundlingError(
            "every training sentence is true, and they are too alike to make false ones from; "
            "add false sentences, or more scenes with other sentences"
        )
    logger.warning(
        f"every training sentence is true, so {len(negatives):,} negatives were made by moving "
        "sentences to other scenes and swapping words. Some of them may in fact be true"
    )
    return rows + negatives
