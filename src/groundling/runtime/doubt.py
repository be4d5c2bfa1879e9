"""A reason to distrust an answer."""

from dataclasses import dataclass, field
from typing import Literal

DoubtKind = Literal["unknown-word", "unfamiliar-form", "unfamiliar-scene", "weak-model"]


@dataclass(frozen=True)
class Doubt:
    """`message` is for people, and `words` are those of the text that it concerns."""

    kind: DoubtKind
    message: str
    words: list[str] = field(default_factory=list)
