"""Labelled rows that a ShapeWorld model was not trained for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from groundling.data.schema import Example, Scene
from groundling.encoders.boxes import wear
from groundling.worlds import sqoop
from groundling.worlds.shapeworld import ShapeWorldOptions, generate, invented_words
from groundling.worlds.shapeworld.vocabulary import COLORS

_OTHER_KINDS = (
    *("chain", "count", "universal", "ratio", "comparison", "negated-relation", "nested"),
    *("connective", "disjunction", "superlative"),
)
SLACK, PROPOSED, JPEG = "slack of up to a fifth", "proposed boxes", "JPEG 85"
_NEW_COLOUR = "purple"
_PICTURE_SIDE = 100


def unlearned_sentences(
    options: ShapeWorldOptions, familiar: Sequence[Example], scenes: int
) -> dict[str, list[Example]]:
    """By name of the form. `familiar` rows are of the kinds that `options` trains on."""

    def drawn(**changes: Any) -> list[Example]:
        only_test = {"scenes": 0, "validation_scenes": 0, "test_scenes": scenes}
        return list(generate(ShapeWorldOptions.model_validate(dict(options) | only_test | changes)))

    lexicon = invented_words(options.seed, logical=True) if options.language == "invented" else {}
    forms = {kind: drawn(kinds=kind) for kind in _OTHER_KINDS if kind not in options.kinds}
    negated = drawn(negation=True, kinds=options.kinds)
    forms["negation"] = [row for row in negated if "negation" in row.tags]
    relational = [row for row in familiar if "relational" in row.tags]
    most = scenes * options.sentences
    for name, joint in (("and", lexicon.get("and", "and")), ("full stop", ".")):
        forms[f"joined by {name}"] = list(_joined(relational, joint))[:most]
    colours = {lexicon.get(colour, colour) for colour in COLORS}
    plain = [row for row in familiar if {"existential", "relational"} & set(row.tags)]
    forms["new word"] = list(_with_a_new_colour(plain, colours))[:most]
    return forms


def _joined(rows: Sequence[Example], joint: str) -> Iterator[Example]:
    """Two sentences about one scene, as one."""
    for _, about_one in groupby(rows, key=lambda row: row.scene):
        own = list(about_one)
        for first, second in zip(own, own[2:] + own[:1], strict=False):
            text = f"{(first.text or '').rstrip(' .')} {joint} {second.text}"
            yield Example(first.scene, text, label=bool(first.label and second.label))


def _with_a_new_colour(rows: Sequence[Example], colours: set[str]) -> Iterator[Example]:
    """Nothing has that colour, so each sentence is false."""
    for row in rows:
        words = (row.text or "").split()
        if (place := next((i for i, w in enumerate(words) if w in colours), None)) is not None:
            words[place] = _NEW_COLOUR
            yield Example(row.scene, " ".join(words), label=False)


def other_scenes(
    familiar: Sequence[Scene], photos: Sequence[Image.Image]
) -> dict[str, list[Scene]]:
    """Scenes of kinds that a model of the `familiar` ones should doubt."""
    random = np.random.default_rng(0)
    if familiar[0].objects is not None:
        return {
            "a new shape": [_changed(one, "shape", lambda _: "star") for one in familiar],
            "x in pixels": [_changed(one, "x", lambda x: 100 * x) for one in familiar],
            "rgb to 255": [
                _changed(s, "rgb", lambda rgb: [255 * c for c in rgb]) for s in familiar
            ],
        }
    pictures = {"clouds": [_clouds(random) for _ in familiar], "photographs": list(photos)}
    for name in list(pictures):
        pictures[f"pale {name}"] = [one.point(lambda v: 204 + v // 5) for one in pictures[name]]
    boxes = [np.array(scene.boxes) / _PICTURE_SIDE for scene in familiar]
    letters = sqoop.SqoopOptions(scenes=len(familiar), validation_scenes=0, test_scenes=0)
    return {"letters": [row.scene for row in sqoop.generate(letters)]} | {
        name: [
            Scene(image=picture, boxes=(boxes[i % len(boxes)] * (picture.size * 2)).tolist())
            for i, picture in enumerate(own)
        ]
        for name, own in pictures.items()
        if own
    }


def _changed(scene: Scene, field: str, change: Callable[[Any], Any]) -> Scene:
    first, *others = scene.objects or ()
    return replace(scene, objects=[{**first, field: change(first[field])}, *others])


def _clouds(random: np.random.Generator) -> Image.Image:
    blur = random.uniform(1, 8)
    noise = ndimage.gaussian_filter(
        random.normal(size=(_PICTURE_SIDE,) * 2 + (3,)), (blur, blur, 0)
    )
    return Image.fromarray((128 + 50 * noise / noise.std()).clip(0, 255).astype(np.uint8))


def worn_rows(rows: Sequence[Example]) -> dict[str, list[Example]]:
    random = np.random.default_rng(0)
    changes: dict[str, Callable[[Scene], Scene]] = {
        SLACK: lambda scene: wear.loosened(scene, 0.2, random),
        PROPOSED: lambda scene: Scene(image=scene.image),
        JPEG: lambda scene: wear.as_jpeg(scene, 85),
        "rescaled to 0.75": lambda scene: wear.rescaled(scene, 0.75),
        "rescaled to 3": lambda scene: wear.rescaled(scene, 3),
        "slack and JPEG 85": lambda scene: wear.loosened(wear.as_jpeg(scene, 85), 0.2, random),
    }
    worn = {}
    for name, change in changes.items():
        scenes = {scene: change(scene) for scene in dict.fromkeys(row.scene for row in rows)}
        worn[name] = [Example(scenes[row.scene], row.text, label=row.label) for row in rows]
    return worn
