"""The contrast loss: a true sentence fits its own scene better than another one.

Where a false sentence's words are all in its scene, as in SQOOP, labels alone give a word no
reason to prefer any region until the relation is known, and the relation none until the words are.
"""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelInput, ModelOutput
from groundling.runtime.network import Network
from groundling.training.task import Task

logger = logging.getLogger(__name__)

UNTIL = 0.25
"""The share of training that has this loss."""


def is_possible(task: Task) -> bool:
    """Whether there are two training scenes. Warns if a true sentence has none to contrast with."""
    if len(task.training_scenes) > 1:
        return True
    if task.supervision[task.training_rows].holds().any():
        logger.warning("there is only one training scene, so the `contrast` loss is left out")
    return False


def extra_scenes(task: Task, rows: Indices) -> list[int]:
    """Another training scene, if these rows have a true sentence and only one scene."""
    own, *others = np.unique(task.corpus.scene_of_row[rows])
    if others or not task.supervision[rows].holds().any():
        return []
    scenes = task.training_scenes[task.training_scenes != own]
    counts = task.corpus.region_counts[scenes]
    # A fuller scene would pad the batch past the memory that was allowed for it.
    scenes = scenes[counts <= max(task.corpus.region_counts[own], counts.min())]
    return [int(scenes[int(torch.randint(len(scenes), ()))])]


def with_contrast(network: Network, batch: ModelInput, holds: Tensor) -> ModelOutput:
    """The model's output, with the contrast loss added to its penalty. Needs two scenes."""
    true_rows = holds.nonzero()[:, 0]
    if not len(true_rows):
        return network.run(batch)
    count = len(holds)
    rows = torch.cat([torch.arange(count), true_rows])
    other_scenes = (batch.scene_index[true_rows] + 1) % len(batch.events)
    output = network.run(
        replace(
            batch,
            word_index=batch.word_index[rows],
            word_mask=batch.word_mask[rows],
            scene_index=torch.cat([batch.scene_index, other_scenes]),
            annotations={k: [v[row] for row in rows] for k, v in batch.annotations.items()},
        )
    )
    logits = output.sentence_logits
    loss = functional.softplus(logits[count:] - logits[true_rows]).mean()
    own = {
        k: value[:count]
        for k, value in vars(output).items()
        if k != "penalty" and value is not None
    }
    return replace(output, **own, penalty=output.penalty + loss)
