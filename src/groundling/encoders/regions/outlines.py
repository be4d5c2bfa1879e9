"""Event values from boxes alone. No pixel is read."""

from typing import Literal

import numpy as np
from torch import Tensor

from groundling.data.images import clip_boxes, image_size
from groundling.data.schema import Scene
from groundling.encoders.regions.base import Encoder, Facet, RegionArrays
from groundling.records import Record

_WHOLE = (0.0, 0.0, 1.0, 1.0)


class OutlineEncoderSpec(Record):
    kind: Literal["outlines"] = "outlines"


class OutlineEncoder(Encoder):
    """The corners as fractions, the picture's width in heights, and the box's confidence."""

    facets = (Facet("corners", 4), Facet("aspect", 1), Facet("score", 1))

    def read(self, scene: Scene) -> RegionArrays:
        values = np.ones((scene.region_count or 0, 6), np.float32)
        if scene.image is None:
            values[:, :4] = _WHOLE
        elif scene.boxes:
            width, height = size = image_size(scene.image)
            values[:, :4] = np.divide(clip_boxes(scene.boxes, size), (*size, *size))
            values[:, 4] = width / height
        if scene.scores is not None:
            values[:, 5] = scene.scores
        return {"values": values}

    def adapt(self, regions: dict[str, Tensor]) -> None:
        """The values have a scale of their own."""

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        return regions["values"]
