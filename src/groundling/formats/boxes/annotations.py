"""What every reader of box annotations yields."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from groundling.data.images import Corners
from groundling.data.schema import tidy_name
from groundling.errors import GroundlingError


@dataclass(frozen=True)
class NamedBox:
    name: str
    xyxy: Corners
    """As the file gives it: not clipped, and possibly empty."""
    score: float | None = None
    """A detector's confidence, as the file gives it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", tidy_name(self.name))


@dataclass(frozen=True)
class Listing:
    """One picture as an annotation file describes it, before the picture is looked for."""

    file: Path
    image_names: Sequence[str]
    """What the picture may be called, best first."""
    boxes: Sequence[NamedBox]
    size: tuple[float, float] | None = None
    """The width and height that the file states."""
    in_fractions: bool = False
    """Whether boxes are fractions of the picture's sides, rather than pixels."""
    embedded_image: str | None = field(default=None, repr=False)
    """The picture's file, in base64."""
    split: str | None = None
    """Set where the format says so in some other way than by folder names."""
    sure_names: int = 1
    """How many of `image_names` are more than a last resort."""
    is_drawn_upright: bool = False
    """Whether the tool is known to draw after EXIF rotation, whatever size it states."""
    names_its_picture: bool = True
    """False if `image_names` are only guessed, from the file's own name or from a number."""


class Tally:
    """Counts what an import left out or changed, and keeps the first case of each kind."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, kind: str, case: object) -> None:
        self.counts[kind] += 1
        self._first.setdefault(kind, str(case))

    def rename(self, old: str, new: str) -> None:
        self._first = {kind: case.replace(old, new) for kind, case in self._first.items()}

    def lines(self) -> list[str]:
        return [f"{kind}: {n:,} (first: {self._first[kind]})" for kind, n in self.counts.items()]


def stated_size(width: float | None, height: float | None) -> tuple[float, float] | None:
    """Tools write 0 by 0 where they do not know."""
    return (width, height) if width and height and min(width, height) >= 1 else None


def stated_score(*written: object) -> float | None:
    """The first of these that is a number. Formats leave such fields free for other uses."""
    for value in written:
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            with suppress(ValueError):
                return float(str(value).replace(",", "."))
    return None


def parse_number(text: str, what: str) -> float:
    """A coordinate in a text format. Tools in some locales write a decimal comma."""
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise GroundlingError(
            f"{what} is {text!r}, whose comma could mark decimals or thousands; "
            "use a decimal point, and no separator for thousands"
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise GroundlingError(f"{what} must be a number, not {text!r:.40}") from None
    if not abs(value) < 1e15:
        raise GroundlingError(f"{what} is not finite or is too large ({text:.40})")
    return value
