"""Finds words that fit the training sentences in a way that will not carry over to new ones.

Validation cannot show this, since it has the same combinations. It happens to words met in few
sentences, as in SQOOP. Two that only occur together can swap meanings, if the router turns the
relation round for them. One that is only ever a subject can become a comparison with the object.
Either way, the word is read unlike the others that stand in its place.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeAlias

import torch
from torch import Tensor

from groundling.models.nes.conjunctive.model import Nes
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.training.task import Task

_ROWS_READ = 2500
_LEAST_USES = 10
"""With fewer validation rows, nothing could show that a correction had harmed the word."""
_RELATION_COST = 0.1
_BLANK = -1

Sentence: TypeAlias = tuple[int, ...]
"""Words are rows of the embedding table."""
Arguments: TypeAlias = Sequence[Sequence[int]]
"""The variables that each word takes."""


@dataclass(frozen=True)
class Corrections:
    one_place: list[int]
    """The plain words: those that should be about one region."""
    misread: list[int]
    """Those of them that are read unlike the rest."""

    @classmethod
    @torch.no_grad()
    def of(cls, network: Network, task: Task) -> "Corrections":
        found = cls.among(dict(_readings(network, task)))
        uses = task.word_uses(task.validation_rows)
        return replace(found, misread=[word for word in found.misread if uses[word] >= _LEAST_USES])

    @classmethod
    def among(cls, readings: Mapping[Sentence, Arguments]) -> "Corrections":
        places: Counter[int] = Counter()
        for sentence, arguments in readings.items():
            for word, variables in zip(sentence, arguments, strict=True):
                places[word] = max(places[word], len(variables))
        plain = {word for word, count in places.items() if count == 1}
        misplaced = _misplaced(readings, plain, {w for w, count in places.items() if count > 1})
        plain |= misplaced
        return cls(sorted(plain), sorted(misplaced | _turning(readings, plain)))

    def penalty(self, network: Network, batch: ModelInput, table_rows: Tensor) -> Tensor:
        """A plain word pays for any relation, and for a routing that another would not get."""
        model = network.model
        assert isinstance(model, Nes)
        (plain,) = torch.isin(table_rows, table_rows.new_tensor(self.one_place)).nonzero(
            as_tuple=True
        )
        renamed = torch.arange(len(table_rows))
        renamed[plain] = plain[torch.randperm(len(plain))]
        swapped = replace(batch, word_index=renamed.to(batch.word_index)[batch.word_index])
        own, other = (torch.cat(model.routes(one).weights, dim=-1) for one in (batch, swapped))
        relations = model.lexicon.sizes(batch.word_vectors[plain])[1:].sum() / max(len(plain), 1)
        return ((own - other).square().sum((1, 2)).mean() + _RELATION_COST * relations).cpu()


def _readings(network: Network, task: Task) -> Iterator[tuple[Sentence, Arguments]]:
    model, corpus = network.eval().model, task.corpus
    assert isinstance(model, Nes)
    rows = task.validation_rows[:: 1 + len(task.validation_rows) // _ROWS_READ]
    for chunk in corpus.for_scoring(rows, network.cost):
        batch = corpus.batch(chunk)
        sentences = batch.spellings[batch.words, 0].tolist()
        routings = model.arguments(network.embed(batch)).tolist()
        for words, slots, length in zip(sentences, routings, corpus.lengths[chunk], strict=True):
            yield tuple(words[:length]), [[v for v in own if v >= 0] for own in slots[:length]]


def _frame(sentence: Sentence, blanked: Collection[int]) -> Sentence:
    return tuple(_BLANK if word in blanked else word for word in sentence)


def _misplaced(sentences: Collection[Sentence], plain: set[int], relations: set[int]) -> set[int]:
    """Relations that mostly stand where other sentences have a plain word."""
    frames = Counter(_frame(sentence, plain) for sentence in sentences)
    votes: Counter[int] = Counter()
    for frame, count in frames.items():
        own = relations.intersection(frame)
        # Both ends of a sentence may have gone wrong.
        groups = [*combinations(own, 1), *combinations(own, 2)]
        blanks = {w for group in groups if frames[_frame(frame, group)] > count for w in group}
        votes.update({word: count if word in blanks else -count for word in own})
    return set(+votes)


def _turning(readings: Mapping[Sentence, Arguments], plain: set[int]) -> set[int]:
    """Plain words whose sentences mostly relate things unlike the others of the same frame."""
    by_frame: dict[Sentence, dict[object, list[Sentence]]] = defaultdict(lambda: defaultdict(list))
    for sentence, arguments in readings.items():
        taken = list(zip(sentence, arguments, strict=True))
        # Variables are numbered by first mention, since their names mean nothing.
        named = list(dict.fromkeys(v for word, own in taken if word in plain for v in own))
        relations = tuple(
            tuple(named.index(v) if v in named else _BLANK for v in own)
            for word, own in taken
            if own and word not in plain
        )
        if relations:
            by_frame[_frame(sentence, plain)][relations].append(sentence)
    votes: Counter[int] = Counter()
    for kinds in by_frame.values():
        usual = max(map(len, kinds.values()))
        for sentences in kinds.values():
            for word in (word for sentence in sentences for word in plain.intersection(sentence)):
                votes[word] += 1 if len(sentences) < usual else -1
    return set(+votes)
