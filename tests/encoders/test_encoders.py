import numpy as np
import pytest
from PIL import Image, ImageDraw

from groundling import GroundlingError, Scene
from groundling.encoders.regions.appearance import appearance
from groundling.encoders.regions.crops import CropEncoder
from groundling.encoders.regions.objects import FieldSurvey, ObjectEncoder

BOX = np.array([[20, 20, 60, 60]], np.float32)


def triangle(colour, background="black", scale=1):
    picture = Image.new("RGB", (100 * scale,) * 2, background)
    corners = [(20, 59), (59, 59), (40, 20)]
    ImageDraw.Draw(picture).polygon([(x * scale, y * scale) for x, y in corners], colour)
    return picture


def test_form_carries_no_colour():
    red, gray = appearance(triangle("red"), BOX), appearance(triangle("#808080", "white"), BOX)
    assert np.abs(red.form.astype(int) - gray.form).mean() < 2
    assert red.main_colour[0] == pytest.approx([1, 0, 0], abs=0.02)
    assert red.fill[0] == pytest.approx(0.5, abs=0.07)


def test_a_thing_on_top_does_not_tint_the_main_colour():
    picture = triangle("red")
    ImageDraw.Draw(picture).rectangle([42, 42, 52, 52], "blue")
    look = appearance(picture, BOX)
    assert look.main_colour[0] == pytest.approx([1, 0, 0], abs=0.03)
    assert look.other_colour[0].argmax() == 2


def test_events_are_alike_at_any_resolution_and_boxes_are_clipped():
    encoder = CropEncoder()
    small = encoder.read(Scene(image=triangle("red"), boxes=[*BOX, [-10, 80, 10, 120]]))
    large = encoder.read(Scene(image=triangle("red", scale=8), boxes=8 * BOX))
    assert small["measured"][0] == pytest.approx(large["measured"][0], abs=0.02)
    assert small["measured"][:, :4] == pytest.approx(np.array([[0.4] * 4, [0.05, 0.9, 0.1, 0.2]]))


def test_fields_become_categories_quantities_and_vectors():
    scene = Scene(
        objects=[
            {"y": 2, "x": 1, "open": True, "rgb": [1, 0], "mass": 5},
            {"y": 4, "x": 3, "open": False, "rgb": [0, 1]},
        ]
    )
    survey = FieldSurvey()
    survey.add(scene.objects)
    encoder = ObjectEncoder(survey.fields())
    assert [(facet.name, facet.size) for facet in encoder.facets] == [
        ("x, y", 2),
        ("mass", 2),
        ("open", 2),
        ("rgb", 2),
    ]
    assert encoder.read(scene)["values"].tolist() == [
        [1, 2, 5, 1, 0, 1, 1, 0],
        [3, 4, 0, 0, 1, 0, 0, 1],
    ]
    with pytest.raises(GroundlingError, match="a list of 2 numbers"):
        survey.add(Scene(objects=[{"rgb": [1, 2, 3]}]).objects)
