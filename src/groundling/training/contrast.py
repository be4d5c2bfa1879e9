"""An early lesson: a true sentence fits its own scene better than another one.

Where a false sentence's words are all in its scene, as in SQOOP, labels alone give a word no
reason to prefer any region until the relation is known, and the relation none until the words are.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from groundling.runtime.interface import ModelInput, ModelOutput
from groundling.runtime.network import Network

UNTIL = 0.25
"""The share of training that has this lesson."""


def with_contrast(network: Network, batch: ModelInput, holds: Tensor) -> ModelOutput:
    """The model's output, with the lesson's loss added to its penalty."""
    true_rows = holds.nonzero()[:, 0]
    if not len(true_rows) or len(batch.events) < 2:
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
    return ModelOutput(logits[:count], output.candidate_logits[:count], output.penalty + loss)
