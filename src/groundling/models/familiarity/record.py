"""The part of a model's card that its doubts come from."""

from pydantic import Field

from groundling.data.kinds import Kind
from groundling.models.familiarity.forms import Forms
from groundling.records import Record


class Weakness(Record):
    """Validation rows of one kind that were answered poorly: all, or those of a word or outline."""

    kind: Kind
    word: str | None = None
    outline: str | None = None
    n: int = Field(ge=1)
    accuracy: float


class Familiarity(Record):
    forms: Forms
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The least and the most of each of the encoder's measures of a scene."""
    weaknesses: tuple[Weakness, ...] = ()


def poor_below(chance: float) -> float:
    """An accuracy is poor if it is nearer to guessing than to perfect."""
    return (1 + chance) / 2
