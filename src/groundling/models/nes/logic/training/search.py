"""How boldly training searches among readings."""

from collections import Counter
from dataclasses import dataclass

from groundling.training.task import Task

_SHARE_MET_ONCE = 0.2


@dataclass(frozen=True)
class Search:
    drawn: int  # readings of each pattern from the router
    proposed: int  # others
    trials: int  # of the router's, tried again with their choices turned
    move_cost: float  # in nats
    sparsity: float
    wait: float  # the share of training before a word may become a new classifier
    least_priority: float  # added to a pattern's share of errors, so solved ones still come up


CLOSED_TEXT = Search(5, 13, 3, move_cost=0.3, sparsity=0.007, wait=0.3, least_priority=0.1)
"""Every pattern can be solved, so training presses on those that are not yet."""
OPEN_TEXT = Search(8, 10, 0, move_cost=0.1, sparsity=0.001, wait=0.0, least_priority=1.0)
"""People also say what no reading can express, and pressing on that would only teach noise."""


def search_for(task: Task) -> Search:
    """Text is open if a fifth of its words are in one sentence alone, however many rows have it."""
    corpus, rows = task.corpus, task.training_rows
    spans = zip(corpus.first_word[rows].tolist(), corpus.lengths[rows].tolist(), strict=True)
    sentences = {tuple(corpus.words[at : at + size].tolist()) for at, size in spans}
    uses = Counter(word for sentence in sentences for word in set(sentence))
    met_once = sum(count == 1 for count in uses.values())
    return OPEN_TEXT if met_once >= _SHARE_MET_ONCE * len(uses) else CLOSED_TEXT
