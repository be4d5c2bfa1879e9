"""Taking away what was learned, so that it is learned afresh or not shown."""

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.lexicon import norms
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.usage import OFTEN_WRONG, error_rates
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.task import Task

_REGIONS_TRIED, _ROWS_TRIED = 2000, 8000
_NEARLY_TRUE = 2.0
_FEW_EXCEPTIONS = 0.002
_FEWEST_USES, _MOST_USES = 100, 2000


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
    lexicon.forget_classifiers(table, spellings[idle, 0])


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
def forget_needless_properties(network: Network, task: Task, footholds: Tensor) -> None:
    """A late property that no answer needs, as "left" may become beside its relation."""
    model, table = network.eval().model, network.embedding.table.weight
    assert isinstance(model, LogicNes)

    def is_needless(word: int) -> bool:
        rows, before = task.training_rows_with(word)[:_MOST_USES], table.clone()
        if len(rows) < _FEWEST_USES:
            return False
        with_it = error_rates(network, task, rows)[word]
        model.lexicon.forget_classifiers(table, torch.tensor([word]))
        without = error_rates(network, task, rows)[word]
        table.copy_(before)
        return bool(without <= with_it)

    reliance = norms(model.lexicon.meanings(table).classifier)[:, 0].cpu()
    for word in ((reliance > model.thresholds.least_reliance) & ~footholds).nonzero()[:, 0]:
        if current_group().agree(is_needless, int(word)):
            model.lexicon.forget_classifiers(table, word[None])


@torch.no_grad()
def forget_meanings(network: Network, table_rows: list[int]) -> None:
    assert isinstance(network.model, LogicNes)
    network.embedding.table.weight[table_rows, network.model.lexicon.sizes[0] :] = 0
