"""ShapeWorld's logical kinds."""

import json
import re
from collections import Counter, defaultdict

import numpy as np
import pytest

from groundling.data.reading import read_examples
from groundling.logic.formulas import Is, subformulas
from groundling.logic.notation import from_data
from groundling.worlds.shapeworld import ShapeWorldOptions, generate, invented_words
from groundling.worlds.shapeworld.geometry import Entity, Frame
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.vocabulary import LOGICAL_KINDS, PLAIN_KINDS
from tests.worlds.logic_judge import Judge, supervision


def rows_of(**options):
    defaults = {"scenes": 0, "validation_scenes": 0, "test_scenes": 0, "input": "objects"}
    return list(generate(ShapeWorldOptions(**(defaults | {"kinds": LOGICAL_KINDS} | options))))


@pytest.fixture(scope="module")
def rows():
    relations = "directions,same,proximity"
    return rows_of(scenes=350, test_scenes=100, task="b", negation=True, relations=relations)


def judge(scene):
    parents = scene.parents or [None] * len(scene.names)
    return Judge(
        {"words": name.split(), "x": fields["x"], "y": fields["y"], "parent": parent}
        for name, fields, parent in zip(scene.names, scene.objects, parents, strict=True)
    )


def test_an_independent_reading_of_the_text_agrees(rows):
    for row in rows:
        assert judge(row.scene).value(row.text) == supervision(row), row.text
    for split in ("train", "test"):
        counts = Counter(row.tags[0] for row in rows if row.split == split)
        assert set(counts) == set(LOGICAL_KINDS)
        assert min(counts.values()) > 0.5 * max(counts.values())


def test_crowded_scenes_are_counted_rightly():
    rows = rows_of(scenes=12, min_objects=36, max_objects=36, kinds="count,how-many,holder")
    assert {sum(name != "box" for name in row.scene.names) for row in rows} == {36}
    assert max(row.answer or 0 for row in rows) > 8
    assert all(judge(row.scene).value(row.text) == supervision(row) for row in rows)


def test_the_formula_of_every_row_gives_its_answer():
    rows = rows_of(scenes=60, kinds="logic,referring,selection", negation=True)
    assert {row.tags[0] for row in rows} == {*PLAIN_KINDS, *LOGICAL_KINDS}
    for row in rows:
        entities, frames = [], []
        for name, fields in zip(row.scene.names, row.scene.objects, strict=True):
            if name == "box":
                frames.append(Frame(fields["x"], fields["y"], fields["width"]))
            else:
                color, shape = name.split()
                entities.append(Entity(shape, color, 0, (), 0.1, 0.1, 0, fields["x"], fields["y"]))
        evaluator, formula = (
            World(entities, frames).evaluator,
            from_data(row.annotations["formula"]),
        )
        if row.target is not None:
            assert evaluator.members(formula) == list(row.target)
        else:
            evaluate = evaluator.answer if row.label is None else evaluator.truth
            assert evaluate(formula) == supervision(row)


def test_the_text_alone_does_not_give_the_label(rows):
    statements = [row for row in rows if row.label is not None and row.split == "train"]

    def cues(row):
        words = row.text.split()
        return {tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words))}

    # Each scene's rows are guessed from the counts of every other scene's.
    by_scene, votes, uses = defaultdict(list), Counter(), Counter()
    for row in statements:
        by_scene[row.scene].append(row)
        uses.update(cues(row))
        votes.update(dict.fromkeys(cues(row), 1 if row.label else -1))
    right = 0
    for own in by_scene.values():
        for row in own:
            own_votes = {
                c: sum((1 if r.label else -1) for r in own if c in cues(r)) for c in cues(row)
            }
            lean = sum((votes[cue] - vote) / (uses[cue] + 4) for cue, vote in own_votes.items())
            right += (lean > 0) == row.label
    assert abs(right / len(statements) - 0.5) < 0.05
    for kind in {row.tags[0] for row in statements}:
        assert abs(np.mean([row.label for row in statements if row.tags[0] == kind]) - 0.5) < 0.05
    false = [row for row in statements if not row.label]
    assert sum("near-miss" in row.tags for row in false) > 0.7 * len(false)


def test_answers_are_spread(rows):
    for kind, least, top_share in (("how-many", 6, 0.3), ("which", 15, 0.15)):
        answers = Counter(r.answer for r in rows if r.tags[0] == kind and r.split == "train")
        assert len(answers) >= least
        assert max(answers.values()) < top_share * answers.total()


def test_test_rows_are_about_held_out_pairs_that_training_never_shows(rows):
    pairs = {" ".join(pair) for pair in ShapeWorldOptions(task="b").held_out_pairs}
    for row in rows:
        assert (row.split == "test") == bool(pairs & set(row.scene.names))
        if row.split == "test":
            parts = subformulas(from_data(row.annotations["formula"]))
            words = {part.name for part in parts if isinstance(part, Is)} | {row.answer}
            assert "negation" in row.tags or any(set(pair.split()) <= words for pair in pairs)


@pytest.mark.parametrize("kind", LOGICAL_KINDS)
def test_each_kind_stands_alone_with_one_pair_held_out(kind):
    rows = rows_of(scenes=3, test_scenes=3, kinds=kind, task="b", held_out="red square")
    assert {(row.tags[0], row.split) for row in rows} == {(kind, "train"), (kind, "test")}


def test_the_invented_language_has_the_same_meanings_with_verbs_last():
    options = {"scenes": 80, "kinds": "logic", "negation": True, "relations": "all"}
    lexicon = invented_words(0, logical=True)
    assert invented_words(0).items() <= lexicon.items()
    english = {invented: word for word, invented in lexicon.items()}
    assert len(english) == len(lexicon)
    for said, row in zip(rows_of(**options), rows_of(**options, language="invented"), strict=True):
        words = [english[word] for word in row.text.split()[:-1]]
        assert row.annotations["formula"] == said.annotations["formula"]
        assert english.get(row.answer, row.answer) == said.answer
        assert words[-1] in ("is", "holds", "if")
        assert len(words) == len(said.text.split()) - 1
        if negated := re.search(r"not (red|green|blue|five|all|every|above)", said.text):
            assert f"{negated[1]} not" in " ".join(words)


def test_holders_are_drawn_and_saved_with_their_parents(cli, tmp_path):
    sizes = ["--scenes", 6, "--validation-scenes", 0, "--test-scenes", 0]
    assert cli("generate", "shapeworld", "--kinds", "holder", *sizes, "--out", tmp_path).code == 0
    assert json.loads((tmp_path / "dataset.json").read_text())["options"]["kinds"] == ["holder"]
    made = rows_of(scenes=6, kinds="holder", input="pixels")
    for row, saved in zip(made, read_examples(tmp_path), strict=True):
        scene = row.scene
        assert list(saved.scene.parents) == list(scene.parents)
        for name, box, parent in zip(scene.names, scene.boxes, scene.parents, strict=True):
            assert (parent is None) == (name == "box")
            if parent is None:
                assert (scene.image[round(box[1]), round(box[0]) : round(box[2])] > 0).any(1).all()
            else:
                assert (np.subtract(box, scene.boxes[parent]) * [1, 1, -1, -1] > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "ordinal", "relations": "same"}, "superlatives and ordinals need"),
        ({"kinds": "nested", "relations": "proximity"}, "two-place relation"),
        ({"kinds": "count", "max_objects": 2}, "at least 3"),
        ({"max_objects": 37}, "less than or equal to 36"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ShapeWorldOptions(**options)
