"""The choices that shape an event-semantics model."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from groundling.records import Record

Remedy = Literal[
    "position-prior",
    "delay",
    "plasticity",
    "polarity",
    "neighbours",
    "facet-routing",
    "sparsity",
    "contrast",
    "fragments",
    "open-text",
]
"""The departures from the paper that can be switched off, to measure what each is worth."""
LogicRemedy = Literal[
    "restraints", "frames", "holder-names", "revisions", "races", "speaker", "swaps", "settling"
]
"""Likewise, the parts of the logic's training."""


class Thresholds(Record):
    """Cut-offs that decide a model's answers, and so are saved in its card.

    A card without them was written with these defaults, which must therefore never change.
    """

    least_reliance: float = Field(default=0.3, ge=0)
    """A classifier whose weights have a smaller norm reads nothing."""
    least_share: float = Field(default=0.2, ge=0, le=1)
    """Nor does one whose norm is under this share of its word's largest."""
    least_content: float = Field(default=0.9, ge=0)
    """Above this norm a word is a content word, which negation and "or" can act on."""
    negligible_routing: float = Field(default=0.01, ge=0, le=0.1)
    """A search drops routing weights up to this. The others stay as soft as they were."""
    most_enumerated: int = Field(default=10_000, ge=125)
    """A scene with more assignments than this is searched."""


@dataclass(frozen=True)
class Settings:
    variables: int = 2
    slots: int = 2
    beta: float = 2.0
    ablate: tuple[Remedy | LogicRemedy, ...] = ()
    saw_labels: bool = False
    saw_targets: bool = True
    thresholds: Thresholds = field(default_factory=Thresholds)


def ramp(progress: float, start: float, end: float) -> float:
    """0 until `start`, 1 from `end`, and linear between."""
    return min(max((progress - start) / (end - start), 0.0), 1.0)
