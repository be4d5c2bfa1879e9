"""The choices that shape an event-semantics model."""

from dataclasses import dataclass
from typing import Literal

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


@dataclass(frozen=True)
class Settings:
    variables: int = 2
    slots: int = 2
    beta: float = 2.0
    ablate: tuple[Remedy, ...] = ()
    saw_labels: bool = False
    saw_targets: bool = True


def ramp(progress: float, start: float, end: float) -> float:
    """0 until `start`, 1 from `end`, and linear between."""
    return min(max((progress - start) / (end - start), 0.0), 1.0)
