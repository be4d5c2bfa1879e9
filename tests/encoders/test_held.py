import math
from itertools import permutations

import numpy as np
import pytest

from groundling import Example, Scene
from groundling.encoders.regions.held import specimens
from groundling.encoders.regions.specs import build_encoder
from groundling.training.encoder_choice import choose_encoder


def held(objects, parents):
    scene = Scene(objects=objects, parents=parents)
    encoder = build_encoder(choose_encoder([Example(scene)], "auto", 0))
    values = encoder.read(scene)["values"]
    return values[:, -18:-12], values[:, -12:].reshape(-1, 4, 3)


def box(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


@pytest.mark.parametrize(
    "objects",
    [
        [{"kind": "tray"}, box(0.1, 0.895, 0.2, 0.2)],
        [box(300, 50, 200, 100), box(220, 89.5, 40, 20)],
    ],
)
def test_contact_is_measured_in_fractions_of_the_holder(objects):
    contact, _ = held(objects, [None, 0])
    near = math.exp(-1)
    np.testing.assert_allclose(contact, [[0] * 6, [1, 0, 0, near, 1, near]], atol=1e-6)


def test_a_place_counts_only_the_things_in_the_same_holder():
    tower = [{"x": 0.5, "y": y} for y in (0.2, 0.4, 0.6, 0.8)]
    others = [{"x": 0.1, "y": 0.1}, {"kind": "nowhere"}, {"kind": "tray"}, {"kind": "tray"}]
    contact, place = held([*tower, *others], [6, 6, 6, 6, 7, 6, None, None])
    assert place[:4, 1].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert place[:4, 3].tolist() == place[:4, 1].tolist()[::-1]
    assert place[:4, [0, 2], 0].all()
    assert place[4, :, 0].all()
    assert not place[5:].any()
    assert not contact[5:].any()


def test_the_facets_exist_only_where_training_has_parents():
    loose = Scene(objects=[{"x": 0.5}], parents=[None])
    spec = choose_encoder([Example(loose)], "auto", 0)
    assert [facet.name for facet in build_encoder(spec).facets] == ["x, y"]
    encoder = build_encoder(spec.updated(held=True))
    assert encoder.read(Scene(objects=[]))["values"].shape == (0, 19)


def test_each_holder_has_one_specimen_of_each_category_in_any_order():
    things = [({"hue": "ki", "x": 0.1}, 0), ({"hue": "ki", "x": 0.2}, 0), ({"hue": "mo"}, 0)]
    things += [({"hue": "ki"}, 1), ({"x": 0.3}, 1)]
    chosen = set()
    for order in permutations(range(len(things))):
        objects, parents = zip(*(things[one] for one in order), strict=True)
        marks = specimens([{"hue": "ki"}, {}, *objects], [None, None, *parents], ["hue"])[:, 0]
        assert not marks[:2].any()
        chosen.add(frozenset(np.array(order)[marks[2:] > 0].tolist()))
    assert chosen in ({frozenset({0, 2, 3})}, {frozenset({1, 2, 3})})


@pytest.mark.parametrize(
    ("texts", "supervision", "counted"),
    [
        (["two hues", "two hues", "two shades"], {"label": True}, ("hue",)),
        (["two hues", "hues two"], {"label": True}, ()),
        (["two hues", "two shades"], {"target": 0}, ()),
    ],
)
def test_categories_are_counted_where_peoples_statements_may_need_it(texts, supervision, counted):
    items = [{"kind": "item", "hue": hue} for hue in ("ki", "mo", "mo")]
    scene = Scene(objects=[{"kind": "tray"}, *items], parents=[None, 0, 0, 0])
    spec = choose_encoder([Example(scene, text, **supervision) for text in texts], "auto", 0)
    assert spec.counted == counted
    encoder = build_encoder(spec)
    values = encoder.read(scene)["values"]
    assert values.shape[1] == sum(facet.size for facet in encoder.facets)
    assert values[:, -1].sum() == 2 * len(counted)
    assert encoder.read(Scene(objects=[]))["values"].shape == (0, values.shape[1])
