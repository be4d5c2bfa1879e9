"""Predicates over sets of numbered objects, written as in the paper: `(on 1+2 4)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from groundling.errors import GroundlingError

_WRITTEN = re.compile(r"\((\S+)((?: [1-9](?:\+[1-9])*){1,2})\)")


class Predicate(NamedTuple):
    """Each argument lists objects by their index, which is one less than their number."""

    name: str
    arguments: tuple[tuple[int, ...], ...]

    def __str__(self) -> str:
        sets = ("+".join(str(index + 1) for index in own) or "none" for own in self.arguments)
        return f"({' '.join([self.name, *sets])})"

    @classmethod
    def from_bits(cls, name: str, first: int, second: int) -> "Predicate":
        return cls(name, (members(first), members(second)) if second else (members(first),))

    @classmethod
    def read(cls, text: object) -> "Predicate":
        match = _WRITTEN.fullmatch(text) if isinstance(text, str) else None
        if match is None:
            raise GroundlingError(f"cannot read the predicate {text!r:.60}; write (on 1+2 4)")
        sets = (own.split("+") for own in match[2].split())
        return cls(match[1], tuple(tuple(int(number) - 1 for number in own) for own in sets))


def members(bits: int) -> tuple[int, ...]:
    return tuple(index for index in range(int(bits).bit_length()) if bits >> index & 1)


def as_bits(indices: Iterable[int]) -> int:
    return sum(1 << index for index in set(indices))
