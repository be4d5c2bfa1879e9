"""Loose boxes, compression and pale pictures."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from groundling.data.schema import Scene
from groundling.encoders.boxes import wear
from groundling.encoders.boxes.proposals import propose_boxes
from groundling.encoders.regions.appearance import appearance
from groundling.encoders.regions.crops import CropEncoder
from groundling.encoders.regions.tightening import tightened
from groundling.errors import GroundlingError


def drawing():
    picture = Image.new("RGB", (100, 100), "black")
    pen = ImageDraw.Draw(picture)
    pen.rectangle([10, 10, 29, 29], "red")
    pen.rectangle([31, 12, 49, 29], "red")
    pen.rectangle([50, 50, 89, 89], outline="white", width=2)
    pen.ellipse([64, 64, 75, 75], "blue")
    return picture


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ([6, 7, 34, 33], [10, 10, 30, 30]),
        ([45, 44, 96, 95], [50, 50, 90, 90]),
        ([5, 60, 30, 90], [5, 60, 30, 90]),
    ],
    ids=["beside its like", "a frame round a thing", "round nothing"],
)
def test_a_loose_box_is_drawn_in(loose, tight):
    xyxy = np.array([loose], np.float32)
    assert tightened(appearance(drawing(), xyxy).form, xyxy)[0] == pytest.approx(tight, abs=2)


def test_only_a_newer_encoder_reads_loose_and_tight_boxes_alike():
    scene = Scene(image=drawing(), boxes=[[10, 10, 30, 30], [6, 7, 34, 33]])
    for tightens in (False, True):
        tight, loose = CropEncoder(tightens=tightens).read(scene)["measured"][:, 2]
        assert (abs(tight - loose) < 0.015) == tightens


def test_wear_is_seeded_and_spares_most_scenes():
    scenes = [Scene(image=drawing(), boxes=[[10, 10, 30, 30 + i / 100]]) for i in range(60)]
    once, again = ([wear.worn(scene, 0) for scene in scenes] for _ in range(2))
    assert [scene.boxes for scene in once] == [scene.boxes for scene in again]
    assert 10 < sum(one is not scene for one, scene in zip(once, scenes, strict=True)) < 35


def test_a_pale_photograph_is_refused_but_uneven_light_is_not():
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(120, 160)), 3)
    with pytest.raises(GroundlingError, match="needs boxes or a detector"):
        propose_boxes(Image.fromarray((230 + 6 * clouds / clouds.std()).astype(np.uint8)))
    lit = np.tile(np.linspace(215, 240, 160), (120, 1)).astype(np.uint8)
    lit[40:70, 50:80] = 30
    assert propose_boxes(Image.fromarray(lit)) == [(50, 40, 80, 70)]
