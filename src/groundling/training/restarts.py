"""What a new attempt keeps of an earlier one."""

import numpy as np
import torch
from torch import Tensor

from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.network import Network
from groundling.nes.model import Nes
from groundling.training.calibration import calibrate
from groundling.training.task import Task

_SUSPECT_ERROR_RATIO = 2


@torch.no_grad()
def with_new_router(card: ModelCard, earlier: Network, redrawn: Tensor | None = None) -> Network:
    """A router finds its way far more easily among words that already have meanings.

    `redrawn` marks the rows of the embedding table that start again too.
    """
    network = build_network(card)
    weights = earlier.state_dict()
    if redrawn is not None:
        learned, drawn = earlier.embedding.table.weight, network.embedding.table.weight
        weights["embedding.table.weight"] = torch.where(redrawn[:, None], drawn, learned.cpu())
    meanings = {name: weights[name] for name in weights if not name.startswith("model.router.")}
    network.load_state_dict(meanings, strict=False)
    network.embedding.given = earlier.embedding.given
    return network


@torch.no_grad()
def stuck_words(network: Network, task: Task) -> Tensor:
    """The rows of the embedding table whose words read nothing, or go with validation errors.

    The first kind shrink to one vector and seldom part again. The second may have settled for a
    stand-in, as "left" can for "near the left edge".
    """
    assert isinstance(network.model, Nes)
    scored = task.score(network, task.validation_rows)
    wrong = ~scored.marks(calibrate(scored)).correct.numpy()
    size = len(network.embedding.table.weight)
    uses, errors = (task.word_uses(rows, size) for rows in (scored.rows, scored.rows[wrong]))
    suspect = errors > _SUSPECT_ERROR_RATIO * np.mean(wrong) * uses
    return network.model.idle(network.embedding.table.weight).cpu() | torch.from_numpy(suspect)
