"""How today's JSON data departs from what a release gave. A new key is no departure."""

import math
from collections.abc import Iterator

TOLERANCE = 2e-4


def departures(released, today, place="") -> Iterator[str]:
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from departures(value, today[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from departures(*pair, f"{place}/{index}")
    elif not _same_value(released, today):
        yield f"{place} was {released!r:.200} and is {today!r:.200}"


def _same_value(released, today) -> bool:
    if type(released) is float and type(today) in (float, int):
        return math.isclose(released, today, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return type(released) is type(today) and released == today
