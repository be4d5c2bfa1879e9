"""From a trained network and its task to what the card says is familiar."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from groundling.data.kinds import KINDS
from groundling.models.card import ModelCard
from groundling.models.familiarity.form_learning import learn_forms
from groundling.models.familiarity.forms import RARE, FormReader, without_punctuation
from groundling.models.familiarity.idle_words import idle_words
from groundling.models.familiarity.record import Familiarity, Weakness, poor_below
from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.network import Network
from groundling.training.task import Task
from groundling.training.validation import chance

_MOST_ROWS = 200_000
_MOST_WEAKNESSES = 100
_ODD_PICTURES = 0.001
"""The share at each end of a measure that is too rare to count as familiar."""
_STANDARD_ERRORS = 3.0
"""Many groups are tested, so one is weak only if it is this far short."""


def learn_familiarity(card: ModelCard, network: Network, task: Task) -> Familiarity:
    """The card must have its calibration by now."""
    corpus = task.corpus
    spelt = {i: card.words[row - 1] for i, row in enumerate(corpus.spellings[:, 0].tolist()) if row}
    words = {i: word for i, word in spelt.items() if without_punctuation([word])}
    training = np.random.default_rng(0).permutation(task.training_rows)[:_MOST_ROWS]
    held_out = dict(
        zip(
            task.validation_rows.tolist(),
            _sentences(corpus, task.validation_rows, spelt),
            strict=True,
        )
    )
    forms = learn_forms(
        Counter(_sentences(corpus, training, spelt)),
        Counter(sentence for sentence in held_out.values() if RARE not in sentence),
        idle_words(network, card.calibration, task, words),
    )
    regions = corpus.sample_regions(task.training_rows)
    measures = network.encoder.measures({name: one.numpy() for name, one in regions.items()})
    weaknesses = _weaknesses(card, network, task, held_out, FormReader(forms))
    odd = 0 if card.input_kind == "objects" else _ODD_PICTURES
    return Familiarity(
        forms=forms,
        ranges={name: _range(values, odd) for name, values in measures.items() if values.size},
        weaknesses=tuple(sorted(weaknesses, key=lambda one: -one.n)[:_MOST_WEAKNESSES]),
    )


def with_new_words(familiarity: Familiarity, alike: Mapping[str, str]) -> Familiarity:
    """Each new word may stand wherever the known word that it is `alike` does."""
    forms = familiarity.forms
    classes = (
        " ".join([own, *(word for word, known in alike.items() if known in own.split())])
        for own in forms.classes
    )
    idle = (*forms.idle, *(word for word, known in alike.items() if known in forms.idle))
    return familiarity.updated(forms=forms.updated(classes=tuple(classes), idle=idle))


def _range(values: NDArray[np.float32], left_out: float) -> tuple[float, float]:
    low, high = np.quantile(values, [left_out, 1 - left_out], method="nearest").tolist()
    return low, high


def _sentences(
    corpus: Corpus, rows: Indices, spelt: Mapping[int, str]
) -> Iterator[tuple[str, ...]]:
    """Without punctuation, and with `RARE` for a word that training never had."""
    read: dict[bytes, tuple[str, ...]] = {}
    for start, length in zip(corpus.first_word[rows], corpus.lengths[rows], strict=True):
        ids = corpus.words[start : start + length]
        if (key := ids.tobytes()) not in read:
            read[key] = tuple(without_punctuation([spelt.get(i, RARE) for i in ids.tolist()]))
        yield read[key]


def _weaknesses(
    card: ModelCard,
    network: Network,
    task: Task,
    sentences: Mapping[int, tuple[str, ...]],
    reader: FormReader,
) -> Iterator[Weakness]:
    for number, kind in enumerate(KINDS):
        rows = task.validation_rows[task.supervision.kind.numpy()[task.validation_rows] == number]
        if not len(rows):
            continue
        scored = task.score(network, rows)
        marks, bar = scored.metrics(card.calibration).correct.numpy(), poor_below(chance(scored))
        if marks.mean() < bar:
            yield Weakness(kind=kind, n=len(marks), accuracy=float(marks.mean()))
            continue
        groups: dict[tuple[str | None, str | None], list[bool]] = defaultdict(list)
        for row, is_right in zip(scored.rows.tolist(), marks.tolist(), strict=True):
            groups[None, reader.sketch(sentences[row]).outline].append(is_right)
            for used in sorted(set(sentences[row]) - {RARE}):
                groups[used, None].append(is_right)
        for (word, outline), own in groups.items():
            accuracy, error = sum(own) / len(own), (bar * (1 - bar) / len(own)) ** 0.5
            if accuracy < bar - _STANDARD_ERRORS * error:
                yield Weakness(kind=kind, word=word, outline=outline, n=len(own), accuracy=accuracy)
