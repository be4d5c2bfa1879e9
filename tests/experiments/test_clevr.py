import json
from random import Random

import pytest

from groundling import GroundlingError
from groundling.experiments.clevr.lexicon import named_values, word_aucs
from groundling.experiments.clevr.recipe import tables
from groundling.experiments.clevr.tasks import families_to_hold_out, family, find_files
from groundling.formats.corpora.clevr import read_clevr

WORDS = {"orb": "sphere", "brick": "cube", "ruby": "red", "jade": "green"}
FAMILIES = [
    ("few.json", 0, "any {} ?", lambda count: "yes" if count else "no"),
    ("few.json", 1, "no {} ?", lambda count: "no" if count else "yes"),
    ("many.json", 0, "count {} ?", str),
    ("many.json", 1, "{} tally ?", str),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("clevr"), Random(0)
    for split, scene_count in (("train", 30), ("val", 6)):
        scenes, questions = [], []
        for index in range(scene_count):
            things = [
                {
                    "shape": random.choice(["sphere", "cube"]),
                    "color": random.choice(["red", "green"]),
                    "3d_coords": [random.random(), random.random(), 0],
                }
                for _ in range(3)
            ]
            directions = {"right": [1, 0, 0], "front": [0, 1, 0]}
            scenes.append({"image_index": index, "objects": things, "directions": directions})
            for file, number, text, answer in FAMILIES:
                word, value = random.choice([*WORDS.items()])
                question = {
                    "question": text.format(word),
                    "answer": answer(sum(value in thing.values() for thing in things)),
                    "program": [{"function": "filter", "value_inputs": [value]}],
                    "template_filename": file,
                    "question_family_index": number,
                }
                questions.append(question | {"image_index": index, "split": split})
        for part, rows in (("scenes", scenes), ("questions", questions)):
            (folder / f"CLEVR_{split}_{part}.json").write_text(json.dumps({part: rows}))
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    return read_clevr(folder / "CLEVR_train_questions.json", folder / "CLEVR_train_scenes.json")


class Lexicon:
    """Knows "orb", has "brick" backwards, and takes the rest for function words."""

    tokenize = staticmethod(str.split)

    def word_scores(self, scene, word):
        if word in ("orb", "brick"):
            return [float(thing["shape"] == "sphere") for thing in scene.objects]
        return None


def test_words_are_judged_by_the_values_that_their_programs_have(rows):
    assert named_values(Lexicon(), rows) == WORDS
    assert word_aucs(Lexicon(), rows, rows) == {"orb": 1, "brick": 0, "ruby": 0.5, "jade": 0.5}


def test_a_seed_holds_out_one_family_of_each_file(rows):
    drawn = {tuple(families_to_hold_out(rows, seed)) for seed in range(20)}
    assert drawn == {(f"few {one}", f"many {other}") for one in "01" for other in "01"}
    with pytest.raises(GroundlingError, match="no family can be held out"):
        families_to_hold_out([row for row in rows if family(row).endswith("0")], 0)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GroundlingError, match="CLEVR_train_questions"):
        find_files(tmp_path)


def test_the_worst_seed_decides_whether_a_target_is_missed():
    def run(accuracy, held, auc):
        parts = {"by_file": {"few": accuracy}, "by_answer": {}, "words": {"orb": 1, "jade": auc}}
        sides = {"sides": {"held": held, "rest": 1}} if held else {}
        return {"accuracy": accuracy, "cpu_seconds": 1} | parts | sides

    results = {
        "all": [run(1, None, 1), run(0.98, None, 0.9)],
        "families": [run(1, 0.99, 1), run(1, 0.9, 1)],
    }
    whole, families, words = tables(results)
    assert whole.rows[:2] == [
        ["All", "100.0 98.0", "99.0 (missed)", ""],
        ["few", "100.0 98.0", "97.0", ""],
    ]
    assert families.rows[1][2] == "within 3 of the rest (missed)"
    assert words.rows == [[2, "1.000 (orb), 0.900 (jade)", "0.99 (missed)"]]


def test_the_command_runs(folder, cli, tmp_path):
    options = ["--only", "families,mac-families", "--quick", "--jobs", "1", "--json"]
    printed = cli("reproduce", "clevr", "--data", folder, "--out", tmp_path, *options).out
    (ours,), (mac,) = json.loads(printed)["data"].values()
    assert ours["n"] == mac["n"] == 24 and ours["held_out"] == mac["held_out"]
    assert set(ours["by_answer"]) == {"Yes or no", "A count"}
    assert set(ours["sides"]) == {"held", "rest"}
