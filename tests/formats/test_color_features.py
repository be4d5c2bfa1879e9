import math

import pytest

from groundling.formats.corpora.color_features import perceptual_features, plain_features


@pytest.mark.parametrize(
    ("hue", "cielab"),
    [(0, (54.3, 80.8, 69.9)), (120, (87.8, -79.3, 81.0)), (240, (29.6, 68.3, -112.0))],
)
def test_the_primaries_have_their_cielab_values(hue, cielab):
    lightness, chroma, a, b = perceptual_features(hue, 1, 0.5)[-4:]
    stretch = math.expm1(chroma) / 0.0228 / chroma
    assert (100 * lightness, stretch * a, stretch * b) == pytest.approx(cielab, abs=1)


def test_hue_counts_for_less_as_a_colour_fades():
    def apart(features, saturation):
        return math.dist(features(30, saturation, 0.5), features(210, saturation, 0.5))

    grey, dull, vivid = (apart(perceptual_features, saturation) for saturation in (0, 0.1, 1))
    assert 0 == grey < dull < vivid / 2
    assert apart(plain_features, 0) > 2


@pytest.mark.parametrize("features", [plain_features, perceptual_features])
def test_hue_is_circular(features):
    assert features(360, 0.6, 0.5) == features(0, 0.6, 0.5)
    assert math.dist(features(359, 0.6, 0.5), features(1, 0.6, 0.5)) < 0.2


@pytest.mark.parametrize("lightness", [0, 1])
def test_black_and_white_have_no_chroma(lightness):
    assert perceptual_features(200, 1, lightness)[-4:] == [lightness, 0, 0, 0]
