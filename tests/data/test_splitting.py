import json
from collections import defaultdict

import pytest
from PIL import Image

from groundling import Example, Scene
from groundling.data.audit.combinations import Combination
from groundling.data.reading import read_examples, read_metadata
from groundling.data.writing import write_dataset
from groundling.encoders.text.tokens import tokenize
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from tests.small_world import TURKISH, references, statements

SMALL = ["--scenes", 40, "--validation-scenes", 5, "--test-scenes", 10, "--input", "objects"]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes") / "data"
    options = ShapeWorldOptions(scenes=250, validation_scenes=0, test_scenes=0, input="objects")
    write_dataset(generate(options), folder)
    return folder


@pytest.fixture
def split(cli, tmp_path):
    def run(data, *options):
        if not hasattr(data, "exists"):
            write_dataset(data, tmp_path / "in", force=True)
            data = tmp_path / "in"
        done = cli("split", data, "--out", tmp_path / "out", "--force", *options)
        done.rows = defaultdict(list)
        for row in read_examples(tmp_path / "out") if done.code == 0 else ():
            done.rows[row.split].append(row)
        return done

    return run


def leaks(cli, *arguments):
    report = json.loads(cli("inspect", *arguments, "--json").out)
    return {leak["kind"]: leak["count"] for leak in report["leaks"]}


def cups(*groups):
    return [
        Example(Scene(objects=[{"x": place}]), "a cup", label=True, group=group)
        for place, group in groups
    ]


def test_groups_joined_by_a_scene_stay_together_and_no_row_is_lost(split, cli, tmp_path):
    # Groups 2k and 2k + 1 share a scene, so forty groups are twenty units.
    rows = cups(*((place, g) for g in range(40) for place in (g // 2, 100 + g)))
    done = split(rows, "--test-share", 0.2)
    sizes = {name: len(its) for name, its in done.rows.items()}
    assert sizes == {"train": 56, "validation": 8, "test": 16}
    assert not leaks(cli, tmp_path / "out")


def test_the_seed_decides_the_bytes(split, tmp_path):
    written = []
    for seed in (1, 1, 2):
        split(statements(30), "--seed", seed)
        written.append((tmp_path / "out" / "examples.jsonl").read_bytes())
    assert written[0] == written[1] != written[2]


def test_a_huge_group_trains(split):
    done = split(cups(*((place, "big") for place in range(50)), (50, "a"), (51, "b"), (52, "c")))
    assert "big" in {row.group for row in done.rows["train"]}
    assert done.rows["test"] and done.rows["validation"]


@pytest.mark.parametrize(
    ("level", "sees", "hears"),
    [
        ("weak", True, True),
        ("categorical", False, True),
        ("descriptive", True, False),
        ("strong", False, False),
    ],
)
def test_each_level_withholds_what_it_should(level, sees, hears, shapes, split, cli, tmp_path):
    done = split(shapes, "--level", level, "--hold-out", "red square", "--test-share", 0.3)
    learned, test = done.rows["train"] + done.rows["validation"], done.rows["test"]
    assert any("red square" in row.scene.names for row in learned) == sees
    assert any({"red", "square"} <= set(row.text.split()) for row in learned) == hears
    assert {row.label for row in test} == {True, False}
    for row in test:
        assert ("red square" in row.text) == (level != "categorical")
        assert "red square" in row.scene.names or (level != "categorical" and not row.label)
    assert not leaks(cli, tmp_path / "out")
    found = leaks(cli, tmp_path / "out", "--level", "strong", "--hold-out", "red square")
    assert ("held-out-objects" in found, "held-out-descriptions" in found) == (sees, hears)


def test_sentences_in_another_language_than_the_attributes(split):
    rows = list(statements(200, TURKISH))
    assert "after a colon" in split(rows, "--level", "strong", "--hold-out", "kind=k0 hue=0").err
    done = split(rows, "--level", "strong", "--hold-out", "kind=k0 hue=0: kırmızı bir fin*")
    assert all("kırmızı bir fincan" in row.text for row in done.rows["test"])
    for row in done.rows["train"]:
        assert "kırmızı bir fincan" not in row.text
        assert all((one["kind"], one["hue"]) != ("k0", 0) for one in row.scene.objects)


def test_categorical_phrases_refer_to_the_new_object(split):
    done = split(references(80, forced=False), "--level", "categorical", "--hold-out", "k0 hue=0")
    assert done.rows["test"]
    for row in done.rows["test"]:
        referents = [row.scene.objects[index] for index in row.target]
        assert ("k0", 0) in [(one["kind"], one["hue"]) for one in referents]


def test_weak_tests_only_familiar_objects_and_words(split):
    rows = [
        Example(Scene(objects=[{"kind": kind, "x": i}]), text, label=i % 2 == 0)
        for i in range(30)
        for kind, text in (("cup", "a cup"), (f"k{i}", "a cup"), ("bowl", f"a w{i}"))
    ]
    test = split(rows, "--level", "weak", "--test-share", 0.3).rows["test"]
    assert {(row.scene.objects[0]["kind"], row.text) for row in test} == {("cup", "a cup")}


def test_box_names_and_pictures_that_stay_where_they_are(split, tmp_path):
    rows = []
    for i, name in enumerate(["Tour-Blanche", "tour_noire", "pion blanc"] * 4):
        Image.new("RGB", (8, 8)).save(tmp_path / f"{i}.png")
        scene = Scene(image=tmp_path / f"{i}.png", boxes=[[0, 0, 4, 4]], names=[name])
        rows.append(Example(scene, "la " + name.replace("_", " "), target=0))
    done = split(rows, "--level", "strong", "--hold-out", "tour blanche")
    assert {row.scene.image.name for row in done.rows["test"]} == {f"{i}.png" for i in (0, 3, 6, 9)}
    assert "no training sentence has 'blanche'" in done.err


@pytest.mark.parametrize(
    ("written", "name", "text", "surely", "perhaps"),
    [
        ("big cup", "big red cup", "a Big red cup.", True, True),
        ("big cup", "big red cup", "a big bowl near a cup", False, True),
        ("big cup", "big red cup", "the cup is big", False, True),
        ("big cup", "big red cup", "a big cupboard", False, False),
        ("红色杯子", "红色杯子", "左边的红色杯子", True, True),
        ("red cup: 红色的杯子, 红杯", "red-cup", "一个红杯", True, True),
        ("red cup: красн* чашк*", "red-cup", "слева от красной чашки", True, True),
    ],
)
def test_descriptions(written, name, text, surely, perhaps):
    row = Example(Scene(objects=[{}], names=[name]))
    combination = Combination(written, [row], tokenize)
    assert combination.regions(row.scene) == [0]
    assert (combination.describes(text), combination.may_describe(text)) == (surely, perhaps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--hold-out", "k0"], "needs a --level"),
        (["--level", "strong"], "needs a combination"),
        (["--level", "strong", "--hold-out", "purple k0"], "no object is that"),
        (["--level", "strong", "--hold-out", " : "], "give the words"),
        (["--level", "strong", "--hold-out", "y=0.5: cup"], "hold out a rarer one"),
        (["--test-share", 20], "write a tenth as 0.1"),
    ],
)
def test_mistakes_write_nothing(options, message, split, tmp_path):
    done = split(statements(10), *options)
    assert done.code == 2 and message in done.err and not (tmp_path / "out").exists()


def test_too_few_groups_and_the_input_as_output(split, cli, tmp_path):
    assert "2 group(s)" in split(cups((0, "a"), (1, "a"), (2, "b"))).err
    done = cli("split", tmp_path / "in", "--out", tmp_path / "in", "--force")
    assert "replace the input" in done.err


def test_inspect_checks_what_the_generator_held_out(cli, split, tmp_path):
    data = tmp_path / "b"
    cli("generate", "shapeworld", "--task", "b", "--out", data, *SMALL)
    assert "Held out, at the categorical level" in cli("inspect", data).out
    assert not leaks(cli, data)
    assert "no object" in cli("inspect", data, "--level", "strong", "--hold-out", "rde cross").err

    *others, last = (data / "examples.jsonl").read_text().splitlines()
    unsplit = json.dumps(json.loads(last) | {"split": None})
    (data / "examples.jsonl").write_text("\n".join([*others, unsplit]))
    assert leaks(cli, data).keys() == {"shared-scenes", "held-out-objects"}

    split(data)
    assert read_metadata(tmp_path / "out").keys() == {"format_version", "world", "options", "split"}
