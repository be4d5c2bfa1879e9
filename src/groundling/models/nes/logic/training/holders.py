"""Finds the word for a holder, which no statistic across scenes can when every scene has one.

"Holds no circle" is true of every circle too, until "box" has a meaning to rule them out.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.moves import Move, Operator
from groundling.models.nes.logic.scenes import Scenes
from groundling.runtime.batching import Indices
from groundling.runtime.holders import NO_PARENT
from groundling.training.task import Task

NAMED_BY = 0.6
"""The share of training after which only the words keep other things from passing for holders."""
_FLOOR = 0.05
_HELD_WORD_COST = 0.5
_MOSTLY = 0.8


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


def misnamed_holders(execution: Execution, log_fits: Tensor, scenes: Scenes) -> Tensor:
    """[reading]: how far a holder's words, by [node, region], also fit things that hold nothing."""
    losses, forest = torch.zeros_like(execution.truths), execution.forest
    for run in execution.runs:
        if run.operator == Operator.HOLDS:
            subjects = forest.parent[run.nodes]
            fits = log_fits[subjects].clamp(max=0).exp()
            empty = scenes.present[run.scene] * (scenes.holdings[1][run.scene] == 0)
            each = -((1 + _FLOOR - fits).log() * empty).sum(1) / empty.sum(1).clamp(min=1)
            # In "every box [holds a circle]", the holder is named elsewhere.
            is_named = each.new_tensor(forest.operator[subjects] != Operator.ARGUMENT)
            losses = losses.index_add(0, run.reading, each * is_named)
    return losses
