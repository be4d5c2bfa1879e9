"""Every shape, colour and relation of the world, with its words."""

from itertools import permutations
from typing import Literal, NamedTuple, TypeAlias, get_args

Family: TypeAlias = Literal["directions", "depth", "size", "shade", "same", "proximity"]
PlainKind: TypeAlias = Literal["existential", "relational", "chain", "referring"]
"""Sentences that say only "there exist things such that ... and ..."."""
LogicalKind: TypeAlias = Literal[
    "count", "universal", "ratio", "comparison", "negated-relation", "nested", "connective",
    "disjunction", "superlative", "ordinal", "holder", "how-many", "which", "selection",
]  # fmt: skip
Kind: TypeAlias = Literal[PlainKind, LogicalKind]
PLAIN_KINDS: tuple[Kind, ...] = get_args(PlainKind)
LOGICAL_KINDS: tuple[Kind, ...] = get_args(LogicalKind)
PHRASE_KINDS: tuple[Kind, ...] = ("referring", "selection")

SHAPES = ("square", "rectangle", "triangle", "pentagon", "cross", "circle", "semicircle", "ellipse")
COLORS = {
    "red": (1.0, 0.0, 0.0),
    "green": (0.0, 1.0, 0.0),
    "blue": (0.0, 0.0, 1.0),
    "yellow": (1.0, 1.0, 0.0),
    "magenta": (1.0, 0.0, 1.0),
    "cyan": (0.0, 1.0, 1.0),
    "gray": (0.5, 0.5, 0.5),
}
ANY_SHAPE = "shape"
FUNCTION_WORDS = ("a", "the", "is", "there", "that", "not", "than", ANY_SHAPE)
HOLDER = "box"
NUMERALS = ("zero", "one", "two", "three", "four", "five")
ORDINALS = {2: "second", 3: "third", 4: "fourth"}
FRACTIONS = {
    (0, 1): "no",
    (1, 4): "a quarter of the",
    (1, 3): "a third of the",
    (1, 2): "half the",
    (2, 3): "two thirds of the",
    (3, 4): "three quarters of the",
    (1, 1): "all",
}
LOGICAL_WORDS = (
    "exactly at least most more less fewer every only as many how what and or if holds in"
)


class Pair(NamedTuple):
    color: str
    shape: str


class Relation(NamedTuple):
    """`sign` is +1 where the subject has more of the `quantity`, or the same category."""

    name: str
    family: Family
    quantity: str
    sign: int
    words: str
    head: str
    """The word that takes the relation's variables."""


RELATIONS = (
    Relation("left", "directions", "x", -1, "to the left of", "left"),
    Relation("right", "directions", "x", 1, "to the right of", "right"),
    Relation("above", "directions", "y", -1, "above", "above"),
    Relation("below", "directions", "y", 1, "below", "below"),
    Relation("behind", "depth", "layer", -1, "behind", "behind"),
    Relation("front", "depth", "layer", 1, "in front of", "front"),
    Relation("smaller", "size", "area", -1, "smaller than", "smaller"),
    Relation("bigger", "size", "area", 1, "bigger than", "bigger"),
    Relation("darker", "shade", "shade", -1, "darker than", "darker"),
    Relation("lighter", "shade", "shade", 1, "lighter than", "lighter"),
    Relation("different-shape", "same", "shape", -1, "a different shape from", "different"),
    Relation("same-shape", "same", "shape", 1, "the same shape as", "same"),
    Relation("different-color", "same", "color", -1, "a different color from", "different"),
    Relation("same-color", "same", "color", 1, "the same color as", "same"),
    Relation("closer", "proximity", "distance", -1, "closer to", "closer"),
    Relation("farther", "proximity", "distance", 1, "farther from", "farther"),
)
RELATION_NAMED = {relation.name: relation for relation in RELATIONS}


class Order(NamedTuple):
    """A ranking by a relation's quantity. It is named by its superlative."""

    name: str
    comparative: str
    """The word for the first of exactly two."""
    relation: Relation


ORDERS = tuple(
    Order(name, comparative, RELATION_NAMED[relation])
    for name, comparative, relation in (
        ("leftmost", "left", "left"),
        ("rightmost", "right", "right"),
        ("uppermost", "upper", "above"),
        ("lowermost", "lower", "below"),
        ("smallest", "smaller", "smaller"),
        ("biggest", "bigger", "bigger"),
        ("darkest", "darker", "darker"),
        ("lightest", "lighter", "lighter"),
        ("closest", "closer", "closer"),
        ("farthest", "farther", "farther"),
    )
)
ORDER_NAMED = {order.name: order for order in ORDERS}
OPPOSITES = {
    one.name: other.name
    for one, other in permutations(RELATIONS, 2)
    if one.quantity == other.quantity and one.family != "same"
}
"""Pairs of relations that hold equally often."""
