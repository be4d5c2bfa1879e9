"""Checks between rows, and of the picture files that a scene names."""

import os
from collections.abc import Iterable, Iterator

from groundling.data.images import clip_boxes, image_size, load_image
from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError


def check_examples(examples: Iterable[Example]) -> list[Example]:
    """The examples as a list, unless an `id` is repeated or a group crosses splits."""
    return list(iter_checked(examples))


def iter_checked(examples: Iterable[Example]) -> Iterator[Example]:
    """`check_examples` for a stream. The ids 7 and "7" are the same, as they are in a table."""
    place_by_id: dict[str, str] = {}
    first_by_group: dict[str, tuple[str, str]] = {}
    for number, example in enumerate(only_examples(examples), start=1):
        place = example.source or f"row {number}"
        if example.id is not None:
            if (key := str(example.id)) in place_by_id:
                raise GroundlingError(
                    f"{place}: the id {example.id!r} is repeated from {place_by_id[key]}; "
                    "give each row its own"
                )
            place_by_id[key] = place
        if example.group is not None and example.split is not None:
            split, first = first_by_group.setdefault(str(example.group), (example.split, place))
            if split != example.split:
                raise GroundlingError(
                    f"{place}: the group {example.group!r} crosses splits: it is in "
                    f"{example.split} here and in {split} at {first}; keep each group in one split"
                )
        yield example


def only_examples(rows: object) -> Iterator[Example]:
    if not isinstance(rows, Iterable):
        raise GroundlingError(f"give a path or a list of Example, not {type(rows).__name__}")
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, Example):
            raise GroundlingError(f"row {number} must be an Example, not {type(row).__name__}")
        yield row


def picture_fault(scene: Scene, *, decode: bool = False) -> str | None:
    """Why a picture of the scene cannot be read, by its header or, with `decode`, its pixels."""
    try:
        for image in scene.images or (() if scene.image is None else (scene.image,)):
            (load_image if decode else image_size)(image)
    except GroundlingError as error:
        return str(error)
    return None


def check_pictures(scene: Scene) -> None:
    """Check, from headers alone, that a scene's files are pictures and its boxes touch them."""
    for image in scene.images or ():
        if isinstance(image, str | os.PathLike):
            image_size(image)
    if scene.image is not None:
        clip_boxes(scene.boxes or (), image_size(scene.image))
