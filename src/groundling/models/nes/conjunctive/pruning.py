"""A routed sentence as a factor graph: each word keeps only the variables that it reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from groundling.errors import GroundlingError
from groundling.files.limits import MAX_WORD_SCORES
from groundling.models.nes.conjunctive.search import Factor
from groundling.runtime.interface import ModelInput


@dataclass(frozen=True)
class FactorGraphs:
    factors: list[list[Factor]]  # for each sentence
    routing: Tensor  # [batch, word, slot, variable], then the background
    negated: Tensor | None = None  # [batch, word]
    divisors: list[int] | None = None  # of each sentence's sum, if its words are averaged

    def word_log_scores(self, sentence: int, assignment: tuple[int, ...]) -> Tensor:
        scores = torch.zeros(self.routing.shape[1], dtype=torch.float64)
        for word, variables, table in self.factors[sentence]:
            scores[word] += float(table[tuple(assignment[variable] for variable in variables)])
        return scores


@dataclass(frozen=True)
class Group:
    """Words of a batch that read the same number of variables."""

    sentences: Tensor  # [member]
    words: Tensor  # [member]
    variables: Tensor  # [member, place]

    def as_sentences(self, batch: ModelInput) -> ModelInput:
        """Each member as a sentence of one word, about its own scene."""
        return replace(
            batch,
            word_index=batch.word_index[self.sentences, self.words, None],
            word_mask=batch.word_mask[self.sentences, self.words, None],
            scene_index=batch.scene_index[self.sentences],
        )

    def add_to_graphs(self, tables: Tensor, graphs: list[list[Factor]]) -> None:
        """Add each member's [member, region, ..., region] log scores to its sentence's graph."""
        members = zip(
            self.sentences.tolist(),
            self.words.tolist(),
            self.variables.tolist(),
            tables.detach().cpu().numpy(),
            strict=True,
        )
        for sentence, word, variables, table in members:
            graphs[sentence].append(Factor(word, tuple(variables), table))

    def check_size(self, region_count: int) -> None:
        places = self.variables.shape[1]
        if int(self.sentences.bincount().max()) * region_count**places > MAX_WORD_SCORES:
            raise GroundlingError(
                f"words that read {places} of {region_count} regions at once are too much to "
                "search; give fewer regions, or a shorter sentence"
            )


def groups(reads: Tensor, region_count: int) -> Iterator[Group]:
    """From the [batch, word, variable] that are kept. Words that read none are left out."""
    counts = reads.sum(-1)
    for places in counts.unique().tolist():
        if places:
            sentences, words = (counts == places).nonzero().unbind(1)
            variables = reads[sentences, words].nonzero()[:, 1].view(-1, places)
            group = Group(sentences, words, variables)
            group.check_size(region_count)
            yield group
