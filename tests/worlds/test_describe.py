import json
import math
import re
from collections import Counter, defaultdict
from itertools import product
from random import Random

import pytest
from PIL import Image

from groundling.data.reading import read_examples
from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.worlds.describe import default_templates_text, describe, read_templates

CHESS = [f"{c}-{p}" for c in ("white", "black") for p in ("rook", "queen", "pawn", "knight")]
CUPS = [" ".join(p) for p in product(["small", "large"], ["red", "blue"], ["cup", "bowl"])]
SPLITS = ["train", "train", "validation", "test"]


def scenes(names, count=16, seed=0, image=None, boxes_each=(2, 9)):
    rng = Random(seed)
    for index in range(count):
        corners = [
            (rng.randrange(260), rng.randrange(160)) for _ in range(rng.randint(*boxes_each))
        ]
        boxes = [[x, y, x + rng.randint(15, 35), y + rng.randint(15, 35)] for x, y in corners]
        scene = Scene(
            image=image or f"{index}.png", boxes=boxes, names=rng.choices(names, k=len(boxes))
        )
        yield Example(scene, split=SPLITS[index % 4], group=index)


@pytest.fixture(scope="module")
def rows():
    return list(describe(scenes(CHESS, count=40), per_scene=120))


def noun_phrases(text):
    """Reads the English back, sharing no code with `describe`: (words, negated words) each."""
    text = re.sub(r"(that|which) is not (\w+)", r"!\2", text)
    text = re.sub(r"\b(there|is|that|an?|the|in|picture|to|of|thing|object)\b", "", text)
    parts = re.split(r"\b(left|right|above|below|near|next)\b", text)
    phrases = [
        ({w for w in part.split() if w[0] != "!"}, {w[1:] for w in part.split() if w[0] == "!"})
        for part in parts[::2]
    ]
    return phrases, parts[1] if len(parts) > 1 else None


def fitting(phrase, scene):
    words, negated = phrase
    names = [set(re.split("[-_ ]", name.lower())) for name in scene.names]
    return [i for i, name in enumerate(names) if words <= name and not negated & name]


def referents(text, scene, margin):
    phrases, relation = noun_phrases(text)
    if relation is None:
        return fitting(phrases[0], scene)

    def related(i, j):
        (ax, ay), (bx, by) = (((b[0] + b[2]) / 2, (b[1] + b[3]) / 2) for b in pair(i, j))
        width = sum(b[2] - b[0] for b in pair(i, j)) / 2
        if relation in ("near", "next"):
            return math.dist((ax, ay), (bx, by)) <= 2 * width
        lead = {"left": bx - ax, "right": ax - bx, "above": by - ay, "below": ay - by}[relation]
        return lead >= margin * width

    def pair(i, j):
        return scene.boxes[i], scene.boxes[j]

    objects = fitting(phrases[1], scene)
    return [i for i in fitting(phrases[0], scene) if any(i != j and related(i, j) for j in objects)]


@pytest.mark.parametrize(
    "names",
    [
        CHESS,
        [name.replace("-", "_").title() for name in CHESS],
        CUPS,
        ["apple", "dog", "cat"],
        ["beyaz kale", "kara kale", "beyaz şah", "kara şah"],
    ],
)
def test_answers_match_an_independent_reading_wherever_the_margin_is_drawn(names):
    rows = list(describe(scenes(names), per_scene=80))
    assert len(rows) > 500
    for row, margin in product(rows, (0.5, 0, -0.4999)):
        found = referents(row.text, row.scene, margin)
        assert row.label == bool(found) if row.target is None else list(row.target) == found, row


def test_tags_and_annotations_match_the_text(rows):
    for row in rows:
        phrases, relation = noun_phrases(row.text)
        fits = [fitting(phrase, row.scene) for phrase in phrases]
        assert list(row.annotations.values()) == fits
        expected = {"statement"} if row.target is None else {"referring"}
        expected |= {relation.replace("next", "near")} if relation else set()
        expected |= {"negation"} if " not " in row.text else set()
        if row.target is not None:
            expected.add({0: "none", 1: "one"}.get(len(row.target), "several"))
            if len(fits[0]) > 1 and list(row.target) != fits[0]:
                expected.add("relation-decides")
        assert set(row.tags) == expected
        assert row.split == SPLITS[row.group % 4]
    assert len({tag for row in rows for tag in row.tags}) == 12


@pytest.mark.parametrize("boxes_each", [(2, 2), (2, 9)])
def test_the_relation_decides_at_least_half_of_the_relational_phrases(boxes_each):
    rows = describe(scenes(CHESS, boxes_each=boxes_each), per_scene=80)
    lead = Counter()
    for row in rows:
        if row.target is not None and "object_fits" in row.annotations:
            lead[row.split] += 1 if "relation-decides" in row.tags else -1
    assert len(lead) == 3 and min(lead.values()) >= 0


def test_text_alone_predicts_little(rows):
    statements = [row for row in rows if row.label is not None]
    assert 2 * sum(row.label for row in statements) == len(statements)

    def cues(row):
        words = row.text.split()
        return [tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words))]

    votes = defaultdict(int)
    for row in statements:
        for cue in cues(row) if row.split == "train" else ():
            votes[cue] += 1 if row.label else -1
    rest = [row for row in statements if row.split != "train"]
    right = sum((sum(votes[cue] for cue in cues(row)) > 0) == row.label for row in rest)
    assert right / len(rest) < 0.57


def test_a_held_out_pair_is_only_in_the_test_split_which_does_not_change():
    usual = list(describe(scenes(CHESS), per_scene=80))
    held = list(describe(scenes(CHESS), per_scene=80, hold_out=["white queen", "black-knight"]))
    for row in held:
        combines = any(
            pair <= words | negated
            for words, negated in noun_phrases(row.text)[0]
            for pair in ({"white", "queen"}, {"black", "knight"})
        )
        assert combines == ("held-out" in row.tags)
    assert {row.split for row in held if "held-out" in row.tags} == {"test"}
    assert any("black queen" in row.text for row in held if row.split == "train")
    first, second = ([row.text for row in both if row.split == "test"] for both in (usual, held))
    assert first == second
    with pytest.raises(GroundlingError, match="cannot hold out 'white quen'"):
        list(describe(scenes(CHESS), hold_out=["white quen"]))


def test_nothing_rests_on_an_attribute_that_a_name_leaves_out():
    rows = list(describe(scenes(["white-rook", "black-rook", "rook", "black-pawn"]), per_scene=60))
    assert any("rook" in row.scene.names and "white" in row.text for row in rows)
    for row, guess in product(rows, ["white-rook", "black-rook"]):
        names = [guess if name == "rook" else name for name in row.scene.names]
        found = referents(row.text, Scene(image="-", boxes=row.scene.boxes, names=names), 0.5)
        assert row.label == bool(found) if row.target is None else list(row.target) == found


def test_compound_names_are_not_mixed_and_a_class_called_object_is_not_generic():
    rows = list(describe(scenes(["traffic light", "dining table", "object"]), per_scene=40))
    assert not any("traffic table" in row.text or "dining object" in row.text for row in rows)
    objects = [row for row in rows if re.fullmatch("(the |an )?object", row.text) and row.target]
    assert {row.scene.names[i] for row in objects for i in row.target} == {"object"}


@pytest.fixture
def data(tmp_path):
    Image.new("RGB", (300, 200)).save(tmp_path / "a.png")
    names = ["tour-blanche", "tour-noire", "dame-blanche", "dame-noire"]
    write_dataset(scenes(names, count=4, image=tmp_path / "a.png"), tmp_path / "boxes")
    return tmp_path / "boxes"


def test_the_command_is_seeded_and_overwrites_nothing(cli, data, tmp_path):
    def written(name, *options):
        assert (
            cli("describe", data, "--out", tmp_path / name, "--per-scene", 21, *options).code == 0
        )
        return (tmp_path / name / "examples.jsonl").read_text()

    assert written("a") == written("b") != written("c", "--seed", 1)
    assert max(Counter(json.loads(r)["group"] for r in written("d").splitlines()).values()) <= 21
    assert "--force" in cli("describe", data, "--out", tmp_path / "a").err
    assert "replace the input" in cli("describe", data, "--out", data, "--force").err


def test_translated_templates_leave_no_english(cli, data, tmp_path):
    (tmp_path / "fr.toml").write_text(
        """
        noun_position = "first"
        things = ["pièce"]
        noun_phrases = {plain = ["{noun} {attributes}"]}
        relations = {left = ["à gauche d'"]}
        spelling = {"' " = "'"}
        [sentences]
        statement = ["voici une {subject}"]
        relational_statement = ["une {subject} est {relation} une {object}"]
        phrase = ["la {subject}"]
        relational_phrase = ["la {subject} {relation} une {object}"]
        """,
        encoding="utf-8-sig",
    )
    cli("describe", data, "--out", tmp_path / "fr", "--templates", tmp_path / "fr.toml")
    text = " ".join(row.text for row in read_examples(tmp_path / "fr"))
    assert "la tour blanche à gauche d'une" in text
    french = "voici une la est à gauche d'une pièce tour dame blanche noire"
    assert set(text.split()) == set(french.split())


def test_the_printed_templates_are_the_default(cli, tmp_path):
    (tmp_path / "t.toml").write_text(cli("describe", "--print-templates").out, encoding="utf-16")
    assert read_templates(tmp_path / "t.toml") == read_templates()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"the {subject}"', '"the {subjet}"', r"sentences\.phrase.*must have \{subject\}"),
        ('"the {subject}"', '"the {subject.upper}"', "no other placeholder"),
        ('"the {subject}"', '"the {subject"', r"sentences\.phrase"),
        ("above = ", "behind = ", r"relations\.behind"),
        ("noun_position", "noun_postion", "unknown key"),
        ("(?=[aeiou])", "(", "not a valid rule"),
        ("[sentences]", "[sentences", "not valid TOML.*line"),
    ],
)
def test_a_mistake_in_the_templates_is_named(tmp_path, old, new, message):
    (tmp_path / "t.toml").write_text(default_templates_text().replace(old, new))
    with pytest.raises(GroundlingError, match=message):
        read_templates(tmp_path / "t.toml")


def test_scenes_with_nothing_to_say_are_explained():
    with pytest.raises(GroundlingError, match="no scene has `boxes` with `names`"):
        list(describe([Example(Scene(image="a.png", boxes=[[0, 0, 1, 1]]))]))
    with pytest.raises(GroundlingError, match="blank or held out"):
        list(describe(scenes([" "])))
