"""Event values from photographs, by a frozen pretrained network."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from groundling.data.schema import Scene
from groundling.errors import GroundlingError
from groundling.interface import Facet
from groundling.vision.appearance import appearance
from groundling.vision.encoders import Encoder, RegionArrays, Standardiser
from groundling.vision.pretrained import PretrainedFeatures
from groundling.vision.regions import centres_and_extents, pictures_with_boxes

_MEASURED = (Facet("position", 2), Facet("size", 2), Facet("colour", 3))
_LOOK = Facet("look", 64)


class PhotoEncoder(Encoder):
    """`identity` fixes the network's weights, which are loaded only when a picture is read."""

    def __init__(self, name: str, size: int, identity: str) -> None:
        super().__init__()
        self.name = name
        self.identity = identity
        self.facets = (*_MEASURED, _LOOK)
        self.standardise = Standardiser((*_MEASURED, Facet("features", size)))
        self.project = nn.Sequential(nn.Dropout(0.3), nn.Linear(size, _LOOK.size, bias=False))
        self._feature_size = size

    @cached_property
    def features(self) -> PretrainedFeatures:
        features = PretrainedFeatures(self.name)
        if features.identity != self.identity:
            raise GroundlingError(
                f"the model was trained on the features of {self.identity}, but {self.name} now "
                f"gives {features.identity}; restore those weights or train again"
            )
        return features

    def read(self, scene: Scene) -> RegionArrays:
        values = [np.empty((0, len(self.standardise.mean)), np.float32)]
        for picture, xyxy in pictures_with_boxes(scene):
            geometry = centres_and_extents(xyxy, picture.size)
            colour = appearance(picture, xyxy).main_colour
            values.append(
                np.hstack([geometry, colour, self.features.encode(picture, xyxy.tolist())])
            )
        return {"values": np.concatenate(values)}

    def adapt(self, regions: dict[str, Tensor]) -> None:
        self.standardise.adapt(regions["values"])

    def forward(self, regions: dict[str, Tensor]) -> Tensor:
        values = self.standardise(regions["values"])
        look = self.project(values[:, -self._feature_size :])
        look = nn.functional.layer_norm(look, [_LOOK.size])
        return torch.cat([values[:, : -self._feature_size], look], dim=1)
