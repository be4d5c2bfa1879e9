"""Event values for scenes without pixels."""

import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt
from torch import Tensor

from groundling.data.schema import Attributes, Scene
from groundling.encoders.regions.base import Encoder, Facet, RegionArrays, Standardiser
from groundling.encoders.regions.held import HELD_FACETS, SPECIMEN, held_values, specimens
from groundling.errors import GroundlingError
from groundling.records import Record

logger = logging.getLogger(__name__)

POSITION = ("x", "y")
_MOST_CATEGORIES = 1000
_MOST_WARNINGS = 10


class Field(Record):
    """One attribute of the objects. An `optional` one gets a feature that says it is there."""

    name: str
    kind: Literal["category", "quantity", "vector"]
    categories: tuple[bool | str, ...] = ()
    length: NonNegativeInt = 1
    optional: bool = False

    @property
    def size(self) -> int:
        return len(self.categories) or self.length + self.optional

    def describe(self) -> str:
        return f"a list of {self.length} numbers" if self.kind == "vector" else f"a {self.kind}"


class FieldSurvey:
    """Learns the fields from the training scenes."""

    def __init__(self) -> None:
        self._first: dict[str, Field] = {}
        self._categories: dict[str, set[Any]] = {}
        self._counts: dict[str, int] = {}
        self._object_count = 0

    def add(self, objects: Iterable[Attributes]) -> None:
        for index, attributes in enumerate(objects):
            self._object_count += 1
            for name, value in attributes.items():
                if name not in self._first:
                    kind, length = _kind_and_length(value)
                    self._first[name] = Field(name=name, kind=kind, length=length)
                _check_kind(self._first[name], value, index)
                self._counts[name] = self._counts.get(name, 0) + 1
                if isinstance(value, str | bool):
                    self._categories.setdefault(name, set()).add(value)

    def fields(self) -> tuple[Field, ...]:
        for name, values in self._categories.items():
            if len(values) > _MOST_CATEGORIES:
                raise GroundlingError(
                    f"the objects' `{name}` takes {len(values)} different values, too many for a "
                    "category; remove it if it is an identifier, or write numbers without quotes"
                )
        # The position comes first and stays together, as one facet.
        names = sorted(self._first, key=lambda name: (name not in POSITION, name))
        fields = [
            self._first[name].updated(
                categories=tuple(sorted(self._categories.get(name, ()), key=json.dumps)),
                optional=self._counts[name] < self._object_count,
            )
            for name in names
        ]
        if not any(field.size for field in fields):
            raise GroundlingError("the training objects have no attributes to learn from")
        return tuple(field for field in fields if field.size)


class ObjectEncoder(Encoder):
    """One facet for each field, with categories one-hot. An unseen category is all zeros.

    With `held`, two more facets say where a thing lies in its holder. Another marks one
    specimen there of each category of the `counted` fields.
    """

    def __init__(
        self, fields: tuple[Field, ...], *, held: bool = False, counted: tuple[str, ...] = ()
    ) -> None:
        super().__init__()
        self.fields, self.held, self._counted = fields, held, counted
        sizes: dict[str, int] = {}
        for field in fields:
            name = "x, y" if field.name in POSITION else field.name
            sizes[name] = sizes.get(name, 0) + field.size
        self.facets = tuple(Facet(name, size) for name, size in sizes.items())
        self.facets += HELD_FACETS if held else ()
        self.facets += (Facet(SPECIMEN, len(counted)),) if counted else ()
        self.unordered = frozenset(field.name for field in fields if field.categories)
        self.standardise = Standardiser(self.facets)
        self._categories = {field.name: frozenset(field.categories) for field in fields}
        self._warnings: set[str] = set()

    def read(self, scene: Scene) -> RegionArrays:
        assert scene.objects is not None
        rows = [
            [number for field in self.fields for number in _numbers(field, attributes, index)]
            for index, attributes in enumerate(scene.objects)
        ]
        for warning in self._unseen(scene.objects):
            if warning not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
                self._warnings.add(warning)
                logger.warning(warning)
        values = np.array(rows, np.float32).reshape(-1, sum(field.size for field in self.fields))
        if self.held:
            values = np.hstack([values, held_values(scene.objects, scene.parents)])
        if self._counted:
            values = np.hstack([values, specimens(scene.objects, scene.parents, self._counted)])
        return {"values": values}

    def measures(self, regions: RegionArrays) -> dict[str, NDArray[np.float32]]:
        """Each numeric field's values, in the objects that have it."""
        values, start, measures = np.asarray(regions["values"], np.float32), 0, {}
        for field in self.fields:
            own, start = values[:, start : start + field.size], start + field.size
            if not field.categories:
                measures[field.name] = own[own[:, -1] > 0, :-1] if field.optional else own
        return measures

    def _unseen(self, objects: Iterable[Attributes]) -> Iterator[str]:
        for attributes in objects:
            for name, value in attributes.items():
                known = self._categories.get(name)
                if known is None:
                    yield f"no training object had the attribute {name!r:.40}, so it is ignored"
                elif known and value not in known:
                    yield f"no training object had {value!r:.40} as its `{name}`"

    def adapt(self, regions: dict[str, Tensor]) -> None:
        self.standardise.adapt(regions["values"])

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        values: Tensor = self.standardise(regions["values"])
        return values


def _kind_and_length(value: object) -> tuple[Literal["category", "quantity", "vector"], int]:
    if isinstance(value, str | bool):
        return "category", 1
    return ("vector", len(value)) if isinstance(value, tuple) else ("quantity", 1)


def _check_kind(field: Field, value: object, index: int) -> None:
    if _kind_and_length(value) != (field.kind, field.length):
        raise GroundlingError(
            f"`{field.name}` of object {index} is {value!r:.60}, "
            f"but in the training objects it is {field.describe()}"
        )


def _numbers(field: Field, attributes: Attributes, index: int) -> list[Any]:
    value = attributes.get(field.name)
    if value is None:
        if not field.optional:
            raise GroundlingError(
                f"object {index} has no `{field.name}`, which every training object had"
            )
        return [0.0] * field.size
    _check_kind(field, value, index)
    if field.categories:
        return [value == category for category in field.categories]
    return [*(value if isinstance(value, tuple) else [value]), *[1.0] * field.optional]
