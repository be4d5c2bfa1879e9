"""Task B without its trap: no sentence in training says that a held-out pair is absent."""

from collections.abc import Iterable, Sequence

from groundling.data.schema import Example
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.vocabulary import Pair


def without_naming(examples: Iterable[Example], fold: int) -> list[Example]:
    """The test rows stay whole, so the two trainings are compared on one test."""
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
