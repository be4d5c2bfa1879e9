"""Pictures as upright 8-bit RGB, whatever form they come in."""

import numpy as np
from PIL import Image, ImageOps

from groundling.data.schema import ImageSource
from groundling.errors import GroundlingError


def load_image(source: ImageSource) -> Image.Image:
    if isinstance(source, np.ndarray):
        return Image.fromarray(source).convert("RGB")
    if isinstance(source, Image.Image):
        return ImageOps.exif_transpose(source).convert("RGB")
    try:
        with Image.open(source) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise GroundlingError(f"cannot read the image {source}: {error}") from error
