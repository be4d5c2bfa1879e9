"""Every baseline with random weights, and batches with random true syntax."""

from dataclasses import replace

import torch

from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.nes.settings import Settings
from groundling.models.registry import BUILT_IN, model_class
from tests.models.nes import batches

BASELINES = [name for name, path in BUILT_IN.items() if path.startswith("models.baselines.")]
NAMES = [name for name in BASELINES if name != "linear"]
"""`linear` has no weights but its word vectors, which must be wider than these batches' own."""
LAYOUTS = {
    1: [["find", 0]],
    2: [["find", 1], ["filter", 0]],
    3: [["find", 0], ["find", 2], ["relate", 1]],
    4: [["find", 0], ["find", 2], ["find", 3], ["compare", 1]],
    5: [["find", 0], ["find", 2], ["find", 4], ["relate", 3], ["relate", 1]],
    6: [["find", 5], ["filter", 0], ["find", 2], ["relate", 1], ["filter", 3]],
}


def random_model(name, seed=0):
    torch.manual_seed(seed)
    kind = model_class(name)
    model = kind(batches.SIZES, *[Settings()] * issubclass(kind, EventSemantics))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.15 * torch.randn_like(parameter))
    return model.double().eval()


def annotated(batch):
    lengths = batch.word_mask.sum(1).tolist()
    annotations = {
        "layout": [LAYOUTS[min(length, 6)] for length in lengths],
        "routing": [([[0], [0, 1], [1], []] * length)[:length] for length in lengths],
        "attribute_words": [list(range(0, length, 2)) for length in lengths],
    }
    return replace(batch, annotations=annotations)


def random_batch(region_counts, lengths, seed=0):
    return annotated(batches.random_batch(seed, region_counts, lengths))
