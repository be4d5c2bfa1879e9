"""Few labelled sentences, about things with enough attributes to learn the scenes by heart."""

import logging
from dataclasses import replace
from random import Random

from groundling import Example, Grounder, Scene

KINDS, HUES = ("tavo", "miru", "seke", "bolu"), {"lun": 0.0, "pog": 0.5, "dar": 1.0}
CONFIG = {"steps": 150, "batch_size": 48, "attempts": 2, "variables": 2}


def thing(kind, hue, random):
    others = {name: random.random() for name in ("mass", "age", "gloss")}
    return {"kind": kind, "hue": HUES[hue] + random.gauss(0, 0.03), **others}


def rows(scene_count, seed):
    random = Random(seed)

    def pair():
        return random.choice(KINDS), random.choice([*HUES])

    for _ in range(scene_count):
        pairs = [pair() for _ in range(random.randint(2, 4))]
        scene = Scene(objects=[thing(*one, random) for one in pairs])
        for kind, hue in (*random.sample(pairs, 2), pair(), pair()):
            yield Example(scene, f"es {hue} {kind}", label=(kind, hue) in pairs)


def assert_words_are_true(grounder):
    pairs = [(kind, hue) for kind in KINDS for hue in HUES]
    random = Random(3)
    scene = Scene(objects=[thing(*one, random) for one in pairs])
    for word in (*KINDS, *HUES):
        fits = [score > 0.5 for score in grounder.word_scores(scene, word)]
        assert fits == [word in one for one in pairs]
    assert grounder.word_scores(scene, "es") is None


def test_few_scenes_give_true_words():
    data = [*rows(30, 0), *(replace(one, split="validation") for one in rows(30, 1))]
    grounder = Grounder.train(data, config=CONFIG)
    assert grounder.evaluate(rows(100, 2)).accuracy > 0.95
    assert_words_are_true(grounder)


def test_in_varied_text_the_logic_starts_out_with_true_words():
    random = Random(0)
    data = [
        replace(one, text=" ".join([*random.choices("abcdef", k=4), one.text]))
        for one in rows(150, 0)
    ]
    grounder = Grounder.train(data, config={"steps": 5, "semantics": "logic"})
    assert_words_are_true(grounder)
    assert grounder.word_scores(data[0].scene, "f") is None


def test_empty_scenes_and_a_word_said_only_of_them_are_no_fault(caplog):
    data = [*rows(6, 0), Example(Scene(objects=[]), "nul tavo", label=False)]
    data += [replace(one, split="validation") for one in rows(20, 1)]
    with caplog.at_level(logging.INFO, "groundling"):
        grounder = Grounder.train(data, config=CONFIG | {"steps": 80})
    assert "simple meanings" in caplog.text
    assert 0 <= grounder.verify(data[0].scene, "es tavo").probability <= 1
