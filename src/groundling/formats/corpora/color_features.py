"""The numbers that stand for a colour. Hue is in degrees, and the others run from 0 to 1."""

import colorsys
import math
from collections.abc import Callable, Iterable
from functools import cache

from PIL import Image, ImageCms

ColorFeatures = Callable[[float, float, float], list[float]]
"""From hue, saturation and lightness."""

_CHROMA_COMPRESSION = 0.0228
"""As in CAM02-UCS: a step of chroma is easier to see among greys than among vivid colours."""


def plain_features(hue: float, saturation: float, lightness: float) -> list[float]:
    """Red, green, blue, saturation, lightness, then the cosine and sine of each hue harmonic."""
    rgb = _rgb(hue, saturation, lightness)
    return _rounded(*rgb, saturation, lightness, *_harmonics(math.radians(hue), (1, 2, 3)))


def perceptual_features(hue: float, saturation: float, lightness: float) -> list[float]:
    """Red, green, blue, saturation, two hue harmonics, then CIELAB's lightness, chroma, a and b.

    Nobody sees the hue of a grey, so the harmonics fade with saturation.
    """
    rgb = _rgb(hue, saturation, lightness)
    harmonics = _harmonics(math.radians(hue), (1, 2), math.sqrt(saturation))
    seen_lightness, a, b = _cielab(rgb)
    chroma = math.log1p(_CHROMA_COMPRESSION * math.hypot(a, b))
    opponents = _harmonics(math.atan2(b, a), (1,), chroma)
    return _rounded(*rgb, saturation, *harmonics, seen_lightness / 100, chroma, *opponents)


def _rgb(hue: float, saturation: float, lightness: float) -> tuple[float, float, float]:
    return colorsys.hls_to_rgb(hue / 360 % 1, lightness, saturation)


def _harmonics(angle: float, orders: Iterable[int], size: float = 1.0) -> list[float]:
    return [size * wave(order * angle) for order in orders for wave in (math.cos, math.sin)]


def _cielab(rgb: Iterable[float]) -> tuple[float, float, float]:
    """Of the 8-bit colour that a screen shows, under a D50 white."""
    pixel = Image.frombytes("RGB", (1, 1), bytes(round(255 * channel) for channel in rgb))
    lab = _to_cielab().apply(pixel).getpixel((0, 0))
    assert isinstance(lab, tuple)
    return lab[0] * 100 / 255, lab[1] - 128, lab[2] - 128


@cache
def _to_cielab() -> ImageCms.ImageCmsTransform:
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    return ImageCms.buildTransform(*profiles, "RGB", "LAB")


def _rounded(*values: float) -> list[float]:
    return [round(value, 4) for value in values]
