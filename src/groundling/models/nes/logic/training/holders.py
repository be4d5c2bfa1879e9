"""Finds the word for a holder, which no statistic across scenes can when every scene has one.

"Holds no circle" is true of every circle too, until "box" has a meaning to rule them out.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import Heard
from groundling.models.nes.logic.moves import Move, Operator
from groundling.models.nes.logic.phrases import summed_by_node
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.holders import NO_PARENT
from groundling.runtime.probabilities import RULED_OUT
from groundling.training.task import Task

NAMED_BY = 0.6
"""The share of training after which only the words keep other things from passing for holders."""
_WEIGHT, _WEIGHT_IF_ANY_WORD = 0.4, 0.1
_FLOOR = 0.05
_HELD_WORD_COST = 0.5
_MOSTLY = 0.8
_FAITHFULNESS = 4


def held_word_costs(moves: Indices, content: Flags) -> NDArray[np.float64]:
    """[sentence, reading], in nats: for the words after HOLDS that lead up to no content word.

    "One [box holds a circle]" is as right as "one box holds [a circle]", but then "box" must be
    true of circles, and can never name the holder.
    """
    has_more = content.cumsum(1) < content.sum(1, keepdims=True)
    is_loose = has_more & ~content & ~np.roll(content, -1, axis=1)
    is_held = (moves == Move.HOLDS).cumsum(-1)[..., : content.shape[1]] > 0
    return np.asarray(_HELD_WORD_COST * (is_held & is_loose[:, None]).sum(-1))


def words_of_holder_scenes(task: Task, table_size: int) -> Tensor:
    """The rows of the embedding table whose words are hardly ever said where nothing is held."""
    corpus, rows = task.corpus, task.training_rows
    if corpus.parents is None:
        return torch.zeros(table_size, dtype=torch.bool)
    scenes = np.arange(len(corpus.region_counts)).repeat(corpus.region_counts)
    has_holder = np.isin(corpus.scene_of_row[rows], scenes[corpus.parents != NO_PARENT])
    there, anywhere = (task.word_uses(own, table_size) for own in (rows[has_holder], rows))
    return torch.from_numpy(there >= _MOSTLY * anywhere)


def likeliest_names(words: Indices, inside: Flags, table_size: int) -> Flags:
    """[table row]: the few words that are in most phrases for holders, and seldom outside them.

    Of two that go together, the earlier is taken, since the later may be what stands for HOLDS.
    """
    there, anywhere = (
        np.bincount(own, minlength=table_size) for own in (words[inside], words.ravel())
    )
    scores = (there * (there / anywhere.clip(min=1)) ** _FAITHFULNESS)[words] * inside
    best = (scores >= _MOSTLY * scores.max(1, keepdims=True)).argmax(1)
    wins = np.bincount(words[np.arange(len(words)), best][inside.any(1)], minlength=table_size)
    return np.asarray(2 * wins > there)


class Naming:
    """The words before HOLDS learn to be false of things that hold nothing, and true of a holder.

    `of_holder_scenes` and `footholds` mark rows of the embedding table.
    """

    def __init__(self, of_holder_scenes: Tensor, footholds: Tensor) -> None:
        any_word = bool(of_holder_scenes.all())
        self._weight = _WEIGHT_IF_ANY_WORD if any_word else _WEIGHT
        self._any_word, self._footholds = any_word, footholds
        # A word that was only ever lowered would end up false of all. But "red" is never raised.
        raised = of_holder_scenes & ~(footholds & any_word)
        self._words = torch.stack([of_holder_scenes | footholds, raised], dim=1)

    def choose(self, words: Indices, inside: Flags) -> None:
        """Where every scene has holders, only the readings show which words could name them."""
        if self._any_word:
            inside = inside & ~self._footholds.numpy()[words]
            names = torch.from_numpy(likeliest_names(words, inside, len(self._footholds)))
            self._words = torch.stack([names | self._footholds, names], dim=1)

    def weight(self, progress: float) -> float:
        return self._weight * (1 - ramp(progress, NAMED_BY - 0.1, NAMED_BY + 0.1))

    def losses(self, execution: Execution, heard: Heard, words: Indices, rows: Indices) -> Tensor:
        """[reading]. `words` [batch, word] are rows of the table, and `rows` the readings' own."""
        losses, forest, scenes = torch.zeros_like(execution.truths), execution.forest, heard.scenes
        fits = functional.logsigmoid(heard.words.logits)
        lowered, raised = (
            summed_by_node(fits * chosen.to(fits), forest, rows).clamp(max=0)
            for chosen in self._words[words].split(1, dim=-1)
        )
        for run in execution.runs:
            if run.operator == Operator.HOLDS:
                subjects, holds = forest.parent[run.nodes], scenes.holdings[1][run.scene] > 0
                empty = scenes.present[run.scene] * ~holds
                too_wide = -((1 + _FLOOR - lowered[subjects].exp()).log() * empty).sum(1)
                too_narrow = -raised[subjects].where(holds, RULED_OUT).amax(1) * holds.any(1)
                each = too_wide / empty.sum(1).clamp(min=1) + too_narrow
                # In "every box [holds a circle]", the holder is named elsewhere.
                is_named = each.new_tensor(forest.operator[subjects] != Operator.ARGUMENT)
                losses = losses.index_add(0, run.reading, each * is_named)
        return losses
