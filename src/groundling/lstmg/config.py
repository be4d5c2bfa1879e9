"""The grounding network's settings, which include all that the paper leaves open."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from groundling.errors import GroundlingError, first_problem
from groundling.lstmg.network import Recurrence
from groundling.records import Record

_Positive = Annotated[float, Field(gt=0)]


class LayerConfig(Record):
    cells: Annotated[int, Field(ge=1, le=2048)]
    recurrence: Recurrence
    initial_scale: Annotated[float, Field(ge=0, le=100)]
    forget_bias: float
    input_bias: float = 0.0
    rate_factor: _Positive = 1.0


class Config(Record):
    """Make one with `configure`, which fills in the chosen trainer's defaults."""

    trainer: Literal["lstmg", "bptt"]
    trials: Annotated[int, Field(ge=1)]
    learning_rate: _Positive
    warm_down: Annotated[float, Field(ge=0, le=1)] = 0.6
    batch_size: Annotated[int, Field(ge=1, le=1024)] = 64
    visual: LayerConfig
    lexical: LayerConfig
    phrasal: LayerConfig
    integration: LayerConfig
    output_scale: Annotated[float, Field(ge=0, le=100)] = 0.3
    output_rate_factor: _Positive = 1.0
    connection_probability: Annotated[float, Field(gt=0, le=1)] = 0.7
    visual_wiring: Literal["by-attribute", "random"] = "by-attribute"
    phoneme_coding: Literal["binary", "signed"] = "binary"
    schedule: Literal["staged", "listening", "continuous"] = "staged"
    teacher_forcing: bool = True
    defer_paused: bool = True
    fresh_trials: bool = True
    checkpoint_trials: Annotated[int, Field(ge=1)] = 100_000


def _layer(cells: int, recurrence: Recurrence, scale: float, forget_bias: float) -> dict[str, Any]:
    return {
        "cells": cells,
        "recurrence": recurrence,
        "initial_scale": scale,
        "forget_bias": forget_bias,
    }


_LAYERS = {
    "visual": _layer(64, "peephole", 1.0, 3.0),
    "lexical": _layer(32, "ungated", 1.0, 0.0),
    "phrasal": _layer(48, "ungated", 0.5, 2.0),
    "integration": _layer(112, "peephole", 0.5, 0.0),
}
# The rule teaches the auditory layers only through the last phoneme. At the full rate they drift,
# and now and then lose what they had learned.
_LOCAL_RULE = {
    "visual": {"forget_bias": 5.0, "input_bias": -2.0, "rate_factor": 3.0},
    "lexical": {"rate_factor": 0.1},
    "phrasal": {"rate_factor": 0.4},
    "integration": {"rate_factor": 2.0},
}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "lstmg": {"trials": 3_000_000, "learning_rate": 0.04, **_LOCAL_RULE},
    "bptt": {"trials": 750_000, "learning_rate": 0.01},
}


def configure(overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults with these changes. A layer's settings can be changed one at a time."""
    overrides = dict(overrides or {})
    trainer = str(overrides.get("trainer", "lstmg"))
    settings: dict[str, Any] = {"trainer": trainer, **_LAYERS}
    for name, value in [*_DEFAULTS.get(trainer, {}).items(), *overrides.items()]:
        partial = isinstance(settings.get(name), dict) and isinstance(value, Mapping)
        settings[name] = {**settings[name], **value} if partial else value
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise GroundlingError(f"in the LSTM-g configuration, {first_problem(error)}") from error
