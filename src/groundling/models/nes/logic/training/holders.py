"""Finds the word for a holder, which no statistic across scenes can when every scene has one.

"Holds no circle" is true of every circle too, until "box" has a meaning to rule them out.
"""

import torch
from torch import Tensor

from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import Phrases
from groundling.models.nes.logic.scenes import Scenes

NAMED_BY = 0.6
"""The share of training after which only the words keep other things from passing for holders."""
_FLOOR = 0.05


def misnamed_holders(execution: Execution, phrases: Phrases, scenes: Scenes) -> Tensor:
    """[reading]: how far the words for a holder also fit the things that hold nothing."""
    losses, forest = torch.zeros_like(execution.truths), execution.forest
    for run in execution.runs:
        if run.operator == Operator.HOLDS:
            subjects = forest.parent[run.nodes]
            fits = phrases.log_fits[subjects].clamp(max=0).exp()
            empty = scenes.present[run.scene] * (scenes.holdings[1][run.scene] == 0)
            each = -((1 + _FLOOR - fits).log() * empty).sum(1) / empty.sum(1).clamp(min=1)
            # In "every box [holds a circle]", the holder is named elsewhere.
            is_named = each.new_tensor(forest.operator[subjects] != Operator.ARGUMENT)
            losses = losses.index_add(0, run.reading, each * is_named)
    return losses
