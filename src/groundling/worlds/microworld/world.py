"""A micro-world's options."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from groundling.errors import GroundlingError
from groundling.worlds.microworld.language import ATTRIBUTES, Language

Condition: TypeAlias = Literal["weak", "categorical", "descriptive", "strong"]
CONDITIONS: tuple[Condition, ...] = ("weak", "categorical", "descriptive", "strong")


class World(BaseModel):
    """`held_out` is the novel object of every condition but the weak one; `seed` can draw it.

    With `narrowing`, the subject's referents are only those of which the relation is true.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    condition: Condition = "weak"
    max_objects: Annotated[int, Field(ge=2, le=6)] = 4
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    held_out: str | None = None
    narrowing: bool = False
    language: Language = Language()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.held_out is not None:
            if self.condition == "weak":
                raise ValueError("the weak condition holds out no object; choose another")
            read_object(self.held_out, self.language)
        if self.narrowing and self.max_objects < 3:
            raise ValueError("a relation can narrow the set only in scenes of 3 or more objects")
        return self

    @property
    def novel_object(self) -> tuple[int, ...]:
        if self.held_out is not None:
            return read_object(self.held_out, self.language)
        random = np.random.default_rng(self.seed)
        return tuple(int(random.integers(len(words))) for words in self.language.values)


def read_object(text: str, language: Language) -> tuple[int, ...]:
    """The values of `ATTRIBUTES` in a text such as "small red pyramid"."""
    words = text.lower().split()
    found = [[own.index(word) for word in words if word in own] for own in language.values]
    if len(words) != len(ATTRIBUTES) or any(len(values) != 1 for values in found):
        choices = " ".join("|".join(own) for own in language.values)
        raise GroundlingError(f"cannot read the object {text.strip()!r}; write it as {choices}")
    return tuple(values[0] for values in found)


def object_words(values: Iterable[int], language: Language) -> list[str]:
    return [own[value] for own, value in zip(language.values, values, strict=True)]
