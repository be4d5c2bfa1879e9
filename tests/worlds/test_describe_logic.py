"""`describe`'s logical kinds, and how it reads class names."""

import json
import re
from collections import Counter, defaultdict
from random import Random

import pytest
from PIL import Image

from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.worlds.describe import (
    LOGICAL_KINDS,
    default_templates_text,
    describe,
    read_templates,
)
from groundling.worlds.describe.names import NameParser
from tests.worlds.logic_judge import Judge, supervision
from tests.worlds.test_describe import CHESS, scenes


def on_trays(names):
    """Scenes in which two trays hold everything else."""
    rng = Random(0)
    for row in scenes(names, count=24):
        scene = row.scene
        held = Scene(
            image=scene.image,
            boxes=[[0, 0, 140, 190], [150, 0, 290, 200], *scene.boxes],
            names=["gray-tray", "gray-tray", *scene.names],
            parents=[None, None, *(rng.randrange(2) for _ in scene.boxes)],
        )
        yield Example(held, split=row.split)


def directions_only():
    templates = read_templates()
    relations = {key: words for key, words in templates.relations.items() if key != "near"}
    return templates.model_copy(update={"relations": relations})


@pytest.fixture(scope="module")
def rows():
    options = {"kinds": LOGICAL_KINDS, "templates": directions_only(), "hold_out": ["white queen"]}
    return list(describe(on_trays([*CHESS, "white-queen"]), per_scene=60, **options))


def judge(scene):
    return Judge(
        {
            "words": name.split("-"),
            "x": (x0 + x1) / 2,
            "y": (y0 + y1) / 2,
            "area": (x1 - x0) * (y1 - y0),
            "parent": parent,
        }
        for name, (x0, y0, x1, y1), parent in zip(
            scene.names, scene.boxes, scene.parents, strict=True
        )
    )


def test_an_independent_reading_of_the_text_agrees(rows):
    assert {row.tags[0] for row in rows} == set(LOGICAL_KINDS)
    assert max(Counter(row.scene for row in rows).values()) == 60
    for row in rows:
        assert judge(row.scene).value(row.text) == supervision(row), row.text


def test_each_statement_is_as_often_true_as_false_and_each_question_has_several_answers(rows):
    values = defaultdict(Counter)
    for row in rows:
        if row.target is None:
            values[row.split, row.text][supervision(row)] += 1
    assert all(2 * max(counts.values()) <= counts.total() for counts in values.values())


def test_held_out_words_meet_only_in_the_test_split(rows):
    together = "white queen|queens? (is|are) (white|\\w+ or white)|white or \\w+ queen"
    splits = {row.split for row in rows if re.search(together, row.text)}
    splits |= {
        row.split for row in rows if row.answer == "white" and re.search("st queen", row.text)
    }
    assert splits == {row.split for row in rows if "held-out" in row.tags} == {"test"}


def test_names_without_attributes_get_every_kind_and_their_plurals():
    rows = list(
        describe(
            scenes(["person", "bus", "knife"], count=24, boxes_each=(1, 6)),
            kinds=["logic"],
            per_scene=40,
        )
    )
    assert {row.tags[0] for row in rows} == {*LOGICAL_KINDS, "statement", "referring"} - {"holder"}
    words = {word for row in rows for word in re.findall(r"\w+", row.text)}
    assert {"people", "buses", "knives"} <= words
    assert not {"persons", "buss", "knifes"} & words


def test_the_command_takes_kinds_and_names_what_is_missing(cli, tmp_path):
    Image.new("RGB", (300, 200)).save(tmp_path / "a.png")
    write_dataset(scenes(CHESS, count=8, image=tmp_path / "a.png"), tmp_path / "boxes")

    def run(*options):
        arguments = [tmp_path / "boxes", "--out", tmp_path / "out", "--per-scene", 6, "--force"]
        return cli("describe", *arguments, *options)

    assert run("--kinds", "count,how-many").code == 0
    rows = [*map(json.loads, (tmp_path / "out/examples.jsonl").read_text().splitlines())]
    assert {(row["tags"][0], "answer" in row) for row in rows} == {
        ("count", False),
        ("how-many", True),
    }
    assert "choose from plain, count" in run("--kinds", "counts").err
    assert "holder needs `parents`" in run("--kinds", "holder").err
    (tmp_path / "old.toml").write_text(default_templates_text().partition("[logic]")[0])
    assert run("--templates", tmp_path / "old.toml").code == 0
    assert "no [logic] part" in run("--templates", tmp_path / "old.toml", "--kinds", "count").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"only {subject} {is}', '"only {subject} {are}', r"logic\.forms\.only"),
        ('"most {nouns}"', '"most {nouns} {noun}"', r"logic\.determiners\.most"),
        ('holds = ["holds", "hold"]', "", r"logic\.verbs"),
        ('"2/3"', '"3/2"', "fraction below one"),
        ("([^s])$", "[^s]$", r"logic\.plurals.*not a valid rule"),
    ],
)
def test_a_mistake_in_the_logic_templates_is_named(tmp_path, old, new, message):
    (tmp_path / "t.toml").write_text(default_templates_text().replace(old, new))
    with pytest.raises(GroundlingError, match=message):
        read_templates(tmp_path / "t.toml")


@pytest.mark.parametrize(
    "readings",
    [
        {"hot dog": "hot dog", "dog": "dog", "teddy_bear": "teddy bear", "t-shirt": "t-shirt"},
        {"fire truck": "fire truck", "tow truck": "tow truck", "fire hydrant": "fire hydrant"},
        {"NO-Helmet": "no-helmet", "no vest": "no-vest", "red-helmet": "red + helmet"},
        {"cup-1": "cup-1", "cup_2": "cup-2", "bowl 1": "bowl-1", "red cup 1": "red + cup-1"},
        {"red_blood_cell": "red + blood cell", "white_blood_cell": "white + blood cell"},
        {f"{a} {n}": f"{a} + {n}" for a in ("ripe", "raw") for n in ("pear", "fig")},
    ],
)
def test_a_name_is_split_only_where_its_parts_stand_alone(readings):
    parsed = NameParser(readings, read_templates()).parsed
    assert {k: " + ".join([*v.attributes, v.noun]) for k, v in parsed.items()} == readings


def test_compounds_stay_whole_and_nothing_rests_on_whether_their_last_word_fits(caplog):
    names = ["hot dog", "dog", "no-helmet", "helmet", "cup-1"]
    rows = list(describe(scenes(names), per_scene=30))
    assert "took as single nouns: cup-1, hot dog, no-helmet" in caplog.text
    for row in rows:
        assert not re.search(r"\b(hot|no|cup|1|not)\b", re.sub("|".join(names), "", row.text))
    dogs = [row for row in rows if re.fullmatch("(the |a )?dog", row.text)]
    assert dogs and not any("hot dog" in row.scene.names for row in dogs)
    helmets = [row for row in rows if re.fullmatch("(the |a )?helmet", row.text) and row.target]
    assert any("no-helmet" in row.scene.names for row in helmets)
    assert {row.scene.names[index] for row in helmets for index in row.target} == {"helmet"}
