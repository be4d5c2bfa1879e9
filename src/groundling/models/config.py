"""What a user may set about a model and its training."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from groundling.errors import GroundlingError, first_problem
from groundling.models.nes.settings import LogicRemedy, Remedy
from groundling.records import Record

_MOST_WORD_SIZE = 4096
_Place = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value),
]


class Config(Record):
    """None means that the value is chosen from the data. docs/commands.md describes each."""

    variables: int | None = Field(default=None, ge=1, le=5)
    slots: int | None = Field(default=None, ge=1, le=3)
    encoder: _Place = "auto"
    grid: int = Field(default=3, ge=2, le=7)
    word_size: int = Field(default=64, ge=1)
    word_vectors: _Place | None = None
    beta: float = Field(default=2.0, gt=0, le=16)
    steps: int | None = Field(default=None, ge=1)
    attempts: int = Field(default=3, ge=1)
    batch_size: int = Field(default=128, ge=1)
    passes: int | None = Field(default=None, ge=1, le=1024)
    learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float | None = Field(default=None, ge=0)
    threads: int = Field(default=1, ge=1, le=1024)
    ablate: tuple[Literal[Remedy, LogicRemedy], ...] = ()
    semantics: Literal["auto", "conjunctive", "logic"] = "auto"
    respell: bool = False
    """True for a new model. The card of an earlier one lacks it, and so answers as it did."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.slots and self.variables and self.slots > self.variables:
            raise ValueError("`slots` cannot be more than `variables`")
        # Pretrained vectors bring their own width, whatever it is.
        if self.word_vectors is None and self.word_size > _MOST_WORD_SIZE:
            raise ValueError(f"`word_size` cannot be more than {_MOST_WORD_SIZE}")
        return self


def configure(values: Mapping[str, Any] | None) -> Config:
    try:
        config = Config.model_validate(values or {})
    except ValidationError as error:
        keys = ", ".join(Config.model_fields)
        raise GroundlingError(f"bad configuration: {first_problem(error)}. Keys: {keys}") from error
    return config if "respell" in config.model_fields_set else config.updated(respell=True)
