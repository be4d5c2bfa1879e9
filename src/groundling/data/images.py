"""Pictures as upright 8-bit RGB, whatever form they come in."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from groundling.data.schema import Box, ImageSource
from groundling.errors import GroundlingError
from groundling.files import limits

Corners = tuple[float, float, float, float]

# Named, because Pillow would otherwise hand a PostScript file to Ghostscript.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
_DECODING_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    LookupError,
    TypeError,
    OverflowError,
    RuntimeError,
    struct.error,
)
_TURN_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def load_image(source: ImageSource) -> Image.Image:
    """A new upright RGB image, without metadata. Transparent parts are white."""
    if isinstance(source, np.ndarray):
        return _as_rgb(_from_array(source))
    with _opened(source) as image:
        turn = _TURN_BY_ORIENTATION.get(_orientation(image))
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            _decode_tiff(image)
        rgb = _as_rgb(image)
    return rgb if turn is None else rgb.transpose(turn)


def image_size(source: ImageSource) -> tuple[int, int]:
    """Width and height after EXIF rotation, read from the header alone."""
    if isinstance(source, np.ndarray):
        _check_shape(source)
        return source.shape[1], source.shape[0]
    with _opened(source) as image:
        return (image.height, image.width) if _orientation(image) >= 5 else image.size


def orientations(source: Path | Image.Image) -> tuple[int, int]:
    """The code, 1 to 8, of the turn that `load_image` applies, and of the one if XMP counted."""
    with _opened(source) as image:
        return _orientation(image), _orientation(image, with_xmp=True)


def open_bytes(content: bytes) -> Image.Image:
    """A picture file held in memory, checked in full but kept compressed until it is loaded."""
    with _opened(io.BytesIO(content)) as image:
        image.load()
    return _open_file(io.BytesIO(content))


def clip_boxes(boxes: Iterable[Box], size: tuple[int, int]) -> list[Corners]:
    """Boxes cut to a picture of `size` (width, height). One wholly outside is an error."""
    clipped = []
    for index, box in enumerate(boxes):
        inside = part_inside(box, size)
        if inside is None:
            raise GroundlingError(
                f"box {index} {list(box)} is wholly outside the picture, which is "
                f"{size[0]} by {size[1]} pixels; give x0, y0, x1, y1 in pixels from the top left"
            )
        clipped.append(inside)
    corners = {corner for box in clipped for corner in box}
    if corners - {0, 1} and max(corners) <= 1 < max(size):
        raise GroundlingError(
            "every box lies within the first pixel, so they may be fractions of the picture, "
            f"which is {size[0]} by {size[1]} pixels; give x0, y0, x1, y1 in pixels"
        )
    return clipped


def part_inside(box: Box, size: tuple[int, int]) -> Corners | None:
    x0, y0 = max(0.0, box[0]), max(0.0, box[1])
    x1, y1 = min(float(size[0]), box[2]), min(float(size[1]), box[3])
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


@contextmanager
def _opened(source: ImageSource | io.BytesIO) -> Iterator[Image.Image]:
    name = "the image" if isinstance(source, Image.Image | io.BytesIO) else f"the image {source}"
    try:
        if isinstance(source, Image.Image):
            _check_size(*source.size)
            yield source
        else:
            with _open_file(source) as image:
                _check_size(*image.size)
                yield image
    except FileNotFoundError as error:
        raise GroundlingError(f"{name} does not exist; check its path") from error
    except UnidentifiedImageError as error:
        raise GroundlingError(
            f"cannot read {name}: it is damaged or not a picture; save it as JPEG or PNG"
        ) from error
    except Image.DecompressionBombError as error:
        raise GroundlingError(f"cannot read {name}: {_too_many_pixels()}") from error
    except _DECODING_ERRORS as error:
        raise GroundlingError(f"cannot read {name}: {error}") from error


def _open_file(source: Any) -> Image.Image:
    try:
        return Image.open(source, formats=_FORMATS)
    except UnidentifiedImageError:
        from pi_heif import register_heif_opener  # type: ignore[import-untyped]

        register_heif_opener()
        return Image.open(source, formats=["HEIF"])


def _orientation(image: Image.Image, *, with_xmp: bool = False) -> int:
    """Pillow would fall back on XMP, which browsers, and so most labelling tools, ignore."""
    if image.format in ("TIFF", "HEIF"):  # Their decoders turn them.
        return 1
    header = image
    if _without_xmp(image.info).keys() != image.info.keys():
        header = Image.Image()
        header.info = image.info if with_xmp else _without_xmp(image.info)
    try:
        # The PNG class's own method decodes every pixel to look for trailing metadata.
        code = Image.Image.getexif(header).get(ExifTags.Base.Orientation)
    except _DECODING_ERRORS:  # Viewers show a picture with damaged EXIF as it is stored.
        return 1
    return code if isinstance(code, int) and code in _TURN_BY_ORIENTATION else 1


def _without_xmp(info: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in info.items() if key not in ("xmp", "XML:com.adobe.xmp")}


def _decode_tiff(image: TiffImagePlugin.TiffImageFile) -> None:
    """Given a file name, Pillow maps an uncompressed file, and garbles one that needs turning."""
    filename, info = image.filename, image.info
    image.filename, image.info = "", _without_xmp(info)
    try:
        image.load()
    finally:
        image.filename, image.info = filename, info


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        pixels = np.asarray(image).clip(0)
        # 32 bits have no usual white, so it is 255 or 65,535, whichever first fits the values.
        has_16_bits = image.mode != "I" or image.format == "PPM" or 255 < pixels.max() <= 65535
        image = _from_array(pixels.astype(np.uint16) if has_16_bits else pixels)
    elif image.mode == "F":
        image = _from_array(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    rgb = image.convert("RGB")
    # A leftover orientation would turn the picture again on its next load.
    rgb.info = {}
    return rgb


def _from_array(array: NDArray[Any]) -> Image.Image:
    _check_shape(array)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype != np.uint8:
        scale = 255 / _white_level(array)
        array = np.rint(array.astype(np.float32) * scale).clip(0, 255)
    return Image.fromarray(np.ascontiguousarray(array, dtype=np.uint8))


def _white_level(array: NDArray[Any]) -> int:
    kind = array.dtype.kind
    if kind not in "buif":
        raise GroundlingError(f"an image array must hold numbers, not {array.dtype}")
    if kind == "u" and array.itemsize == 2:
        return 65535
    low, high = float(array.min()), float(array.max())
    # The margin forgives the overshoot of resampling.
    if kind in "bf" and low >= -0.01 and high <= 1.01:
        return 1
    if low >= 0 and high <= 255 and (kind != "f" or bool((array == np.rint(array)).all())):
        return 255
    raise GroundlingError(
        f"the pixel values run from {low:g} to {high:g}; "
        "give whole numbers from 0 to 255, or finite fractions from 0 to 1"
    )


def _check_shape(array: NDArray[Any]) -> None:
    if array.ndim != 2 and not (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        raise GroundlingError(
            f"an image array has the shape {array.shape}; "
            "give (height, width) or (height, width, channel) with 1 to 4 channels"
        )
    _check_size(array.shape[1], array.shape[0])


def _check_size(width: int, height: int) -> None:
    if width * height > limits.MAX_PIXELS:
        raise _too_many_pixels()
    if width * height == 0:
        raise GroundlingError("the picture has no pixels")


def _too_many_pixels() -> GroundlingError:
    return GroundlingError(
        f"the picture is larger than the limit of {limits.MAX_PIXELS:,} pixels; scale it down"
    )
