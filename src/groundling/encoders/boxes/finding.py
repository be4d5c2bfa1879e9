"""The pictures and boxes of a scene, and where each box lies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from groundling.data.images import clip_boxes, load_image
from groundling.data.kinds import BoxSource
from groundling.data.schema import Box, Scene
from groundling.encoders.boxes.proposals import propose_boxes

BoxFinder = Callable[[Image.Image], Sequence[Box]]


class Detections(list[Box]):
    """Boxes with a detector's confidence in each, and their classes if it can name them."""

    def __init__(
        self, boxes: Sequence[Box], scores: Sequence[float], names: Sequence[str] | None
    ) -> None:
        super().__init__(boxes)
        self.scores, self.names = scores, names


def pictures_with_boxes(scene: Scene) -> Iterator[tuple[Image.Image, NDArray[np.float32]]]:
    """Each picture with its [region, xyxy] boxes. One of `images` is a single region."""
    if scene.image is not None:
        assert scene.boxes is not None
        picture = load_image(scene.image)
        yield picture, np.array(clip_boxes(scene.boxes, picture.size), np.float32).reshape(-1, 4)
    for source in scene.images or ():
        picture = load_image(source)
        yield picture, np.array([[0, 0, *picture.size]], np.float32)


def centres_and_extents(xyxy: NDArray[np.float32], size: tuple[int, int]) -> NDArray[np.float32]:
    """[region, 4]: x, y, width and height, as fractions of the picture."""
    corners = xyxy.reshape(-1, 2, 2) / np.array(size, np.float32)
    return np.concatenate([corners.mean(1), corners[:, 1] - corners[:, 0]], axis=1)


def with_regions(scene: Scene, detector: BoxFinder | None) -> tuple[Scene, BoxSource | None]:
    """The scene, with boxes found if it is a picture that has none, and its boxes' source."""
    if scene.image is None:
        return scene, None
    if scene.boxes is not None:
        return scene, "given"
    boxes = (detector or propose_boxes)(load_image(scene.image))
    scene = replace(scene, boxes=boxes)
    if isinstance(boxes, Detections):
        scene = replace(scene, names=boxes.names, scores=boxes.scores)
    return scene, "detected" if detector else "proposed"
