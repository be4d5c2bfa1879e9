"""One sentence's reading, with everything that its evaluation computed, node by node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.lexicon import Meanings, norms
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import Words
from groundling.models.nes.settings import Thresholds

_NAMING_SHARE = 0.5


@dataclass(frozen=True)
class Trace:
    """Words are given by their position, and nodes by their number in the forest."""

    execution: Execution
    words: Words

    @cached_property
    def node_of_word(self) -> list[int]:
        places = np.arange(self.words.reads.shape[1])
        nodes: list[int] = self.execution.forest.node_of(np.zeros_like(places), places).tolist()
        return nodes

    @property
    def clauses(self) -> list[int]:
        forest = self.execution.forest
        roots = np.flatnonzero(forest.operator > Operator.ARGUMENT).tolist()
        return sorted(roots, key=lambda node: forest.clause[node])

    def operator(self, node: int) -> Operator:
        return Operator(self.execution.forest.operator[node])

    def argument(self, node: int) -> int:
        return int(self.execution.forest.argument[node])

    def children(self, node: int) -> list[int]:
        """Those that narrow the node's set, in the order of their words."""
        forest = self.execution.forest
        found = np.flatnonzero((forest.parent == node) & (forest.operator < Operator.ARGUMENT))
        return sorted(found.tolist(), key=self._first_word)

    def things(self, node: int) -> Tensor:
        """[region]"""
        return self.execution.things(np.array([node]))[0]

    def found(self, node: int, name: str) -> Tensor:
        run = next(run for run in self.execution.runs if node in run.nodes)
        return run.found[name][node - run.nodes[0]]

    def reads(self, word: int) -> bool:
        return bool(self.words.reads[0, word])

    def is_negated(self, word: int) -> bool:
        return bool(self.execution.forest.negated[0, word])

    def fits(self, word: int, *, plain: bool = False) -> Tensor:
        """[region]: the word's classifier, after any negation unless `plain`."""
        logits = self.words.logits[0, word]
        return (-logits if self.is_negated(word) and not plain else logits).sigmoid()

    def descriptions(self, node: int) -> list[list[int]]:
        """The node's own classifiers. Those in one list are alternatives."""
        _, joined, starts = self.execution.forest.alternatives
        continues = set(joined[~starts].tolist())
        lists: list[list[int]] = []
        for word in filter(self.reads, range(len(self.node_of_word))):
            if word in continues:
                next(one for one in reversed(lists) if one[-1] in joined).append(word)
            else:
                lists.append([word])
        return [one for one in lists if self.node_of_word[one[0]] == node]

    def naming_words(self, node: int) -> list[int]:
        """The words that give the node its relation or order, the weightiest first."""
        raise NotImplementedError

    def numeral_words(self, node: int) -> list[int]:
        """The words that give the node's quantifier its number or its fraction."""
        raise NotImplementedError

    def sense(self, node: int) -> str | None:
        """What to call the node's relation or order, if not by its words."""
        return None

    def is_denied(self, node: int) -> bool:
        """Whether the node's three-place relation must fail."""
        return False

    def _first_word(self, node: int) -> int:
        own = (word for word, its in enumerate(self.node_of_word) if its == node)
        below = map(self._first_word, self.children(node))
        return min([*own, *below], default=len(self.node_of_word))


@dataclass(frozen=True)
class WeighedTrace(Trace):
    """The words that name a node are told by the size of their weights."""

    meanings: Meanings  # [word, ...]
    thresholds: Thresholds

    def naming_words(self, node: int) -> list[int]:
        forest, meanings = self.execution.forest, self.meanings
        nodes = np.array(self.node_of_word)
        if self.operator(node) == Operator.RANK:
            weights, own = meanings.order_key, nodes == node
        elif self.operator(node) == Operator.ALIKE:
            assert self.words.compared is not None
            weights, own = self.words.compared[0], nodes >= 0
        else:
            has_key = self.operator(node) == Operator.RELATE
            weights = torch.cat([meanings.likeness, meanings.relation_key * has_key], dim=1)
            [above], [is_clause] = forest.lenders(np.array([node]))
            lends = self.operator(node) != Operator.RANK_FROM and is_clause
            own = np.isin(forest.governor[nodes], [node, above] if lends else [node])
        return self._weightiest(weights, own)

    def numeral_words(self, node: int) -> list[int]:
        is_share = self.operator(node) in (Operator.SHARE, Operator.SHARE_BACK)
        own = self.execution.forest.governor[self.node_of_word] == node
        return self._weightiest(self.meanings.fraction if is_share else self.meanings.numeral, own)

    def _weightiest(self, weights: Tensor, own: Flags) -> list[int]:
        sizes = norms(weights)[:, 0].cpu().numpy() * own
        least = max(_NAMING_SHARE * sizes.max(), self.thresholds.least_reliance)
        return [word for word in np.argsort(-sizes, kind="stable").tolist() if sizes[word] > least]
