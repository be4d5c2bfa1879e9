"""What a new attempt keeps of an earlier one."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from groundling.models.building import build_network
from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.model import Nes
from groundling.runtime.network import Network
from groundling.training.calibration import calibrate
from groundling.training.task import Task

_SUSPECT_ERROR_RATIO = 2
_HARM = 0.03


@torch.no_grad()
def restarted(
    card: ModelCard, earlier: Network, redrawn: Sequence[int] = (), *, keep_router: bool = False
) -> Network:
    """A network with the earlier one's word meanings and, by default, a new router.

    A router finds its way far more easily among words that already have meanings.
    `redrawn` are the rows of the embedding table that start again.
    """
    network = build_network(card)
    weights = earlier.state_dict()
    vectors = weights["embedding.table.weight"] = earlier.embedding.table.weight.cpu().clone()
    vectors[list(redrawn)] = network.embedding.table.weight[list(redrawn)]
    kept = {k: v for k, v in weights.items() if keep_router or not k.startswith("model.router.")}
    network.load_state_dict(kept, strict=False)
    network.embedding.given = earlier.embedding.given
    return network


@torch.no_grad()
def stuck_words(network: Network, task: Task) -> list[int]:
    """The rows of the embedding table whose words read nothing, or go with validation errors.

    The first kind shrink to one vector and seldom part again. The second may have settled for a
    stand-in, as "left" can for "near the left edge".
    """
    assert isinstance(network.model, Nes)
    by_word, overall = _error_rates(network, task)
    idle = network.model.idle(network.embedding.table.weight).cpu().numpy()
    return np.flatnonzero(idle | (by_word > _SUSPECT_ERROR_RATIO * overall)).tolist()


def harms(later: Network, earlier: Network, words: list[int], task: Task) -> bool:
    """Whether the validation rows of any of these words are wrong clearly more often."""
    after, before = (_error_rates(network, task)[0][words] for network in (later, earlier))
    return bool((after > before + _HARM).any())


def _error_rates(network: Network, task: Task) -> tuple[NDArray[np.float64], float]:
    """On validation: for each row of the embedding table, and over all."""
    scored = task.score(network, task.validation_rows)
    wrong = ~scored.metrics(calibrate(scored)).correct.numpy()
    size = len(network.embedding.table.weight)
    uses, errors = (task.word_uses(rows, size) for rows in (scored.rows, scored.rows[wrong]))
    return errors / uses.clip(min=1), float(np.mean(wrong))
