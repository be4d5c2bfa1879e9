"""Answers made without a model, so that each test says exactly what is to be shown."""

from PIL import Image, ImageDraw

from groundling.data.schema import Scene
from groundling.inference.answer import Answer
from groundling.runtime.explanation import (
    Alternative,
    Conjunction,
    Exists,
    Explanation,
    Predicate,
)

BOXES = [[6, 6, 22, 22], [34, 38, 52, 56], [42, 4, 58, 20]]
WORDS = [
    ("a", 1.0, ()),
    ("red", 0.99, ("e1",)),
    ("square", 0.97, ("e1",)),
    ("is", 1.0, ()),
    ("above", 0.95, ("e1", "e2")),
    ("a", 1.0, ()),
    ("green", 0.03, ("e2",)),
    ("circle", 0.98, ("e2",)),
]


def picture():
    image = Image.new("RGB", (64, 64))
    draw = ImageDraw.Draw(image)
    draw.rectangle((6, 6, 21, 21), fill="red")
    draw.ellipse((34, 38, 51, 55), fill="#2050ff")
    draw.polygon([(42, 19), (57, 19), (50, 4)], fill="#00c000")
    return image


def scenes():
    objects = [
        {"tür": "fincan", "ton": 0.1, "dolu": True, "x": 0.2, "y": 0.2},
        {"tür": "kase", "ton": 0.6, "iz": [0.5] * 8, "x": 0.7, "y": 0.8},
        {"tür": "kaşık", "ton": 0.3},
    ]
    return {
        "image": Scene(image=picture(), boxes=BOXES),
        "images": Scene(images=[picture().crop(box) for box in BOXES]),
        "objects": Scene(objects=objects),
    }


def make_answer(scene=None, words=WORDS, bindings=None, failing_word=6, **changes):
    scene = scene or scenes()["image"]
    bindings = {"e1": 0, "e2": 1} if bindings is None else bindings
    unknown = changes.get("unknown_words", [])
    predicates = tuple(
        Predicate(
            word,
            position,
            score,
            arguments,
            negated=False,
            routing=tuple({name: 0.9, "background": 0.1} for name in [*arguments, "e1", "e1"][:2]),
            known=word not in unknown,
        )
        for position, (word, score, arguments) in enumerate(words)
    )
    other_scores = (*[0.9] * (len(words) - 1), 0.01)
    others = (Alternative(0.01, {"e1": 0, "e2": 2}, other_scores),) * (scene.region_count > 2)
    tree = Exists(0.03, bindings, Conjunction(0.03, predicates))
    text = " ".join(word for word, _, _ in words)
    fields = {
        "verdict": False,
        "probability": 0.04,
        "referent": 0,
        "candidate_probabilities": [0.8, 0.15, 0.05],
        "candidate_fits": [0.3, 0.1, 0.0],
        "referents": [],
        "unknown_words": [],
        "box_source": "given" if scene.image is not None else None,
        "explanation": Explanation(text, tree, others, failing_word, scene),
    }
    return Answer(**fields | changes)
