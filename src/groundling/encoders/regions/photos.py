"""Event values from photographs, by a frozen pretrained network."""

from functools import cached_property

import numpy as np
import torch
from PIL import Image

from groundling.data.schema import Scene
from groundling.encoders.boxes.finding import centres_and_extents, pictures_with_boxes
from groundling.encoders.regions.appearance import appearance, on_log_scale, unevenness
from groundling.encoders.regions.base import Facet, RegionArrays
from groundling.encoders.regions.frozen import FrozenEncoder
from groundling.encoders.regions.pretrained import Floats, PretrainedFeatures
from groundling.errors import GroundlingError

MEASURED = (Facet("position", 2), Facet("size", 2), Facet("colour", 3))


class FrozenNetwork:
    """`identity` fixes the network's weights, which are loaded only when a picture is read."""

    def __init__(self, name: str, identity: str, revision: str | None = None) -> None:
        self.name = name
        self.identity = identity
        self.revision = revision
        self.device = torch.device("cpu")

    @property
    def features(self) -> PretrainedFeatures:
        self._checked.device = self.device
        return self._checked

    @cached_property
    def _checked(self) -> PretrainedFeatures:
        features = PretrainedFeatures(self.name, self.revision)
        if features.identity != self.identity:
            raise GroundlingError(
                f"the model was trained on the features of {self.identity}, but {self.name} now "
                f"gives {features.identity}; restore those weights or train again"
            )
        return features


class PhotoEncoder(FrozenEncoder):
    def __init__(self, name: str, size: int, identity: str, revision: str | None = None) -> None:
        super().__init__(MEASURED, size)
        self.network = FrozenNetwork(name, identity, revision)

    def use_device(self, device: torch.device) -> None:
        self.network.device = device

    def read(self, scene: Scene) -> RegionArrays:
        values = [np.empty((0, len(self.standardise.mean)), np.float32)]
        backgrounds = [np.empty(0, np.float32)]
        for picture, xyxy in pictures_with_boxes(scene):
            features = self.network.features.encode(picture, xyxy.tolist())
            values.append(np.hstack([measure(picture, xyxy), features]))
            backgrounds.append(np.full(len(xyxy), unevenness(picture), np.float32))
        return {"values": np.concatenate(values), "background": np.concatenate(backgrounds)}

    def measures(self, regions: RegionArrays) -> dict[str, Floats]:
        return {"background": on_log_scale(regions["background"]), **super().measures(regions)}


def measure(picture: Image.Image, xyxy: Floats) -> Floats:
    """[region, feature]: the `MEASURED` facets."""
    colour = appearance(picture, xyxy).main_colour
    return np.hstack([centres_and_extents(xyxy, picture.size), colour])
