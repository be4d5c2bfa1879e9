from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from groundling.encoders.hub import HubModel
from groundling.encoders.regions.cache import cache_folder
from groundling.encoders.regions.pretrained import PretrainedFeatures
from groundling.errors import GroundlingError
from tests import tiny_models

BOXES = [[2, 3, 20, 40], [30, 5, 60, 22]]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model(tmp_path):
    return tiny_models.dinov2(tmp_path / "model")


def noise(seed=0, size=(48, 64)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8))


def entries(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


def test_resnet_features_are_the_mean_of_stage_three(tmp_path):
    folder = tiny_models.resnet(tmp_path / "model")
    picture, checkpoint = noise(size=(112, 112)), HubModel(folder)
    stages = checkpoint.load("ResNetModel")(
        checkpoint.pixels(picture)[None], output_hidden_states=True
    ).hidden_states
    features = PretrainedFeatures(folder)
    assert features.size == 16
    encoded = features.encode(picture, [[0, 0, 112, 112]])
    np.testing.assert_allclose(encoded, stages[3].mean(dim=(2, 3)), atol=1e-5)


def test_a_second_run_reads_the_cache_and_loads_no_model(model, monkeypatch):
    first = PretrainedFeatures(model).encode(noise(), BOXES)
    assert first.shape == (2, 32) and first.dtype == np.float32
    monkeypatch.delattr(HubModel, "load")
    again = PretrainedFeatures(model)
    np.testing.assert_array_equal(again.encode(noise(), BOXES[::-1]), first[::-1])
    assert again.encode(noise(), []).shape == (0, 32)


def test_other_pixels_or_weights_miss_the_cache(model):
    before = PretrainedFeatures(model)
    first = before.encode(noise(), BOXES)
    assert not np.allclose(before.encode(noise(1), BOXES), first)
    weights = load_file(model / "model.safetensors")
    save_file({key: 2 * value for key, value in weights.items()}, model / "model.safetensors")
    after = PretrainedFeatures(model)
    assert after.identity != before.identity
    assert not np.allclose(after.encode(noise(), BOXES), first)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-4], lambda b: b[:-4] + b"oops"])
def test_a_damaged_entry_is_computed_again(model, cache, damage):
    first = PretrainedFeatures(model).encode(noise(), BOXES)
    entry = entries(cache)[0]
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    np.testing.assert_allclose(PretrainedFeatures(model).encode(noise(), BOXES), first, atol=1e-5)
    assert entry.read_bytes() != damaged


def test_an_unwritable_cache_warns_once_and_still_encodes(model, cache, caplog):
    cache.write_text("a file in the folder's place")
    assert np.isfinite(PretrainedFeatures(model).encode(noise(), BOXES)).all()
    assert caplog.text.count("GROUNDLING_CACHE") == 1


def test_threads_and_instances_share_a_cache(model, cache):
    encoders = [PretrainedFeatures(model), PretrainedFeatures(model)] * 3
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda encoder: encoder.encode(noise(), BOXES), encoders))
    for result in results:
        np.testing.assert_allclose(result, results[0], atol=1e-5)
    assert len(entries(cache)) == 2


def test_crops_keep_their_aspect_and_are_clipped(model):
    features = PretrainedFeatures(model)
    boxes = [[0, 0, 10, 40], [0, 0, 40, 10], [-9, -9, 40, 10]]
    tall, wide, clipped = features.encode(Image.new("RGB", (64, 48), "red"), boxes)
    assert not np.allclose(tall, wide, atol=1e-3)
    np.testing.assert_allclose(clipped, wide, atol=1e-5)
    with pytest.raises(GroundlingError, match="outside"):
        features.encode(noise(), [[70, 0, 80, 10]])


@pytest.mark.parametrize("replacement", [{}, {"layernorm.weight": torch.ones(3)}])
def test_missing_or_misshapen_weights_are_refused(model, replacement):
    weights = load_file(model / "model.safetensors")
    del weights["layernorm.weight"]
    save_file(weights | replacement, model / "model.safetensors")
    with pytest.raises(GroundlingError, match=r"1 weights are missing.*layernorm\.weight"):
        PretrainedFeatures(model).encode(noise(), BOXES)


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", "{", "damaged"),
        ("config.json", '{"model_type": "bert"}', "DINOv2 or a ResNet"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("model.safetensors", "cut short", "cannot load"),
    ],
)
def test_a_broken_folder_is_explained(model, filename, content, message):
    (model / filename).unlink()
    if content is not None:
        (model / filename).write_text(content)
    with pytest.raises(GroundlingError, match=message):
        PretrainedFeatures(model).encode(noise(), BOXES)


def test_a_mistyped_folder_is_explained(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(GroundlingError, match="is not a folder"):
        PretrainedFeatures(tmp_path / "absent")


def test_the_cache_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("GROUNDLING_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "groundling"
