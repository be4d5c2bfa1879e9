"""Doubts about a scene, whatever is said of it."""

from collections.abc import Iterator

import numpy as np

from groundling.data.kinds import BoxSource
from groundling.data.schema import Scene
from groundling.encoders.regions.appearance import on_log_scale
from groundling.encoders.regions.base import Encoder, RegionArrays
from groundling.encoders.regions.specs import ObjectEncoderSpec
from groundling.models.card import ModelCard
from groundling.runtime.doubt import Doubt

_NO_REGIONS = {
    "proposed": "the picture has no boxes, and nothing stands out in it; give boxes or a detector",
    "detected": "the detector found nothing in the picture; give boxes if it missed something",
}
_UNLIKE = {
    ("background", True): "its background is less plain, as in a photograph",
    ("background", False): "its background is plainer, as in a drawing",
    ("shading", True): "its things are less flat in colour, as in a photograph",
    ("shading", False): "its things are flatter in colour, as in a drawing",
}
_LEAST_MARGIN = 0.25
_PLAIN_BACKGROUNDS = tuple(on_log_scale(np.array([0, 0.05], np.float32)).tolist())


class SceneDoubter:
    def __init__(self, card: ModelCard, encoder: Encoder) -> None:
        self._encoder, self._has_pixels = encoder, card.input_kind != "objects"
        fields = card.encoder.fields if isinstance(card.encoder, ObjectEncoderSpec) else ()
        self._categories = {one.name: frozenset(one.categories) for one in fields if one.categories}
        self._ranges = card.familiarity.ranges if card.familiarity else {}
        # An older card says only that the small CNN was chosen, which it is for plain pictures.
        if not card.familiarity and (card.encoder.kind, card.config.encoder) == ("cnn", "auto"):
            self._ranges = {"background": (_PLAIN_BACKGROUNDS[0], _PLAIN_BACKGROUNDS[1])}

    def doubts(self, scene: Scene, regions: RegionArrays, source: BoxSource | None) -> list[Doubt]:
        """At most one, with the first thing that is amiss."""
        if len(next(iter(regions.values()))):
            message = next(self._surprises(scene, regions), None)
        else:
            message = _NO_REGIONS.get(source or "")
        return [] if message is None else [Doubt("unfamiliar-scene", message)]

    def _surprises(self, scene: Scene, regions: RegionArrays) -> Iterator[str]:
        for index, attributes in enumerate(scene.objects or ()):
            for name, known in self._categories.items():
                if (value := attributes.get(name)) is not None and value not in known:
                    yield f"object {index} has {value!r:.40} as its `{name}`, which is new"
        for name, values in self._encoder.measures(regions).items() if self._ranges else ():
            if name not in self._ranges or not values.size:
                continue
            (low, high), least, most = self._ranges[name], float(values.min()), float(values.max())
            # A picture's measures are logarithms, on which half a range would be very far.
            margin = max((high - low) / 5, _LEAST_MARGIN) if self._has_pixels else (high - low) / 2
            if not (is_above := most > high + margin) and least >= low - margin:
                continue
            if self._has_pixels:
                how = _UNLIKE.get((name, is_above), "its things look like none in them")
                yield f"the picture is unlike the training pictures: {how}"
            else:
                yield (
                    f"an object's `{name}` is {most if is_above else least:.4g}, "
                    f"and in training it went only from {low:.4g} to {high:.4g}"
                )
