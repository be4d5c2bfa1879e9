"""How boldly training searches among readings."""

from dataclasses import dataclass, replace

from groundling.models.nes.logic.router import Router
from groundling.models.nes.settings import LogicRemedy
from groundling.runtime.batching import Indices
from groundling.training.task import Task

EXACT_STEPS, STEPS_BETWEEN_RACES = 1500, 125
"""The length of an attempt with races, unless it has very many patterns."""
FEW_PATTERNS = 1000
_SHARE_OF_RARE = 0.5
_AMPLE_ROWS, _MOST_SCARCITY = 30_000, 2.5


@dataclass(frozen=True)
class Search:
    """The defaults suit text in which every pattern can be solved, and press on those not yet."""

    group_size: int = 8  # rows of one pattern that are read together
    drawn: int = 4  # readings of each group from the router
    proposed: int = 8  # others
    trials: int = 0  # of the router's, tried again with their choices turned
    exploration: float = 0.3  # what an unsolved group gives to readings that did not earn it
    least_priority: float = 0.1  # added to a pattern's errors, so that solved ones still come up
    wait: float = 0.3  # the share of training before a word may become a new classifier
    move_cost: float = 0.3  # in nats
    router_weight: float = 0.1
    sparsity: float = 0.007
    value_cost: float = 0.2  # of a word's numeral, fraction and the like, beside its classifier
    plasticity: float = 5e-4  # the penalty on the logits of choices
    floor: float = 0.0  # the least chance that a reading gives a row, whose label may be wrong
    word_dropout: float = Router.word_dropout
    pace: float = 1.0  # of the words' classifiers and keys, as a share of their other weights' own
    lifted: bool = False  # whether every attempt starts with the first meanings made clear
    forgets: bool = False  # whether false properties and idle words are learned afresh
    exact: bool = True  # whether to race readings, for the true one where a stand-in nearly does
    varied: bool = False  # whether most rows have too rare a pattern to make up a group
    ablate: tuple[str, ...] = ()

    def has(self, remedy: LogicRemedy) -> bool:
        return remedy not in self.ablate


_FOR_MANY_PATTERNS = Search(value_cost=1.5)
"""Words pay by their frequency, so among few patterns "two" itself could not afford this."""
_FOR_OPEN_TEXT = Search(
    group_size=4,
    drawn=8,
    proposed=10,
    exploration=0.25,
    least_priority=1.0,
    wait=0.12,
    move_cost=0.1,
    router_weight=0.3,
    sparsity=0.002,
    plasticity=4e-4,
    floor=0.15,
    word_dropout=0.12,
    pace=0.12,
    lifted=True,
    forgets=True,
    exact=False,
)
"""People also say what no reading can express, and pressing on that would only teach noise.

At full pace a few mislabelled rows give every word a meaning, and no reading may ever get going.
"""
_FOR_VARIED_TEXT = Search(drawn=5, proposed=13, trials=3, exact=False, varied=True)


def search_for(task: Task, pattern_sizes: Indices) -> Search:
    """`pattern_sizes` are the numbers of training rows with each pattern."""
    if task.has_peoples_text:
        return _FOR_OPEN_TEXT
    usual, rows = Search(), pattern_sizes.sum()
    if pattern_sizes[pattern_sizes < usual.group_size].sum() < _SHARE_OF_RARE * rows:
        return usual if len(pattern_sizes) <= FEW_PATTERNS else _FOR_MANY_PATTERNS
    # Few rows, each read on its own, are soon learned by heart.
    scarcity = min(max(_AMPLE_ROWS / rows, 1) ** 0.5, _MOST_SCARCITY)
    return replace(_FOR_VARIED_TEXT, sparsity=usual.sparsity * scarcity)
