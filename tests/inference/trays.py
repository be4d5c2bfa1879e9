"""Trays of cups, and a model whose output shows exactly what reached it."""

import random

import torch
from torch import nn

from groundling import Example, Model, ModelOutput, Scene

HOLDING = "tests.inference.trays:Holding"


class Holding(Model):
    """Held things fit best, and then the holders of most. It counts the held things."""

    def __init__(self, sizes):
        super().__init__()
        self.unused = nn.Parameter(torch.zeros(()))
        self.answer_words = sizes.answer_words

    def forward(self, batch):
        width = batch.region_mask.shape[1]
        parents = batch.region_mask.long() * 0 - 1 if batch.parents is None else batch.parents
        parents = parents[batch.scene_index]
        loads = (parents[..., None] == torch.arange(width)).sum(1)
        fits = torch.where(parents >= 0, 9.0, loads - 1.5) + 0 * self.unused
        count = (parents >= 0).sum(1)
        counts = 5.0 * (count[:, None] == torch.arange(width + 1))
        regions = batch.region_mask[batch.scene_index].sum(1, keepdim=True)
        counts = counts.masked_fill(torch.arange(width + 1) > regions, -torch.inf)
        words = counts[:, :0]
        if self.answer_words:
            words = 0 * batch.answer_vectors.sum(1).expand(len(count), -1)
        answers = torch.cat([words, counts], 1).log_softmax(1)
        return ModelOutput(count - 2.5 + 0 * self.unused, fits, answer_logits=answers)


def trays(*loads, colour="red"):
    """The trays come first, and then their cups."""
    parents = [None] * len(loads) + [tray for tray, load in enumerate(loads) for _ in range(load)]
    things = [{"kind": "tray" if p is None else "cup", "colour": colour} for p in parents]
    return Scene(objects=things, parents=parents)


def mixed_rows(count):
    draw = random.Random(0)
    for _ in range(count):
        loads, colour = draw.sample([1, 2, 3], 2), draw.choice(["red", "Light Blue"])
        scene = trays(*loads, colour=colour)
        yield Example(scene, "it is red", label=colour == "red")
        yield Example(scene, "the fullest tray", target=loads.index(max(loads)))
        yield Example(scene, "what colour ?", answer=colour)
        yield Example(scene, "how many trays ?", answer=2)
