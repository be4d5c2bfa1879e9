"""Scenes out of requests. A picture is always its bytes: a request never names a file."""

import base64
import io

from pi_heif import register_heif_opener  # type: ignore[import-untyped]
from PIL import Image

from groundling.data.images import load_image
from groundling.data.schema import Scene
from groundling.errors import GroundlingError
from groundling.web.bodies import MAX_PIXELS, SceneBody

# Left to itself, Pillow would hand some formats to outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")
register_heif_opener()


def uploaded_scene(body: SceneBody) -> Scene:
    return Scene(
        image=None if body.image is None else _pictures([body.image])[0],
        images=None if body.images is None else _pictures(body.images),
        boxes=body.boxes,
        objects=body.objects,
        parents=body.parents,
        names=body.names,
        scores=body.scores,
    )


def _pictures(encoded: list[str]) -> list[Image.Image]:
    pictures, room = [], MAX_PIXELS
    for text in encoded:
        pictures.append(_picture(text, room))
        room -= pictures[-1].width * pictures[-1].height
    return pictures


def _picture(text: str, max_pixels: int) -> Image.Image:
    payload = text.partition(",")[2] if text.startswith("data:") else text
    try:
        content = base64.b64decode("".join(payload.split()), validate=True)
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height <= max_pixels:
                return load_image(image)
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise GroundlingError(
            f"cannot read the picture; send a whole {', '.join(_FORMATS[:-1])} or {_FORMATS[-1]} "
            "file as base64 or as a data URL, not a path or a link"
        ) from error
    raise GroundlingError(f"a scene may have at most {MAX_PIXELS:,} pixels; scale it down")
