import numpy as np
import pytest
import torch
from PIL import Image

from groundling import Example, Grounder, Scene
from groundling.encoders.hub import HubModel
from groundling.encoders.regions.pretrained import PretrainedFeatures
from groundling.encoders.regions.specs import build_encoder
from groundling.errors import GroundlingError
from groundling.training import encoder_choice as encoding
from groundling.training.encoder_choice import choose_encoder
from tests import tiny_models

QUARTERS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]], np.uint8)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module", params=[tiny_models.resnet, tiny_models.dinov2])
def network(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("network"))


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


@pytest.mark.parametrize(("width", "height"), [(112, 112), (112, 48), (30, 112)])
def test_a_cell_is_the_mean_of_the_map_under_its_part_of_the_box(network, width, height):
    picture, checkpoint = noise(width, height), HubModel(network)
    left, top = (112 - width) // 2, (112 - height) // 2
    pixels = torch.zeros(1, 3, 112, 112)
    pixels[0, :, top : top + height, left : left + width] = checkpoint.pixels(picture)
    if checkpoint.model_type == "resnet":
        places = checkpoint.load("ResNetModel")(pixels, output_hidden_states=True).hidden_states[3]
    else:
        tokens = checkpoint.load("Dinov2Model")(pixels).last_hidden_state
        places = tokens[:, 1:].reshape(1, 8, 8, -1).permute(0, 3, 1, 2)
    by_pixel = torch.nn.functional.interpolate(places, 112)[0]
    inside = by_pixel[:, top : top + height, left : left + width]
    expected = [cell.mean((1, 2)) for row in inside.chunk(2, 1) for cell in row.chunk(2, 2)]
    _, cells = PretrainedFeatures(network).encode_grid(picture, [[0, 0, width, height]], 2)
    np.testing.assert_allclose(cells[0], torch.stack(expected), atol=1e-5)


def test_wholes_are_unchanged_and_the_cache_serves_both(network, monkeypatch, tmp_path):
    picture, boxes = noise(64, 48), [[2, 3, 20, 40], [30, 5, 60, 22]]
    alone = PretrainedFeatures(network).encode(picture, boxes)
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "empty"))
    wholes, cells = PretrainedFeatures(network).encode_grid(picture, boxes, 3)
    np.testing.assert_array_equal(wholes, alone)
    assert PretrainedFeatures(network).encode_grid(picture, boxes, 2)[1].shape == (2, 4, 16)
    monkeypatch.delattr(HubModel, "load")
    again = PretrainedFeatures(network)
    np.testing.assert_array_equal(again.encode_grid(picture, boxes, 3)[1], cells)
    np.testing.assert_array_equal(again.encode(picture, boxes), alone)


def test_an_event_says_what_and_where_it_is(network):
    picture = Image.new("RGB", (200, 100), "white")
    picture.paste(Image.fromarray(QUARTERS.repeat(20, 0).repeat(40, 1)), (100, 10))
    scene = Scene(image=picture, boxes=[[100, 10, 180, 50]])
    encoder = build_encoder(choose_encoder([Example(scene)], str(network), 2)).eval()

    @torch.no_grad()
    def events(scene):
        return encoder({name: torch.from_numpy(one) for name, one in encoder.read(scene).items()})

    position, size, colour, part, _ = events(scene)[0].split([f.size for f in encoder.facets], 1)
    centres = [[0.7, 0.3], [0.6, 0.2], [0.8, 0.2], [0.6, 0.4], [0.8, 0.4]]
    np.testing.assert_allclose(position, centres, atol=1e-6)
    np.testing.assert_allclose(size, [[0.4, 0.4], *[[0.2, 0.2]] * 4], atol=1e-6)
    np.testing.assert_allclose(colour[1:], QUARTERS.reshape(4, 3) / 255, atol=0.02)
    assert part.tolist() == [[-1, 0, 0], [1, -1, -1], [1, 1, -1], [1, -1, 1], [1, 1, 1]]
    assert events(Scene(image=picture, boxes=[])).shape[:2] == (0, 1 + encoder.cell_count)


def test_nes_plus_takes_the_default_network_and_survives_saving(network, monkeypatch, tmp_path):
    monkeypatch.setattr(encoding, "DEFAULT_ENCODER", str(network))
    scene = Scene(images=[Image.new("RGB", (20, 20), colour) for colour in ("red", "blue")])
    rows = [Example(scene, word, target=index) for index, word in enumerate(["red", "blue"])] * 2
    grounder = Grounder.train(rows, model="nes-plus", config={"steps": 2, "attempts": 1, "grid": 2})
    assert (grounder.info.encoder.name, grounder.info.encoder.grid) == (str(network), 2)
    grounder.save(tmp_path / "model")
    answers = [one.find(scene, "red") for one in (grounder, Grounder.load(tmp_path / "model"))]
    assert answers[0].candidate_probabilities == answers[1].candidate_probabilities


@pytest.mark.parametrize(
    ("scene", "name"),
    [
        (Scene(objects=[{"x": 1}]), "auto"),
        (Scene(images=["a.png"]), "cnn"),
        (Scene(images=["a.png"]), "features.npz"),
    ],
)
def test_what_has_no_grid_is_refused(scene, name):
    with pytest.raises(GroundlingError, match=r"feature grid.*use the model nes"):
        choose_encoder([Example(scene)], name, 3)


def test_resnet_101_has_a_conv4_of_1024_channels(tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.ResNetConfig(depths=[3, 4, 23, 3]).save_pretrained(tmp_path)
    features = PretrainedFeatures(tmp_path)
    assert features.size == features.cell_size == 1024
