"""The generator against the pictures and labels that the original ShapeWorld ships."""

import json

import numpy as np
import pytest

from groundling.data.images import load_image
from groundling.formats.corpora.shapeworld import read_shapeworld
from groundling.worlds.shapeworld.drawing import draw, pixel_box
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.scenes import paint
from groundling.worlds.shapeworld.truth import Meaning, Phrase, World
from groundling.worlds.shapeworld.vocabulary import COLORS, RELATIONS, SHAPES
from tests.worlds.shapeworld_judge import parse


def entity(model):
    color, shape = model["color"], model["shape"]
    return Entity(
        shape=shape["name"],
        color=color["name"],
        shade=color["shade"],
        rgb=paint(color["name"], color["shade"]),
        width=2 * shape["size"]["x"],
        height=2 * shape["size"]["y"],
        rotation=model["rotation"],
        layer=model["id"],
        **model["center"],
    )


def examples_with_objects(folder):
    worlds = json.loads((folder / "world_model.json").read_text())
    for index, example in enumerate(read_shapeworld(folder)):
        yield example, [entity(model) for model in worlds[index // 5]["entities"]]


def test_pictures_and_boxes_match(shared_data):
    folder = shared_data / "shapeworld/examples/relational-spatial"
    for example, entities in list(examples_with_objects(folder))[::5]:
        theirs = np.asarray(load_image(example.scene.image), dtype=int)
        assert np.abs(draw(entities, 100) - theirs)[theirs.any(axis=2)].mean() < 1.5
        for one, box in zip(entities, example.scene.boxes, strict=True):
            is_round = one.shape in ("circle", "semicircle", "ellipse")
            assert pixel_box(one, 100) == pytest.approx(box, abs=1.2 if is_round else 0.02)


@pytest.mark.parametrize(
    "name",
    [
        "existential-full",
        "relational-spatial_twoshapes",
        "relational-spatial",
        "relational-comparative",
        "relational-attribute",
    ],
)
def test_labels_match(shared_data, name):
    undecided = []
    for example, entities in examples_with_objects(shared_data / "shapeworld/examples" / name):
        parsed = parse(example.text)
        phrases = [
            Phrase(
                *(next((w for w in p.split() if w in names), None) for names in (COLORS, SHAPES))
            )
            for p in parsed.phrases
        ]
        relations = [relation for relation in RELATIONS if relation.words in parsed.relations]
        assert list(example.tags[1:]) == [relation.name for relation in relations]
        truth = World(entities).truth(Meaning(tuple(phrases), tuple(relations)))
        assert truth in (example.label, None), example.text
        if truth is None:
            undecided.append(relations[0].family)
    # Both programs estimate overlaps, so a few near the margin fall on different sides of it.
    assert len(undecided) <= 3
    assert set(undecided) <= {"depth"}
