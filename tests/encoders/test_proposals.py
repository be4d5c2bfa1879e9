import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

from groundling.data.images import load_image
from groundling.encoders.boxes.proposals import propose_boxes
from groundling.errors import GroundlingError
from groundling.worlds.shapeworld import ShapeWorldOptions, generate


def as_jpeg(image):
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=85)
    return Image.open(saved)


def with_noise(image):
    noise = np.random.default_rng(0).normal(0, 4, (100, 100, 3))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


CHANGES = {
    "unchanged": lambda image: image,
    "pale": lambda i: Image.fromarray((230 - np.asarray(i) * [0.8, 0.7, 0.6]).astype(np.uint8)),
    "noisy": with_noise,
    "jpeg": as_jpeg,
    "enlarged": lambda image: image.resize((600, 500), Image.Resampling.BICUBIC),
}


def matches(true, found):
    low = np.maximum(true[:, None, :2], found[None, :, :2])
    shared = (np.minimum(true[:, None, 2:], found[None, :, 2:]) - low).clip(0).prod(axis=2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (true, found)]
    iou = shared / (areas[0][:, None] + areas[1] - shared)
    return (iou[linear_sum_assignment(-iou)] >= 0.5).sum()


@pytest.mark.parametrize("change", CHANGES)
def test_generated_objects_are_found(change):
    options = ShapeWorldOptions(scenes=30, validation_scenes=0, test_scenes=0, sentences=1)
    matched = true_count = found_count = 0
    for example in generate(options):
        image = CHANGES[change](load_image(example.scene.image))
        found = np.array(propose_boxes(image)) * 100 / (image.size * 2)
        matched += matches(np.array(example.scene.boxes), found)
        true_count += len(example.scene.boxes)
        found_count += len(found)
    assert matched / true_count > 0.97
    assert matched / found_count > 0.95


@pytest.mark.parametrize("second", [(0, 0, 200), (150, 0, 0)], ids=["colour", "shade"])
def test_touching_objects_are_split(second):
    image = Image.new("RGB", (90, 60), "white")
    ImageDraw.Draw(image).rectangle([10, 10, 39, 39], (220, 0, 0))
    ImageDraw.Draw(image).rectangle([35, 20, 59, 49], second)
    assert propose_boxes(image) == [(10, 10, 40, 40), (35, 20, 60, 50)]


def test_one_large_object_is_not_a_photograph():
    image = Image.new("L", (100, 100), 255)
    ImageDraw.Draw(image).rectangle([10, 10, 89, 89], 0)
    assert propose_boxes(image) == [(10, 10, 90, 90)]


@pytest.mark.parametrize("size", [(1, 1), (2000, 3), (50, 50)])
def test_a_blank_picture_has_no_boxes(size):
    assert propose_boxes(Image.new("RGB", size, "teal")) == []


def test_a_picture_without_a_plain_background_is_refused():
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(120, 160, 3)), (5, 5, 0))
    image = Image.fromarray((128 + 50 * clouds / clouds.std()).clip(0, 255).astype(np.uint8))
    with pytest.raises(GroundlingError, match="needs boxes or a detector"):
        propose_boxes(image)


def test_a_patterned_board_on_a_plain_table_is_refused():
    pixels = np.full((100, 100), 255, dtype=np.uint8)
    pixels[10:90, 10:90] = np.kron(np.arange(16).reshape(4, 4) * 12, np.ones((20, 20)))
    with pytest.raises(GroundlingError, match="needs boxes or a detector"):
        propose_boxes(Image.fromarray(pixels))


def test_photographs_are_refused(shared_data):
    photographs = sorted((shared_data / "chess").rglob("*.jpg"))[::30]
    assert photographs
    for path in photographs:
        with pytest.raises(GroundlingError, match="needs boxes or a detector"):
            propose_boxes(load_image(path))
