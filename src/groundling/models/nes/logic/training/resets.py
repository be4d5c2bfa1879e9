"""Taking meanings away from words."""

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.usage import OFTEN_WRONG, error_rates
from groundling.runtime.network import Network
from groundling.training.task import Task

_REGIONS_TRIED, _ROWS_TRIED = 2000, 8000
_NEARLY_TRUE = 2.0
_FEW_EXCEPTIONS = 0.002


@torch.no_grad()
def forget_idle_classifiers(network: Network, task: Task) -> None:
    """A word that is true of all the training regions should not be shown as a property."""
    assert isinstance(network.model, LogicNes)
    lexicon, table = network.model.lexicon, network.eval().embedding.table.weight
    regions = task.corpus.sample_regions(task.training_rows).items()
    sample = {
        name: one[:: 1 + len(one) // _REGIONS_TRIED].to(table.device) for name, one in regions
    }
    spellings = torch.from_numpy(task.corpus.spellings).long().to(table.device)
    meanings = lexicon.meanings(network.embedding(spellings))
    logits = lexicon.classify(meanings, lexicon.features(network.encoder(sample)[None]))[0]
    idle = (logits < _NEARLY_TRUE).float().mean(1) <= _FEW_EXCEPTIONS
    # A word with pieces owes its meaning partly to them, and other words share those.
    alone = (spellings[:, 1:] == 0).all(1)
    lexicon.forget_classifiers(table, spellings[idle & alone, 0])


def false_properties(network: Network, task: Task, footholds: Tensor) -> list[int]:
    """The table's rows for words that became properties late, and whose sentences often go wrong.

    Once "fourth" is true of only some things, the true reading of its sentences can win no race.
    """
    assert isinstance(network.model, LogicNes)
    rows = np.random.default_rng(0).permutation(task.training_rows)[:_ROWS_TRIED]
    is_property = network.model.is_content(network.embedding.table.weight).cpu() & ~footholds
    suspects = is_property & (error_rates(network, task, rows) > OFTEN_WRONG)
    return suspects.nonzero()[:, 0].tolist()


@torch.no_grad()
def forget_meanings(network: Network, table_rows: list[int]) -> None:
    assert isinstance(network.model, LogicNes)
    network.embedding.table.weight[table_rows, network.model.lexicon.sizes[0] :] = 0
