"""Controls that show why a model does as it does."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from groundling.data.schema import Example
from groundling.grounder import Grounder
from groundling.models.building import vocabulary_of
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.storage import read_model
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.vocabulary import COLORS, Pair


def with_misled_router(folder: Path) -> Grounder:
    """A `nes-paper` model whose router is shown the next colour word in place of each one.

    The classifiers still get the right word. So only a model that passes a colour's identity
    through its routing weights can lose by it.
    """
    card, network = read_model(folder)
    assert isinstance(network.model, PaperNes)
    vocabulary = vocabulary_of(card)
    spellings = [torch.tensor([vocabulary.rows(word)]) for word in COLORS]
    colours = torch.cat([network.eval().embedding(one) for one in spellings]).detach()

    def mislead(_: object, inputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        words, word_mask = inputs
        known = colours.to(words)
        is_colour = torch.isclose(words[:, :, None], known, atol=1e-4).all(-1).to(words)
        return words + is_colour @ (known.roll(-1, 0) - known), word_mask

    network.model.context.register_forward_pre_hook(mislead)
    return Grounder(card, network)


def without_naming(examples: Iterable[Example], fold: int) -> list[Example]:
    """Task B's rows, less those outside the test that name a held-out pair: all are false."""
    pairs = ShapeWorldOptions(task="b", held_out_fold=fold).held_out_pairs
    return [row for row in examples if row.split == "test" or not _names_one(row, pairs)]


def _names_one(row: Example, pairs: Sequence[Pair]) -> bool:
    """Whether both words of a pair are said of the same thing."""
    routed = zip((row.text or "").split(), row.annotations["routing"], strict=True)
    said = {(word, *variables) for word, variables in routed}
    return any(
        (pair.shape, *variables) in said
        for pair in pairs
        for word, *variables in said
        if word == pair.color
    )


def shape_first(examples: Iterable[Example], fold: int) -> list[Example]:
    """Rows whose layouts only ever use a colour word to filter what a shape word has found."""
    rows = []
    for row in examples:
        words, layout = (row.text or "").split(), [*map(list, row.annotations["layout"])]
        for step, following in pairwise(layout):
            if (step[0], following[0]) == ("find", "filter"):
                step[1], following[1] = following[1], step[1]
        if not any(module == "find" and words[word] in COLORS for module, word in layout):
            rows.append(replace(row, annotations={"layout": layout}))
    return rows


class Control(NamedTuple):
    """Task B with other rows, which `change` makes from the usual ones and their fold."""

    title: str
    change: Callable[[Iterable[Example], int], list[Example]]


CONTROLS = {
    "b-unnamed": Control("B, pairs never named", without_naming),
    "b-shape-first": Control("B, colours only filter", shape_first),
}
