"""What to generate."""

import random
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from groundling.worlds.shapeworld.vocabulary import (
    COLORS,
    LOGICAL_KINDS,
    ORDERS,
    PHRASE_KINDS,
    PLAIN_KINDS,
    SHAPES,
    Family,
    Kind,
    Pair,
)


class ShapeWorldOptions(BaseModel):
    """The defaults follow the original ShapeWorld. docs/worlds.md describes each option."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(default=0, ge=0)
    scenes: int = Field(default=20000, ge=0)
    validation_scenes: int = Field(default=1000, ge=0)
    test_scenes: int = Field(default=1000, ge=0)
    sentences: int = Field(default=8, ge=1)
    input: Literal["pixels", "objects"] = "pixels"
    size: int = Field(default=100, ge=32, le=1024)
    min_objects: int = Field(default=1, ge=1)
    max_objects: int = Field(default=8, ge=1, le=36)
    task: Literal["a", "b"] = "a"
    hue_jitter: bool = False
    held_out_seed: int = Field(default=0, ge=0)
    held_out_fold: int = Field(default=0, ge=0, lt=len(SHAPES))
    held_out_count: int = Field(default=len(COLORS), ge=1, le=len(COLORS))
    held_out: tuple[str, ...] = ()
    negation: bool = False
    relations: tuple[Family, ...] = Field(default=("directions",), min_length=1)
    kinds: tuple[Kind, ...] = Field(default=("existential", "relational"), min_length=1)
    language: Literal["english", "invented"] = "english"

    @field_validator("relations", "kinds", "held_out", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: ValidationInfo) -> Any:
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(i, str) for i in items):
            return value
        names = [" ".join(name.split()) for item in items for name in item.split(",")]
        if "all" in names and info.field_name != "held_out":
            names.remove("all")
            names[:0] = get_args(Family) if info.field_name == "relations" else PLAIN_KINDS
        if "logic" in names and info.field_name == "kinds":
            names.remove("logic")
            names[:0] = [kind for kind in get_args(Kind) if kind not in PHRASE_KINDS]
        return tuple(dict.fromkeys(names))

    @field_validator("held_out")
    @classmethod
    def _check_pairs(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            color, _, shape = name.partition(" ")
            if color not in COLORS or shape not in SHAPES:
                raise ValueError(
                    f"{name!r} is not a colour ({', '.join(COLORS)}) "
                    f"followed by a shape ({', '.join(SHAPES)})"
                )
        seen = [(c, s) for c in COLORS for s in SHAPES if f"{c} {s}" not in names]
        if len({c for c, _ in seen}) < len(COLORS) or len({s for _, s in seen}) < len(SHAPES):
            raise ValueError("every colour and every shape must stay in at least one seen pair")
        return names

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.min_objects > self.max_objects:
            raise ValueError("min_objects is more than max_objects")
        if self.scenes + self.validation_scenes + self.test_scenes == 0:
            raise ValueError("there are no scenes to generate")
        picks_pairs = self.held_out or self.held_out_seed or self.held_out_fold
        if self.task != "b" and (picks_pairs or self.held_out_count != len(COLORS)):
            raise ValueError("pairs are held out only in task b")
        if "chain" in self.kinds and self.relations == ("proximity",):
            raise ValueError("chains need a two-place relation, and proximity has three places")
        if "nested" in self.kinds and self.relations == ("proximity",):
            raise ValueError("nested needs a two-place relation, and proximity has three places")
        ranks = any(order.relation.family in self.relations for order in ORDERS)
        if not ranks and {"superlative", "ordinal"} & set(self.kinds):
            raise ValueError(
                "superlatives and ordinals need directions, size, shade or proximity as relations"
            )
        three = "chain" in self.kinds or (
            "relational" in self.kinds and "proximity" in self.relations
        )
        needed = 3 if three or self.is_logical else 2 if "relational" in self.kinds else 1
        if self.max_objects < needed:
            raise ValueError(f"these sentences need max_objects of at least {needed}")
        return self

    @property
    def is_logical(self) -> bool:
        """Whether any kind goes beyond "there exist things such that ... and ..."."""
        return any(kind in LOGICAL_KINDS for kind in self.kinds)

    @property
    def held_out_pairs(self) -> tuple[Pair, ...]:
        """The pairs that only test scenes show.

        The folds of one seed are disjoint, and each gives every colour a different shape.
        """
        if self.task != "b":
            return ()
        if self.held_out:
            return tuple(Pair(*name.split()) for name in self.held_out)
        rng = random.Random(f"held out {self.held_out_seed}")
        colors, shapes = rng.sample(list(COLORS), len(COLORS)), rng.sample(SHAPES, len(SHAPES))
        return tuple(
            Pair(color, shapes[(index + self.held_out_fold) % len(shapes)])
            for index, color in enumerate(colors[: self.held_out_count])
        )
