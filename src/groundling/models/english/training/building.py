"""Builds the ready model: `python -m groundling.models.english.training.building FOLDER`."""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from groundling.encoders.regions.outlines import OutlineEncoderSpec
from groundling.files.outputs import staged_folder
from groundling.models import storage
from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.config import Config
from groundling.models.english.glossary import Glossary
from groundling.models.english.model import ReadyNes
from groundling.models.english.training.geometry_lessons import teach_geometry
from groundling.models.english.training.glossary import glossary_of
from groundling.models.english.training.reading_lessons import (
    lesson_of,
    options_of,
    teach_reader,
)
from groundling.models.english.training.vectors import TEXT_MODEL, word_table
from groundling.runtime.network import Network
from groundling.worlds.english.sentences import sentences

_SENTENCES = 300_000
_READER_STEPS = 17_000
_GEOMETRY_STEPS = 8_000
_ORIGIN = (
    "Trained on the true readings and geometry of Groundling's own generator, whose wording is "
    "model-written. The word vectors start from those of {}."
)


def build(folder: Path, seed: int = 0, effort: float = 1.0, text_model: str = TEXT_MODEL) -> None:
    """`effort` scales the sentences and the steps."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    with staged_folder(folder, marker=storage.CARD, force=True) as staged:
        drawn = islice(sentences(seed), round(effort * _SENTENCES))
        lessons = [lesson for lesson in map(lesson_of, drawn) if lesson is not None]
        options, (words, vectors) = options_of(lessons), word_table(lessons, text_model)
        card = new_card(words, vectors, glossary_of(options, lessons), seed, text_model)
        network = build_network(card)
        model = network.model
        assert isinstance(model, ReadyNes)
        rows = {word: row for row, word in enumerate(words, start=1)}
        steps = round(effort * _READER_STEPS)
        vectors = teach_reader(model.reader, vectors, rows, lessons, options, steps, random)
        teach_geometry(model.geometry, options, round(effort * _GEOMETRY_STEPS), random)
        write_small(card, network, vectors, staged)


def new_card(
    words: Sequence[str],
    vectors: Tensor,
    glossary: Glossary,
    seed: int,
    text_model: str,
) -> ModelCard:
    return ModelCard(
        model="english",
        origin=_ORIGIN.format(text_model),
        seed=seed,
        config=Config(word_size=vectors.shape[1], word_vectors=text_model),
        variables=2,
        slots=2,
        semantics="logic",
        input_kind="image",
        supervision=("label", "set", "answer"),
        encoder=OutlineEncoderSpec(),
        words=tuple(words),
        pieces=(),
        glossary=glossary,
    )


def write_small(card: ModelCard, network: Network, vectors: Tensor, folder: Path) -> None:
    """The words and the reader are kept in 16 bits. Loading widens them again."""
    network.embedding.table.weight.data = vectors.half()
    network.model.get_submodule("reader").half()
    storage.write_model(card, network, folder)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    build(Path(sys.argv[1]))
