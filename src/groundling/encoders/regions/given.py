"""Event values from a file of features that the user already has."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from groundling.data.images import clip_boxes, image_size
from groundling.data.schema import Scene
from groundling.encoders.boxes.finding import centres_and_extents
from groundling.encoders.regions.base import Facet, RegionArrays
from groundling.encoders.regions.feature_files import FeatureFile, Sketch
from groundling.encoders.regions.frozen import FrozenEncoder
from groundling.errors import GroundlingError

FEATURES_VARIABLE = "GROUNDLING_FEATURES"


def file_in_use(trained_on: Path) -> Path:
    chosen = os.environ.get(FEATURES_VARIABLE)
    return Path(chosen).expanduser().resolve() if chosen else trained_on


class FileEncoder(FrozenEncoder):
    """Reads no pixels: only a picture's name and size."""

    def __init__(self, path: Path, size: int, sketches: Mapping[str, Sketch]) -> None:
        super().__init__((Facet("position", 2), Facet("size", 2)), size)
        self.path = path
        self.sketches = sketches

    @cached_property
    def features(self) -> FeatureFile:
        path = file_in_use(self.path)
        if not path.is_file():
            raise GroundlingError(
                f"the model takes its features from {path}, which is not there; "
                f"set {FEATURES_VARIABLE} to the file"
            )
        features = FeatureFile(path)
        features.check(self.feature_size, self.sketches)
        return features

    def read(self, scene: Scene) -> RegionArrays:
        values = [np.empty((0, len(self.standardise.mean)), np.float32)]
        for picture in (scene.images or ()) if scene.image is None else [scene.image]:
            if not isinstance(picture, str | os.PathLike):
                raise GroundlingError(
                    f"the model looks a picture up by name in {self.path.name}, so it cannot "
                    "read one from memory or an upload; give the picture's path"
                )
            size = image_size(picture)
            boxes = clip_boxes([(0, 0, *size)] if scene.boxes is None else scene.boxes, size)
            geometry = centres_and_extents(np.array(boxes, np.float32), size)
            values.append(np.hstack([geometry, self.features.of(Path(picture), boxes, size)]))
        return {"values": np.concatenate(values)}
