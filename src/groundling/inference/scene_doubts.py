"""Doubts about a scene, whatever is said of it."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from groundling.data.schema import Scene
from groundling.encoders.regions.appearance import on_log_scale
from groundling.encoders.regions.base import Encoder
from groundling.encoders.regions.specs import ObjectEncoderSpec
from groundling.models.card import ModelCard
from groundling.runtime.doubt import Doubt
from groundling.runtime.inputs import Inputs

_NO_REGIONS = {
    "proposed": "the picture has no boxes, and nothing stands out in it; give boxes or a detector",
    "detected": "the detector found nothing in the picture; give boxes if it missed something",
}
_UNLIKE = {
    ("background", True): "its background is less plain, as in a photograph",
    ("background", False): "its background is plainer, as in a drawing",
    ("shading", True): "its things are less flat in colour, as in a photograph",
    ("shading", False): "its things are flatter in colour, as in a drawing",
    ("intricacy", True): "its things have more intricate outlines",
    ("intricacy", False): "its boxes hold nothing, or things of simpler outline",
}
_LEAST_MARGIN = 0.25
_SCENES_AT_ONCE = 64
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

    def doubts(self, scenes: Sequence[Scene], inputs: Inputs) -> list[list[Doubt]]:
        """For each of the distinct scenes at most one, with the first thing that is amiss."""
        messages = [
            self._new_category(scene) or (far if count else _NO_REGIONS.get(source or ""))
            for scene, far, count, source in zip(
                scenes,
                self._far_measures(inputs),
                inputs.region_counts,
                inputs.box_sources,
                strict=True,
            )
        ]
        return [[] if one is None else [Doubt("unfamiliar-scene", one)] for one in messages]

    def _new_category(self, scene: Scene) -> str | None:
        for name, known in self._categories.items():
            for index, attributes in enumerate(scene.objects or ()):
                if (value := attributes.get(name)) is not None and value not in known:
                    return f"object {index} has {value!r:.40} as its `{name}`, which is new"
        return None

    def _far_measures(self, inputs: Inputs) -> Iterator[str | None]:
        """Scenes are tried many at a time, and singly only if one of them is out of range."""
        starts = [0, *accumulate(inputs.region_counts)]
        for first in range(0, len(starts) - 1, _SCENES_AT_ONCE):
            edges = starts[first : first + _SCENES_AT_ONCE + 1]
            is_any_far = self._far_measure(inputs, edges[0], edges[-1]) is not None
            for start, end in pairwise(edges):
                yield self._far_measure(inputs, start, end) if is_any_far else None

    def _far_measure(self, inputs: Inputs, start: int, end: int) -> str | None:
        """Of the regions from `start` to `end`."""
        if start == end or not self._ranges:
            return None
        regions = {k: v.numpy() for k, v in inputs.regions.take(np.arange(start, end)).items()}
        for name, values in self._encoder.measures(regions).items():
            if name not in self._ranges or not values.size:
                continue
            (low, high), least, most = self._ranges[name], float(values.min()), float(values.max())
            # A picture's measures are logarithms, on which half a range would be very far.
            margin = max((high - low) / 5, _LEAST_MARGIN) if self._has_pixels else (high - low) / 2
            if not (is_above := most > high + margin) and least >= low - margin:
                continue
            if self._has_pixels:
                how = _UNLIKE.get((name, is_above), "its things look like none in them")
                return f"the picture is unlike the training pictures: {how}"
            return (
                f"an object's `{name}` is {most if is_above else least:.4g}, "
                f"and in training it went only from {low:.4g} to {high:.4g}"
            )
        return None
