import json
import math
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.data.reading import read_examples
from groundling.data.writing import write_dataset
from tests.small_world import TURKISH, references, scene_of, statements

RED_CUP, BLUE_BOWL, GREEN_CUP = (0, 0), (1, 2), (0, 1)
BRIEF = {"steps": 8, "attempts": 1}


@pytest.fixture(scope="module")
def cups(cups_model):
    return Grounder.load(cups_model)


def test_labels_alone_teach_words_and_relations(cups):
    evaluation = cups.evaluate(statements(150, seed=1))
    assert (evaluation.split, evaluation.n) == ("all", 900)
    assert evaluation.accuracy > 0.98
    assert evaluation.calibration_error < 0.03


def test_another_language_and_word_order_is_learned_as_well():
    config = {"steps": 700, "batch_size": 64, "attempts": 1}
    grounder = Grounder.train(statements(1000, TURKISH), config=config)
    assert grounder.evaluate(statements(150, TURKISH, seed=1)).accuracy > 0.98
    answer = grounder.verify(scene_of(RED_CUP), "KIRMIZI bir fincan var")
    assert answer.verdict and answer.unknown_words == []


def test_the_explanation_is_the_computation(cups):
    answer = cups.verify(scene_of(BLUE_BOWL, RED_CUP), "A red cup is right of a blue bowl")
    explanation = answer.explanation
    assert answer.verdict and explanation.failing_word is None
    assert explanation.logical_form == (
        "∃ e1 e2. red(e1) ∧ cup(e1) ∧ right(e1, e2) ∧ blue(e2) ∧ bowl(e2)"
    )
    assert explanation.tree.bindings == {"e1": 1, "e2": 0}
    score = math.prod(word.score for word in explanation.words)
    assert score == pytest.approx(explanation.tree.score, abs=1e-4)
    calibration = cups.info.calibration
    logit = calibration.scale * math.log(score / (1 - score)) + calibration.shift
    assert answer.probability == pytest.approx(1 / (1 + math.exp(-logit)), abs=1e-3)


@pytest.mark.parametrize(
    ("text", "word"),
    [("a red cup is left of a blue bowl", "left"), ("a red cup is right of a blue plate", "plate")],
)
def test_a_false_sentence_blames_its_wrong_word(cups, text, word):
    answer = cups.verify(scene_of(BLUE_BOWL, RED_CUP), text)
    assert answer.verdict is False
    assert answer.explanation.words[answer.explanation.failing_word].word == word


def test_only_a_variable_that_is_used_needs_a_region(cups):
    assert cups.verify(scene_of(RED_CUP), "there is a red cup").verdict
    answer = cups.verify(scene_of(RED_CUP), "a red cup is left of a red cup")
    assert answer.verdict is False and None in answer.explanation.tree.bindings.values()
    for text in ("there is a red cup", "there is a thing"):
        empty = cups.verify(Scene(objects=[]), text)
        assert (empty.verdict, empty.referent, empty.referents) == (False, None, [])


def test_find_answers_none_one_or_several_after_labels_alone(cups):
    scene = scene_of(RED_CUP, BLUE_BOWL, GREEN_CUP)
    assert cups.find(scene, "a blue cup").referents == []
    assert cups.find(scene, "a green cup").referents == [2]
    assert cups.find(scene, "a cup").referents == [0, 2]
    assert cups.find(scene, "a cup left of a bowl").referents == [0]
    assert np.argmax(cups.word_scores(scene, "bowl")) == 1
    assert cups.word_scores(scene, "there") is None


def test_unknown_words_are_reported(cups):
    answer = cups.verify(scene_of(RED_CUP), "there is a shiny red cup")
    assert answer.unknown_words == ["shiny"]
    assert [word.word for word in answer.explanation.words if not word.known] == ["shiny"]


def test_predict_keeps_order_and_ids_and_matches_single_answers(cups):
    rows = [replace(row, id=i, label=None) for i, row in enumerate(statements(6, seed=2))]
    rows.insert(3, Example(scene_of(RED_CUP), id="no text"))
    answers = list(cups.predict(rows))
    assert [answer.id for answer in answers] == [row.id for row in rows]
    assert answers.pop(3).verdict is None
    del rows[3]
    for row, answer in zip(rows, answers, strict=True):
        single = cups.verify(row.scene, row.text)
        assert answer.candidate_fits == pytest.approx(single.candidate_fits, abs=1e-4)
        assert sum(answer.candidate_probabilities) == pytest.approx(1)
        assert answer.verdict == bool(answer.referents)


def test_forced_choices_give_a_referent_and_no_verdict():
    grounder = Grounder.train(references(600, forced=True), config={"steps": 250, "attempts": 1})
    assert grounder.evaluate(references(200, forced=True, seed=1)).accuracy > 0.97
    answer = grounder.find(scene_of(RED_CUP, BLUE_BOWL), "the blue bowl")
    assert answer.referent == 1
    assert (answer.verdict, answer.probability, answer.candidate_fits, answer.referents) == (
        None,
    ) * 4
    with pytest.raises(GroundlingError, match="only on forced choices"):
        grounder.verify(scene_of(RED_CUP), "the red cup")
    with pytest.raises(GroundlingError, match="cannot be scored on a label"):
        grounder.evaluate(statements(2))


def test_the_three_kinds_of_supervision_mix():
    def rows(count, seed):
        return [
            *(row for row in statements(count, seed=seed) if "there" in row.text),
            *references(count, forced=True, seed=seed),
            *references(count, forced=False, seed=seed),
        ]

    grounder = Grounder.train(rows(400, 0), config={"steps": 400, "semantics": "conjunctive"})
    by_kind = grounder.evaluate(rows(100, 1)).by_kind
    assert set(by_kind) == {"label", "choice", "set"}
    assert min(score.accuracy for score in by_kind.values()) > 0.95


def test_the_papers_model_learns_and_explains(tmp_path):
    config = {"steps": 200, "batch_size": 32}
    Grounder.train(references(500, forced=False), model="nes-paper", config=config).save(tmp_path)
    grounder = Grounder.load(tmp_path)
    answer = grounder.find(scene_of(RED_CUP, BLUE_BOWL, GREEN_CUP), "the cup")
    assert answer.referents == [0, 2]
    scores = [word.score for word in answer.explanation.words]
    assert math.prod(scores) ** (1 / 2) == pytest.approx(answer.explanation.tree.score, abs=1e-4)


def weights(folder, rows, seed=0, **config):
    Grounder.train(rows, seed=seed, config=BRIEF | config).save(folder, force=True)
    return (folder / "weights.safetensors").read_bytes()


def test_the_same_seed_gives_the_same_model(tmp_path, pixel_data):
    first = weights(tmp_path, pixel_data, attempts=2)
    assert weights(tmp_path, pixel_data, attempts=2) == first
    assert weights(tmp_path, pixel_data, seed=1, attempts=2) != first


def test_the_learner_sees_no_names_tags_annotations_or_test_rows(tmp_path, pixel_data):
    rows = read_examples(pixel_data)
    nameless = {row.scene: replace(row.scene, names=None) for row in rows}
    bare = [
        Example(nameless[row.scene], row.text, row.label, split=row.split)
        for row in rows
        if row.split != "test"
    ]
    assert weights(tmp_path, bare) == weights(tmp_path, rows)


def test_a_saved_model_gives_the_same_answers_in_a_new_process(tmp_path):
    rows = list(statements(20))
    grounder = Grounder.train(rows, config=BRIEF)
    grounder.save(tmp_path / "model")
    write_dataset(rows, tmp_path / "data")
    command = [sys.executable, "-m", "groundling", "predict", tmp_path / "model", tmp_path / "data"]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    for line, answer in zip(lines, grounder.predict(rows), strict=True):
        assert json.loads(line)["candidate_fits"] == pytest.approx(answer.candidate_fits, abs=1e-6)


def test_an_image_is_a_path_a_pil_image_or_an_array(pixel_data, pixel_model):
    grounder, row = Grounder.load(pixel_model), read_examples(pixel_data)[0]
    picture = Image.open(row.scene.image)
    given = grounder.verify(row.scene, row.text)
    for image in (picture, np.asarray(picture)):
        answer = grounder.verify(Scene(image=image, boxes=np.array(row.scene.boxes)), row.text)
        assert (answer.probability, answer.box_source) == (given.probability, "given")
    proposed = grounder.verify(Scene(image=picture), row.text)
    assert proposed.box_source == "proposed" and proposed.explanation.scene.boxes
    assert grounder.verify(Scene(image=picture, boxes=[]), row.text).candidate_fits == []
    assert len(grounder.find(Scene(images=[picture, picture]), "red").candidate_fits) == 2


@pytest.mark.parametrize(
    ("scene", "text", "message"),
    [
        (scene_of(RED_CUP), " \u200b", "sentence is empty"),
        (scene_of(RED_CUP), "cup " * 301, "limit is 300"),
        (scene_of(*[RED_CUP] * 301), "cup", "limit is 300"),
        (Scene(image="a.png"), "cup", "model's scenes have `objects`"),
        (Scene(objects=[{"kind": "k0", "x": 0, "y": 0}]), "cup", "object 0 has no `hue`"),
        (Scene(objects=[{"kind": "k0", "hue": "red", "x": 0, "y": 0}]), "cup", "it is a quantity"),
        ("a.png", "cup", "expected a Scene"),
    ],
)
def test_a_bad_question_is_refused(cups, scene, text, message):
    with pytest.raises(GroundlingError, match=message):
        cups.verify(scene, text)


def test_a_wild_number_gives_an_answer_and_not_nan(cups):
    scene = Scene(objects=[{"kind": "new", "hue": 9e37, "x": -9e37, "y": 0}] * 2)
    assert 0 <= cups.verify(scene, "a red cup is left of a cup").probability <= 1


def test_importing_and_help_do_not_load_pytorch():
    program = (
        "import sys, groundling; from groundling.cli.app import main\n"
        "try: main(['--help'])\n"
        "finally: assert not {'torch', 'numpy', 'pydantic'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)


@pytest.mark.parametrize(("model", "held"), [("nes", set()), ("nes-true", {"routing"})])
def test_training_holds_only_the_annotations_that_its_model_reads(
    model, held, tmp_path, monkeypatch
):
    rows = [replace(row, annotations={"notes": "long", "routing": []}) for row in statements(2)]
    write_dataset(rows, tmp_path / "data")
    monkeypatch.setattr("groundling.grounder.train", train := Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        Grounder.train(tmp_path / "data", model=model)
    assert [set(row.annotations) for row in train.call_args.args[0]] == [held] * 12
