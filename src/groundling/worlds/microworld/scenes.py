"""Scenes written as text."""

from typing import Any

from groundling.data.schema import Scene
from groundling.errors import GroundlingError
from groundling.worlds.microworld.language import ATTRIBUTES
from groundling.worlds.microworld.positions import stacked


def scene_from_text(text: str) -> Scene:
    """Read "small red pyramid, large blue block", in which each object is on the next.

    Or give every object its x and y: "small red pyramid 0.5 0.3, large blue block 0.1 0.9".
    """
    parts = [part.lower().split() for part in text.split(",")]
    objects: list[dict[str, Any]] = []
    for words, point in zip(parts, stacked(len(parts)), strict=True):
        try:
            if len(words) not in (3, 5) or len(words) != len(parts[0]):
                raise ValueError
            x, y = map(float, words[3:] or point)
        except ValueError:
            raise GroundlingError(
                f"cannot read the object {' '.join(words)!r}; separate objects with commas, and "
                "give each a size, a color and a shape, then x and y for all of them or for none"
            ) from None
        objects.append({**dict(zip(ATTRIBUTES, words, strict=False)), "x": x, "y": y})
    return Scene(objects=objects)
