"""Which words make up the relations and orders of some training sentences, as they are read now."""

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.counting import accepted_counts
from groundling.models.nes.logic.cues import CUES, PLACE_PRIOR, cue_columns, numeral_prior
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.forest import Flags, Forest
from groundling.models.nes.logic.lexicon import PLACES, Meanings
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import summed_by_node
from groundling.models.nes.logic.training.readings import Sentences
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.runtime.probabilities import UNCALIBRATED
from groundling.runtime.processes import current_group
from groundling.training.task import Task

OFTEN_WRONG = 0.15
_ROWS_SCORED, _USES_IMAGINED = 1000, 10


class Usage:
    """A "word" on an axis is one of these rows' distinct words."""

    def __init__(
        self, network: Network, task: Task, rows: Indices, scored: int = _ROWS_SCORED
    ) -> None:
        assert isinstance(network.model, LogicNes)
        self._embedding, self._lexicon = network.eval().embedding, network.model.lexicon
        self._spellings, words, _ = task.corpus.sentences(rows)
        self._words, self.table_rows = words.numpy(), self._spellings[:, 0]
        self._sentences = said = Sentences(network, task.corpus, rows)
        self._forest = Forest(said.router.draw(said.gaps)[:, 0], said.lengths, said.content)
        self.error_rates = error_rates(network, task, rows[:scored])[self.table_rows]
        vectors = self._embedding(self._spellings.to(network.device))
        self.are_properties = network.model.is_content(vectors).cpu()

    def meanings(self) -> Meanings:
        spellings = self._spellings.to(self._embedding.table.weight.device)
        return self._lexicon.meanings(self._embedding(spellings).cpu())

    def change(self, part: str, weights: Tensor) -> None:
        """Give the words these [word, weight] for the named part of their `Meanings`."""
        changes = (weights - getattr(self.meanings(), part)) * (self.table_rows > 0)[:, None]
        words = current_group().agree(changes.any(1).nonzero()[:, 0].tolist)
        if words:
            table = self._embedding.table.weight
            agreed = table.new_tensor(current_group().agree(changes[words].tolist))
            self._lexicon.add(table, self.table_rows[words], part, agreed)

    def in_links(self, operator: Operator) -> Tensor:
        """[link, word]: how often the word adds to the key of each node with this operator."""
        forest, is_relation = self._forest, operator == Operator.RELATE
        is_said = np.arange(self._words.shape[1]) < self._sentences.lengths[:, None]
        node, links = forest.node_of(*is_said.nonzero()), forest.operator == operator
        counts = np.zeros((len(forest), len(self._spellings)), np.int8)
        np.add.at(counts, (forest.governor[node] if is_relation else node, self._words[is_said]), 1)
        above, is_clause = forest.lenders(links.nonzero()[0])
        lends = is_relation & is_clause
        return torch.from_numpy(counts[links] + counts[above] * lends[:, None]).float()

    def counted_from_back(self) -> Tensor:
        """[link], for each RANK."""
        forest, rows = self._forest, np.arange(len(self._words))
        places = summed_by_node(self._sentences.words.place, forest, rows).cpu()
        logits = places[forest.operator == Operator.RANK] + torch.tensor(PLACE_PRIOR)
        return logits.argmax(1) >= PLACES

    def link_quantifiers(self) -> tuple[Tensor, Tensor]:
        """[link], for each RELATE: whether it says "every" or its denial, and "some" or "no"."""
        forest, rows, words = self._forest, np.arange(len(self._words)), self._sentences.words
        links = forest.operator == Operator.RELATE
        cues, numerals = (
            summed_by_node(part, forest, rows, governed=True).cpu()[links]
            for part in (words.cues, words.numeral)
        )
        decide, priors = Decisions(outright=True), CUES[Operator.RELATE]
        counted = decide.one_of(cues[:, cue_columns(Operator.RELATE, "counted")], priors["counted"])
        accepted = accepted_counts(
            decide.any_of(cues[:, cue_columns(Operator.RELATE, "sides")], priors["sides"]),
            decide.one_of(numerals, numeral_prior(numerals.shape[1])),
        )
        asks_if_any = (accepted[:, 1:] == accepted[:, 1:2]).all(1)
        return counted[:, 1] > 0, (counted[:, 0] > 0) & asks_if_any

    def in_holder_phrases(self) -> tuple[Indices, Flags]:
        """[link, place], for each HOLDS: its sentence's words, and those that name the holder."""
        forest = self._forest
        subject = forest.parent[forest.operator == Operator.HOLDS]
        # In "every box [holds a circle]", the holder is named one phrase further out.
        is_scope = forest.operator[subject] == Operator.ARGUMENT
        subject = np.where(is_scope, forest.parent[subject], subject)
        reading, places = forest.reading[subject], np.arange(self._words.shape[1])
        link, place = (places < self._sentences.lengths[reading, None]).nonzero()
        words = np.zeros((len(subject), len(places)), np.int64)
        words[link, place] = self.table_rows.numpy()[self._words[reading[link], place]]
        inside = np.zeros(words.shape, bool)
        inside[link, place] = forest.node_of(reading[link], place) == subject[link]
        return words, inside


def error_rates(network: Network, task: Task, rows: Indices) -> Tensor:
    """For each row of the embedding table, the share of its word's uses here that go wrong."""
    scored, size = task.score(network, rows), len(network.embedding.table.weight)
    wrong = scored.rows[~scored.metrics(UNCALIBRATED).correct.numpy()]
    errors, uses = (task.word_uses(own, size) for own in (wrong, rows))
    return torch.from_numpy(errors / (uses + _USES_IMAGINED))
