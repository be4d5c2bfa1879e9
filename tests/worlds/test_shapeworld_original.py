"""The generator against the pictures and labels that the original ShapeWorld ships."""

import json
import re
from collections import Counter
from fractions import Fraction
from itertools import chain, pairwise

import numpy as np
import pytest

from groundling.data.images import load_image
from groundling.formats.corpora.shapeworld import read_shapeworld
from groundling.logic import formulas
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from groundling.worlds.shapeworld.drawing import draw, pixel_box
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.scenes import paint
from groundling.worlds.shapeworld.truth import Meaning, Phrase, World
from groundling.worlds.shapeworld.vocabulary import COLORS, ORDERS, RELATIONS, SHAPES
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


SIDES = {
    "lt": formulas.FEWER,
    "leq": formulas.AT_MOST,
    "eq": formulas.AS_MANY,
    "neq": formulas.NOT_AS_MANY,
    "geq": formulas.AT_LEAST,
    "gt": formulas.MORE,
}
TABLES = {
    "conjunction": formulas.BOTH,
    "disjunction": formulas.EITHER,
    "equivalence": formulas.EQUIVALENT,
    "implication": formulas.IMPLIED_BY,
}
QUANTITIES = {"z": "layer", "size": "area", "proximity": "distance"}


def things(model):
    """A predicate of caption_model.json as a set."""
    kind, value = model["predtype"], model.get("value")
    if model["component"] == "EntityType":
        return formulas.all_of(*map(things, value))
    if model["component"] == "Attribute":
        return formulas.Is(value)
    if kind in ("attribute", "type"):
        return things(value)
    if kind == "unique":
        return things(model["scope"])
    if kind == "negation":
        inner = things(model["reference"])
        return formulas.Not(inner) if value < 0 else inner
    quantity = QUANTITIES.get(kind.split("-")[0], kind.split("-")[0])
    (relation,) = (r for r in RELATIONS if (r.quantity, r.sign) == (quantity, value))
    comparison = things(model["comparison"]) if "comparison" in model else None
    if model["component"] == "Selector":
        (order,) = (order for order in ORDERS if order.relation == relation)
        return formulas.Ranked(order.name, things(model["scope"]), 1, comparison)
    if comparison:
        return formulas.Compared(relation.name, things(model["reference"]), comparison)
    return formulas.Related(relation.name, formulas.SOME, things(model["reference"]))


def sentence(model):
    if model["component"] == "EntityType":
        return formulas.Quantified(formulas.SOME, things(model), formulas.ANYTHING)
    if model["component"] == "Proposition":
        return formulas.Connected(TABLES[model["proptype"]], *map(sentence, model["clauses"]))
    quantifier = formulas.SOME
    if model["component"] == "Quantifier":
        amount = Fraction(model["quantity"]).limit_denominator(4).as_integer_ratio()
        amount = amount[:1] if model["qtype"] == "count" else amount
        quantifier = formulas.Quantifier(SIDES[model["qrange"]], *amount)
    return formulas.Quantified(quantifier, things(model["restrictor"]), things(model["body"]))


def labelled_formulas(folder):
    captions = chain.from_iterable(json.loads((folder / "caption_model.json").read_text()))
    for (example, entities), caption in zip(examples_with_objects(folder), captions, strict=True):
        yield example, World(entities), sentence(caption)


def is_known_difference(formula, world):
    """Where the original's labels depart from its English; docs/worlds.md lists these."""
    if isinstance(formula, formulas.Connected):
        return False
    quantifier, restrictor = formula.quantifier, formula.restrictor
    if isinstance(restrictor, formulas.Ranked):
        return restrictor.landmarks is not None
    level = formulas.Quantifier(formulas.AS_MANY, quantifier.number, quantifier.out_of)
    is_level = world.evaluator.truth(formulas.Quantified(level, restrictor, formula.scope))
    is_strict = quantifier.sides in (formulas.FEWER, formulas.MORE)
    return quantifier.out_of and is_level and (is_strict or not world.evaluator.count(restrictor))


@pytest.mark.parametrize(
    ("name", "contrary", "undecided"),
    [
        ("quantification-count", 0, 0),
        ("quantification-ratio", 16, 0),
        ("logical-existential", 0, 0),
        ("selection-positive", 5, 30),
        ("selection-superlative", 4, 34),
        ("relational-full", 0, 2),
    ],
)
def test_labels_of_the_logical_kinds_match(shared_data, name, contrary, undecided):
    outcomes = Counter()
    for example, world, formula in labelled_formulas(shared_data / "shapeworld/examples" / name):
        truth = world.evaluator.truth(formula)
        outcomes[None if truth is None else truth == example.label] += 1
        assert truth in (example.label, None) or is_known_difference(formula, world), example.text
    assert outcomes == Counter({True: 500 - contrary - undecided, False: contrary, None: undecided})


def word_pairs(texts):
    pairs = set()
    for text in texts:
        text = re.sub(rf"\b({'|'.join(COLORS)})\b", "COLOR", text)
        text = re.sub(rf"\b({'|'.join(SHAPES)})", "SHAPE", text).replace("SHAPEes", "SHAPEs")
        pairs.update(pairwise(["", *re.sub(r"\ban\b", "a", text).split()]))
    return pairs


@pytest.mark.parametrize(
    ("names", "kinds", "scenes"),
    [
        (["quantification-count"], "count", 150),
        (["quantification-ratio"], "ratio", 300),
        (["logical-existential"], "connective", 60),
        (["selection-positive", "selection-superlative"], "superlative", 200),
        (["relational-full"], "relational,negated-relation", 150),
    ],
)
def test_the_generator_says_every_pair_of_words_in_the_original(shared_data, names, kinds, scenes):
    options = ShapeWorldOptions(
        scenes=scenes, validation_scenes=0, test_scenes=0, kinds=kinds, relations="all",
        input="objects", max_objects=15,
    )  # fmt: skip
    folders = [shared_data / "shapeworld/examples" / name for name in names]
    theirs = word_pairs(row.text for folder in folders for row in read_shapeworld(folder))
    assert theirs - word_pairs(row.text for row in generate(options)) == set()
