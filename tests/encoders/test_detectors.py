import json

import numpy as np
import pytest
import torch
from PIL import Image

from groundling.data.schema import Scene
from groundling.encoders.boxes.detectors import (
    Detector,
    OwlVit,
    _without_timm,
    overlaps,
    suppress_overlaps,
)
from groundling.encoders.boxes.finding import with_regions
from groundling.encoders.hub import HubModel
from groundling.errors import GroundlingError
from tests import tiny_models

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 300, 3), np.uint8))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("make", [tiny_models.detr, tiny_models.owl_vit])
def test_boxes_are_inside_the_picture_and_cached(make, tmp_path, monkeypatch):
    folder = make(tmp_path / "model")
    boxes = Detector(folder).boxes(PICTURE)
    assert boxes
    assert all(0 <= x0 < x1 <= 300 and 0 <= y0 < y1 <= 30 for x0, y0, x1, y1 in boxes)
    monkeypatch.delattr(HubModel, "load")
    assert Detector(folder).boxes(PICTURE) == boxes


def test_owl_vit_boxes_are_in_the_pictures_own_pixels(tmp_path):
    boxes = np.array(Detector(tiny_models.owl_vit(tmp_path / "model")).boxes(PICTURE))
    # transformers centres the first patch's prior a third of the way across, and a third wide.
    assert np.abs(boxes - [50, 5, 150, 15]).max(axis=1).min() < 0.5


def test_weights_that_do_not_fit_the_backbone_are_refused(tmp_path):
    folder = tiny_models.detr(tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    del config["backbone_config"]
    (folder / "config.json").write_text(json.dumps(config | {"backbone": "resnet50"}))
    with pytest.raises(GroundlingError, match="weights are missing"):
        Detector(folder).boxes(PICTURE)
    (folder / "config.json").write_text(json.dumps(config | {"backbone": "convnext_tiny"}))
    with pytest.raises(GroundlingError, match="needs timm"):
        Detector(folder).boxes(PICTURE)


@pytest.mark.parametrize(
    ("timm", "ours"),
    [
        ("conv1.weight", "embedder.embedder.convolution.weight"),
        ("bn1.running_var", "embedder.embedder.normalization.running_var"),
        ("layer3.5.conv2.weight", "encoder.stages.2.layers.5.layer.1.convolution.weight"),
        ("layer1.0.bn3.bias", "encoder.stages.0.layers.0.layer.2.normalization.bias"),
        ("layer2.0.downsample.0.weight", "encoder.stages.1.layers.0.shortcut.convolution.weight"),
        ("layer2.0.downsample.1.bias", "encoder.stages.1.layers.0.shortcut.normalization.bias"),
    ],
)
def test_timm_names_are_translated(timm, ours):
    prefix = "model.backbone.conv_encoder.model."
    assert _without_timm(prefix + timm) == prefix + ours


def test_an_encoder_is_not_a_detector(tmp_path):
    with pytest.raises(GroundlingError, match="DETR or an OWL-ViT"):
        Detector(tiny_models.dinov2(tmp_path / "model"))


def test_repeats_and_halves_are_suppressed_but_not_things_on_a_table():
    thing, shifted, half = [10, 10, 20, 30], [12, 10, 22, 30], [10, 10, 20, 18]
    table, neighbour = [0, 0, 100, 100], [18, 10, 28, 30]
    boxes = np.array([shifted, thing, half, table, neighbour], dtype=float)
    assert overlaps(boxes, boxes)[0, 1] == pytest.approx(160 / 240)
    assert suppress_overlaps(boxes, np.array([0.5, 0.8, 0.4, 0.9, 0.3])) == [3, 1, 4]
    assert suppress_overlaps(boxes[:0], np.array([])) == []


def test_owl_vits_towers_apart_score_as_the_whole_model_does(tmp_path):
    checkpoint = HubModel(tiny_models.owl_vit(tmp_path / "model"))
    picture, towers = PICTURE.resize((96, 96)), OwlVit(checkpoint)
    patches, _ = towers.encode(picture)
    tokens = towers._tokenizer("the rook", padding="max_length", max_length=16, return_tensors="pt")
    whole = checkpoint.load("OwlViTForObjectDetection")(
        pixel_values=checkpoint.pixels(picture)[None], **tokens
    )
    np.testing.assert_allclose(towers.logits(patches, "the rook"), whole.logits[0, :, 0], atol=1e-4)
    assert not np.allclose(towers.logits(patches, "a pawn"), whole.logits[0, :, 0], atol=1e-4)


def test_a_closed_detector_gives_the_scene_its_names_and_scores(tmp_path):
    detector = Detector(tiny_models.detr(tmp_path / "model"))
    scene, source = with_regions(Scene(image=PICTURE), detector.boxes)
    assert source == "detected" and len(detector.classes) == 20
    assert scene.names and set(scene.names) <= set(detector.classes)
    assert len(scene.scores) == len(scene.boxes) and all(0 < score < 1 for score in scene.scores)


def test_an_open_detector_names_only_what_it_is_asked_for(tmp_path, monkeypatch):
    detector = Detector(tiny_models.owl_vit(tmp_path / "model"))
    assert detector.classes is None and detector.boxes(PICTURE).names is None
    logits = {"cup": [2.0] + [-9] * 8, "dog": [-9.0] * 8 + [0], "cat": [-9.0] * 9}
    monkeypatch.setattr(OwlVit, "logits", lambda _, __, text: torch.tensor(logits[text[-3:]]))
    found = detector.boxes(PICTURE, ["dog", "cat", "cup"])
    assert found.names == ["cup", "dog"]
    assert found.scores == pytest.approx([0.8808, 0.5])
    assert detector.boxes(PICTURE, ["cat"]).names == []


def test_a_dog_does_not_repeat_its_couch():
    boxes = np.array([[0, 0, 100, 50], [10, 5, 70, 45], [1, 0, 100, 50]], dtype=float)
    scores = np.array([0.9, 0.8, 0.7])
    assert suppress_overlaps(boxes, scores) == [0]
    assert suppress_overlaps(boxes, scores, np.arange(3)) == [0, 1]
