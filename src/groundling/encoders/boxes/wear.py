"""What befalls a picture and its boxes on the way from another tool, or another hand."""

import io
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image

from groundling.data.images import clip_boxes, load_image
from groundling.data.schema import Scene

_WORN_SHARE = 0.4
_LARGEST_RESCALED_SIDE = 512


def worn(scene: Scene, seed: int) -> Scene:
    """A scene to train on: often as it is, and else rescaled, compressed and loosely boxed."""
    if scene.image is None or not scene.boxes:
        return scene
    random = np.random.default_rng([seed, zlib.crc32(np.array(scene.boxes).tobytes())])
    if random.random() >= _WORN_SHARE:
        return scene
    picture = load_image(scene.image)
    scene = replace(scene, image=picture, boxes=clip_boxes(scene.boxes, picture.size))
    if random.random() < 0.4 and max(picture.size) <= _LARGEST_RESCALED_SIDE:
        scene = rescaled(scene, 2 ** random.uniform(-0.5, 0.5))
    if random.random() < 0.6:
        scene = as_jpeg(scene, int(random.integers(75, 96)))
    return loosened(scene, 0.25, random) if random.random() < 0.5 else scene


def as_jpeg(scene: Scene, quality: int) -> Scene:
    saved = io.BytesIO()
    _picture(scene).save(saved, "JPEG", quality=quality)
    return replace(scene, image=load_image(Image.open(saved)))


def rescaled(scene: Scene, factor: float) -> Scene:
    picture = _picture(scene)
    width, height = (max(round(side * factor), 1) for side in picture.size)
    scale = np.tile([width / picture.width, height / picture.height], 2)
    boxes = scene.boxes and (np.array(scene.boxes) * scale).tolist()
    return replace(
        scene, image=picture.resize((width, height), Image.Resampling.BICUBIC), boxes=boxes
    )


def loosened(scene: Scene, most_slack: float, random: np.random.Generator) -> Scene:
    """Each side of each box moves out by up to `most_slack` of the box's extent."""
    xyxy = np.array(scene.boxes).reshape(-1, 4)
    extents = xyxy[:, 2:] - xyxy[:, :2]
    xyxy = xyxy + np.hstack([-extents, extents]) * random.uniform(0, most_slack, xyxy.shape)
    return replace(scene, boxes=clip_boxes(xyxy.tolist(), _picture(scene).size))


def _picture(scene: Scene) -> Image.Image:
    assert scene.image is not None
    return load_image(scene.image)
