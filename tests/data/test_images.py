import base64

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from groundling.data.images import clip_boxes, image_size, load_image
from groundling.errors import GroundlingError
from groundling.files import limits

NOISE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), dtype=np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_exactly_once(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(NOISE).save(path, exif=exif)
    with Image.open(path) as opened:
        expected = np.asarray(ImageOps.exif_transpose(opened))
    upright = load_image(path)
    assert np.array_equal(upright, expected)
    assert np.array_equal(load_image(upright), expected)
    assert image_size(path) == upright.size == ((20, 30) if orientation > 4 else (30, 20))
    with Image.open(path) as opened:
        assert np.array_equal(load_image(opened), expected)


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "expected"),
    [
        ("L", 100, ".png", (100, 100, 100)),
        ("1", 1, ".png", (255, 255, 255)),
        ("P", (10, 20, 30), ".gif", (10, 20, 30)),
        ("RGBA", (0, 0, 0, 0), ".png", (255, 255, 255)),
        ("LA", (0, 51), ".png", (204, 204, 204)),
        ("CMYK", (0, 255, 255, 0), ".jpg", (255, 0, 0)),
        ("I;16", 100 * 257, ".png", (100, 100, 100)),
        ("I;16B", 200 * 257, ".tif", (200, 200, 200)),
        ("F", 0.2, ".tif", (51, 51, 51)),
    ],
)
def test_colour_modes(tmp_path, mode, colour, suffix, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / f"a{suffix}")
    assert load_image(tmp_path / f"a{suffix}").getpixel((0, 0)) == expected


def test_a_transparent_palette_entry_is_white(tmp_path):
    Image.new("P", (4, 4), (9, 9, 9)).save(tmp_path / "a.png", transparency=0)
    assert load_image(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    "array",
    [NOISE, NOISE / 255, NOISE.astype(float), NOISE.astype(int), NOISE.astype(np.uint16) * 257],
)
def test_arrays(array):
    assert np.array_equal(load_image(array), NOISE)
    for grey in (array[:, :, 0], array[:, :, :1]):
        assert np.array_equal(np.asarray(load_image(grey))[:, :, 2], NOISE[:, :, 0])
        assert image_size(grey) == (30, 20)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (NOISE.transpose(2, 0, 1), "shape"),
        (NOISE / 128 - 1, "pixel values"),
        (NOISE / 100, "pixel values"),
        (NOISE * np.nan, "finite"),
        (NOISE[:0], "no pixels"),
        (np.full((2, 2), "a"), "must hold numbers"),
    ],
)
def test_arrays_that_are_not_pictures(array, cause):
    with pytest.raises(GroundlingError, match=cause):
        load_image(array)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_cut_off_file_has_a_size_but_does_not_load(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(NOISE).save(path)
    path.write_bytes(path.read_bytes()[:-200])
    assert image_size(path) == (30, 20)
    with pytest.raises(GroundlingError, match=f"{name}: .*truncated"):
        load_image(path)


def test_the_pixel_limit(tmp_path, monkeypatch):
    (tmp_path / "huge.ppm").write_bytes(b"P6 100000 100000 255 ")
    with pytest.raises(GroundlingError, match="limit of 150,000,000 pixels"):
        load_image(tmp_path / "huge.ppm")
    monkeypatch.setattr(limits, "MAX_PIXELS", 599)
    for source in (NOISE, Image.fromarray(NOISE)):
        with pytest.raises(GroundlingError, match="limit of 599"):
            load_image(source)


def test_clipping():
    assert clip_boxes([(-5, 2, 40, 9)], (30, 20)) == [(0, 2, 30, 9)]
    with pytest.raises(GroundlingError, match=r"box 1 .* wholly outside .* 30 by 20"):
        clip_boxes([(0, 0, 1, 1), (5, 20, 9, 25)], (30, 20))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_an_orientation_only_in_xmp_is_not_applied(tmp_path, suffix):
    path, xmp, text = tmp_path / f"a{suffix}", b'<x tiff:Orientation="6"/>', PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    Image.fromarray(NOISE).save(path, xmp=xmp, pnginfo=text, tiffinfo={700: xmp})
    with Image.open(path) as opened:
        assert ImageOps.exif_transpose(opened).size == (20, 30)
    assert image_size(path) == load_image(path).size == (30, 20)


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16"])
def test_an_uncompressed_tiff_is_turned_whole(tmp_path, mode):
    grey = Image.fromarray(NOISE[:, :, 0])
    stored = Image.fromarray(np.uint16(grey) * 257) if mode == "I;16" else grey.convert(mode)
    stored.save(tmp_path / "a.tif", tiffinfo={0x0112: 6})
    assert np.array_equal(np.asarray(load_image(tmp_path / "a.tif"))[:, :, 0], np.rot90(grey, -1))


@pytest.mark.parametrize("scale", [1, 257])
def test_a_32_bit_picture_is_scaled_by_its_values(tmp_path, scale):
    Image.new("I", (4, 4), 200 * scale).save(tmp_path / "a.tif")
    assert load_image(tmp_path / "a.tif").getpixel((0, 0)) == (200, 200, 200)


# Stored 128 by 64 with a white top left quarter, and orientation 6.
HEIC = (
    "AAAAHGZ0eXBoZWl4AAAAAG1pZjFoZWl4bWlhZgAAAZptZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAA"
    "AAAAAAAAADRpbG9jAAAAAERAAAIAAQAAAAABvgABAAAAAAAAAB0AAgAAAAAB2wABAAAAAAAAACQAAAA4aWluZgAAAAAA"
    "AgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA2WlwcnAAAAC5"
    "aXBjbwAAAHNodmNDAQQIAAAAn/gAAAAAHvAA/Pz4+AAADwNgAAEAF0ABDAH//wQIAAADAJ/4AAADAAAeugJAYQABACdC"
    "AQEECAAAAwCf+AAAAwAAHsBAgQWW6kkprmwIAAADAMgAAAMACEBiAAEAB0QBwXKwIkAAAAATY29scm5jbHgAAQANAAaA"
    "AAAAFGlzcGUAAAAAAAAAgAAAAEAAAAAOcGl4aQAAAAABCAAAAAlpcm90AwAAABhpcG1hAAAAAAAAAAEAAQWBAgMEhQAA"
    "ABppcmVmAAAAAAAAAA5jZHNjAAIAAQABAAAASW1kYXQAAAAZKAGuM+Kw4Pafoo5v///MydIC1//dv8P24AAAAAZFeGlm"
    "AABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)


def test_heic_is_turned_once(tmp_path):
    (tmp_path / "a.HEIC").write_bytes(base64.b64decode(HEIC))
    picture = load_image(tmp_path / "a.HEIC")
    assert image_size(tmp_path / "a.HEIC") == picture.size == (64, 128)
    assert picture.point(lambda value: 255 * (value > 128)).getbbox() == (32, 0, 64, 64)
