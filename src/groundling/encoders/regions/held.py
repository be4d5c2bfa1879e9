"""Where a held thing lies: against its holder's edges, and among the other things held there."""

import json
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from groundling.data.schema import Attributes
from groundling.encoders.regions.base import Facet

_CONTACT_WIDTH = 0.005
"""As a fraction of the holder."""
_PLACES = 3
_ROUNDING = 1e-9

CONTACT = Facet("contact with holder", 6)
PLACE = Facet("place in holder", 4 * _PLACES)
HELD_FACETS = (CONTACT, PLACE)
SPECIMEN = "specimen in holder"


def held_values(
    objects: Sequence[Attributes], parents: Sequence[int | None] | None
) -> NDArray[np.float32]:
    """[region, feature] for both facets. Zeros for a thing that is not held or has no position."""
    values = np.zeros((len(objects), CONTACT.size + PLACE.size), np.float32)
    boxes = np.array([_box(attributes) for attributes in objects]).reshape(-1, 4)
    placed = ~np.isnan(boxes[:, :2]).any(1)
    holders = np.array([-1 if one is None else one for one in parents or [None] * len(objects)])
    for holder in set(parents or ()) - {None}:
        held = placed & (holders == holder)
        values[held] = np.hstack([_contact(boxes[held], boxes[holder]), _place(boxes[held, :2])])
    return values


def specimens(
    objects: Sequence[Attributes], parents: Sequence[int | None] | None, names: Sequence[str]
) -> NDArray[np.float32]:
    """[region, name]: 1 for just one thing of each category in a holder, whatever their order.

    To count these is to count the categories, as "a box with two colours" does.
    """
    values = np.zeros((len(objects), len(names)), np.float32)
    held = [(region, holder) for region, holder in enumerate(parents or ()) if holder is not None]
    held.sort(key=lambda pair: zlib.crc32(json.dumps(sorted(objects[pair[0]].items())).encode()))
    for column, name in enumerate(names):
        chosen = {
            (holder, objects[region][name]): region
            for region, holder in held
            if name in objects[region]
        }
        values[[*chosen.values()], column] = 1
    return values


def _box(attributes: Attributes) -> list[float]:
    """The centre and the extent, with NaN for what is not given as a number."""
    values = (attributes.get(name) for name in ("x", "y", "width", "height"))
    return [value if isinstance(value, float) else np.nan for value in values]


def _contact(boxes: NDArray[np.float64], holder: NDArray[np.float64]) -> NDArray[np.float64]:
    """[thing, 6]: with the left, top, right and bottom edges, then the nearest two of them."""
    if np.isnan(holder).any() or (holder[2:] <= 0).any():
        holder = np.array([0.5, 0.5, 1.0, 1.0])
    offsets = (boxes[:, :2] - holder[:2]) / holder[2:]
    room = (1 - np.nan_to_num(boxes[:, 2:]) / holder[2:]) / 2
    # A thing that sticks out touches the edge.
    gaps = np.hstack([room + offsets, room - offsets]).clip(min=0)
    return np.asarray(np.exp(-np.hstack([gaps, np.sort(gaps)[:, :2]]) / _CONTACT_WIDTH))


def _place(centres: NDArray[np.float64]) -> NDArray[np.bool_]:
    """[thing, direction x place]: whether 0, 1 or 2 others lie beyond it, towards each edge."""
    outwards = np.hstack([-centres, centres])  # [thing, direction]
    beyond = (outwards[None] > outwards[:, None] + _ROUNDING).sum(1)
    return np.asarray(beyond[..., None] == np.arange(_PLACES)).reshape(-1, PLACE.size)
