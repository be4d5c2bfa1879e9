"""Tries each uncommon word as a negation, which gradients find only from a few dozen uses.

A negation must cut its phrase off, deny it and describe nothing, all at once. Before that happens,
"not" becomes a property of whatever players had no name for.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.games.chart import Chart
from groundling.models.nes.games.model import Listener
from groundling.runtime.network import Network
from groundling.runtime.processes import current_group
from groundling.training.task import Task

Ridge = Callable[[Tensor, list[int]], Tensor]
"""What these rows of the embedding table would pay for such weights, in nats."""

_FEWEST_USES, _MOST_USES, _MOST_WORDS = 4, 48, 200
_LEAST_GAIN, _LEAST_EFFECT = 2.0, 4.0
"""In nats: over what the word means now, and over its meaning nothing."""


@torch.no_grad()
def find_deniers(network: Network, task: Task, ridge: Ridge) -> None:
    table, words = network.eval().embedding.table.weight, task.corpus.spellings[:, 0]
    uses = task.word_uses(task.training_rows, len(table))[words] * (words > 0)
    uncommon = np.flatnonzero((uses >= _FEWEST_USES) & (uses <= _MOST_USES))
    tried = words[uncommon[np.argsort(-uses[uncommon], kind="stable")[:_MOST_WORDS]]]

    def trial(word: int) -> tuple[float, list[float]]:
        gain, change = current_group().agree(_as_denier, network, task, word, ridge)
        return gain, change

    gains = {word: trial(word)[0] for word in tried.tolist()}
    # "(" would do for "(not" too, so each word is tried again once the better ones deny.
    for word in sorted((word for word in gains if gains[word] > 0), key=lambda word: -gains[word]):
        gain, change = trial(word)
        if gain > 0:
            table[word] += table.new_tensor(change)


def _as_denier(
    network: Network, task: Task, table_row: int, ridge: Ridge
) -> tuple[float, list[float]]:
    """What the word would gain as a negation, in nats, and the change to its vector."""
    rows = task.training_rows_with(table_row)
    plain, model = task.corpus.batch(rows), network.model
    assert isinstance(model, Listener)
    batch, lexicon = network.embed(plain), model.lexicon
    features, targets = model.features(batch), task.supervision[rows].referents
    spelling = int((plain.spellings[:, 0] == table_row).nonzero())
    now = batch.word_vectors[spelling]

    def loss(vector: Tensor) -> float:
        vectors = batch.word_vectors.clone()
        vectors[spelling] = vector
        choices = Chart(model.hear(batch, lexicon.meanings(vectors), features)).choices().cpu()
        chosen = functional.nll_loss(choices, targets.int().argmax(1), reduction="sum")
        return float(chosen) + float(ridge(vector[None, lexicon.sizes[0] :], [table_row]))

    silent, *deniers = lexicon.without_meaning(now)
    losses = [*map(loss, deniers)]
    gain = min(loss(now) - _LEAST_GAIN, loss(silent) - _LEAST_EFFECT) - min(losses)
    return gain, (deniers[int(np.argmin(losses))] - now).tolist()
