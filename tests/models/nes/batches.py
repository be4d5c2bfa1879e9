"""Random models and inputs, in double precision."""

import torch

from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.settings import Settings
from groundling.runtime.interface import Facet, ModelInput, Sizes

SIZES = Sizes(word=6, facets=(Facet("position", 2), Facet("look", 4), Facet("hue", 1)))
SPELLINGS = 7


def random_model(name, seed, variables=2, slots=2, **settings):
    torch.manual_seed(seed)
    settings = Settings(variables=variables, slots=slots, **settings)
    model = Nes(SIZES, settings) if name == "nes" else PaperNes(SIZES, settings, hidden_size=9)
    with torch.no_grad():
        # A new model's words read nothing, which would make every comparison trivial.
        for parameter in model.parameters():
            parameter.add_(0.15 * torch.randn_like(parameter))
    return model.double().eval()


def random_batch(seed, region_counts, lengths):
    """Sentences take the scenes in turn. Padding holds noise."""
    random = torch.Generator().manual_seed(seed)
    regions, words = max(*region_counts, 1), max(lengths)
    return ModelInput(
        word_vectors=torch.randn(SPELLINGS, SIZES.word, generator=random).double(),
        word_index=torch.randint(SPELLINGS, (len(lengths), words), generator=random),
        word_mask=torch.arange(words) < torch.tensor(lengths)[:, None],
        events=torch.randn(len(region_counts), regions, SIZES.event, generator=random).double(),
        region_mask=torch.arange(regions) < torch.tensor(region_counts)[:, None],
        scene_index=torch.arange(len(lengths)) % len(region_counts),
    )


def alone(batch, row):
    """One sentence with its scene, and no padding."""
    scene = batch.scene_index[row]
    words, regions = int(batch.word_mask[row].sum()), max(int(batch.region_mask[scene].sum()), 1)
    return ModelInput(
        batch.word_vectors,
        batch.word_index[row, None, :words],
        batch.word_mask[row, None, :words],
        batch.events[scene, None, :regions],
        batch.region_mask[scene, None, :regions],
        torch.zeros(1, dtype=torch.long),
    )
