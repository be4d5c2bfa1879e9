"""Taking meanings away from words."""

import torch

from groundling.models.nes.logic.model import LogicNes
from groundling.runtime.network import Network
from groundling.training.task import Task

_REGIONS_TRIED = 2000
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
