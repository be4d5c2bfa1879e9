"""From examples to a task, and to the card of a model that suits it."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import compress

import numpy as np
import torch
from rich.progress import Progress

from groundling.data.kinds import KINDS, input_kind, kind_of
from groundling.data.schema import Example, Scene
from groundling.data.splits import for_training, unordered_scene_key
from groundling.encoders.boxes.wear import worn
from groundling.encoders.regions.base import Encoder
from groundling.encoders.regions.specs import CropEncoderSpec
from groundling.encoders.text.tokens import answer_token, tokenize
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.models.building import encoder_of, vocabulary_of
from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.models.registry import recipe_of
from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.inputs import PreparedScene, prepare, read_inputs
from groundling.training.encoder_choice import choose_encoder
from groundling.training.supervision import Supervision
from groundling.training.task import Task
from groundling.worlds.negatives import make_negatives

logger = logging.getLogger(__name__)

_UTTERANCES = 32


def prepare_task(
    examples: Sequence[Example],
    model: str,
    seed: int,
    config: Config,
    device: torch.device,
    bars: Progress,
    *,
    holds_out: bool = True,
) -> tuple[Task, ModelCard]:
    """Unless it `holds_out` the validation rows, they are training rows as well."""
    rows = _with_negatives(for_training(examples, seed), seed)
    validates = np.array([row.split != "train" for row in rows])
    trains = ~(validates & holds_out)
    training = list(compress(rows, trains))
    recipe, kinds = recipe_of(model), {kind_of(row) for row in training}
    if "answer" not in kinds and any(row.answer is not None for row in rows):
        raise GroundlingError(
            "some validation rows have an `answer`, but no training row has; add questions to "
            "the training split, or leave them out"
        )
    variables, slots = recipe.shape(config)
    card = ModelCard(
        model=model,
        seed=seed,
        config=config,
        variables=variables,
        slots=slots,
        input_kind=input_kind(training[0].scene),
        supervision=tuple(kind for kind in KINDS if kind in kinds),
        encoder=choose_encoder(training, config.encoder, config.grid * recipe.model.reads_cells),
        utterances=_commonest_utterances(training),
        words=(),
        pieces=(),
        answers=_answer_words(training),
        holders=any(_holders(row) for row in training),
        plain_holders=_holders_are_alike(training),
        only_holders=_targets_are_holders(training),
    )
    to_wear: set[Scene] = set()
    if isinstance(card.encoder, CropEncoderSpec):
        card = card.updated(encoder=CropEncoderSpec(tightens=True))
        to_wear = {row.scene for row in training}
    encoder = encoder_of(card)
    encoder.use_device(device)

    def read_scene(scene: Scene) -> PreparedScene:
        return prepare(worn(scene, seed) if scene in to_wear else scene, encoder, card.input_kind)

    cost = recipe.cost(card, encoder.cell_count)
    inputs = read_inputs(rows, read_scene, recipe.model, cost, bars)
    listeners = _listeners(training)
    sentences = compress(compress(inputs.sentences, trains), listeners)
    vocabulary = Vocabulary.fit([*sentences, [answer_token(word) for word in card.answers]])
    corpus = Corpus(inputs, vocabulary)
    if not corpus.region_counts[corpus.scene_of_row[trains]].any():
        raise GroundlingError("every training scene is empty, so there is nothing to learn from")
    logger.info(
        f"{len(training):,} rows to train on and {validates.sum():,} to validate, "
        f"about {len(inputs.region_counts):,} scenes, with {len(vocabulary.words):,} words"
    )
    if "set" not in kinds and len({row.label for row in training} - {None}) == 1:
        logger.warning(
            "every training label is the same, and forced choices do not teach truth, so verdicts "
            "will mean nothing; give both true and false sentences"
        )
    card = card.updated(
        words=vocabulary.words, pieces=vocabulary.pieces, variants=vocabulary.variants
    )
    supervision = Supervision.of(rows, corpus.region_counts.max(), card.answers)
    splits = np.flatnonzero(trains), np.flatnonzero(validates)
    return Task(corpus, supervision, *splits, listeners, _groups(rows)), card


def further_task(
    examples: Sequence[Example], card: ModelCard, encoder: Encoder, seed: int, bars: Progress
) -> tuple[Task, ModelCard]:
    """For a trained model, whose card gains the new words."""
    rows = _with_negatives(for_training(examples, seed), seed)
    trains = np.array([row.split == "train" for row in rows])
    answers = {answer_token(row.answer) for row in rows if isinstance(row.answer, str)}
    if any(row.answer is not None for row in rows) and not card.has_answers:
        raise GroundlingError("this model answers no questions; leave them out, or train anew")
    if new := sorted(answers.difference(map(answer_token, card.answers))):
        raise GroundlingError(f"this model cannot give the answer {new[0]!r:.60}; train anew")
    recipe = recipe_of(card.model)
    read_scene = partial(prepare, encoder=encoder, kind=card.input_kind)
    cost = recipe.cost(card, encoder.cell_count)
    inputs = read_inputs(rows, read_scene, recipe.model, cost, bars, vocabulary_of(card))
    met = {word for words in compress(inputs.sentences, trains) for word in words}
    card = card.updated(
        words=(*card.words, *sorted(met.difference(card.words, card.variants))), seed=seed
    )
    corpus = Corpus(inputs, vocabulary_of(card))
    supervision = Supervision.of(rows, corpus.region_counts.max(), card.answers)
    return Task(corpus, supervision, np.flatnonzero(trains), np.flatnonzero(~trains)), card


def _listeners(training: Sequence[Example]) -> Indices:
    """[row]: how many rows have its forced choice, with candidates in any order. A repeat has 0."""
    first: dict[Hashable, int] = {}
    trials = [
        first.setdefault((row.text, unordered_scene_key(row.scene)), index)
        if kind_of(row) == "choice"
        else index
        for index, row in enumerate(training)
    ]
    return np.bincount(trials, minlength=len(training))


def _groups(rows: Sequence[Example]) -> Indices:
    """[row]: the first row of its group."""
    first: dict[str, int] = {}
    return np.array(
        [
            index if row.group is None else first.setdefault(str(row.group), index)
            for index, row in enumerate(rows)
        ]
    )


def _answer_words(training: Iterable[Example]) -> tuple[str, ...]:
    """Answers that differ only in case are one, which takes its commonest spelling."""
    counts = Counter(row.answer for row in training if isinstance(row.answer, str))
    spellings: dict[str, str] = {}
    for answer, _ in counts.most_common():
        spellings.setdefault(answer_token(answer), answer)
    return tuple(spellings[token] for token in sorted(spellings))


def _holders(row: Example) -> set[int | None]:
    return set(row.scene.parents or ()) - {None}


def _holders_are_alike(training: Iterable[Example]) -> bool:
    holders = (
        row.scene.objects and row.scene.objects[index]
        for row in training
        for index in _holders(row)
        if index is not None
    )
    first = next(holders, None)
    return first is not None and all(one == first for one in holders)


def _targets_are_holders(training: Iterable[Example]) -> bool:
    targets = (
        target in _holders(row)
        for row in training
        for target in ([row.target] if isinstance(row.target, int) else row.target or ())
    )
    return next(targets, False) and all(targets)


def _commonest_utterances(training: Iterable[Example]) -> dict[str, int]:
    said = (row for row in training if row.label is not False and row.answer is None)
    texts = Counter(row.text or "" for row in said)
    counts: Counter[str] = Counter()
    for text, count in texts.most_common(10 * _UTTERANCES):
        counts[" ".join(tokenize(text))] += count
    return dict(sorted(counts.items(), key=lambda item: (-item[1], len(item[0])))[:_UTTERANCES])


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
