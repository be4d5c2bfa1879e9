"""What a trained model doubts, and what it leaves alone."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from groundling import Example, Grounder, Scene
from groundling.data.writing import write_dataset
from groundling.inference.doubt_summary import DoubtTally
from groundling.models.familiarity.record import Weakness
from groundling.render.page import answer_page
from groundling.render.report import report_page
from groundling.runtime.doubt import Doubt
from groundling.worlds import sqoop
from tests.released.answers import SAVED
from tests.small_world import scene_of, statements

SCENE = scene_of((0, 0), (1, 1))
TRUE = "a red cup is left of a green bowl"


@pytest.fixture(scope="module")
def cups(cups_model):
    return Grounder.load(cups_model)


def kinds(answer):
    return [doubt.kind for doubt in answer.doubts]


def with_card(grounder, **changes):
    return Grounder(grounder.info.updated(**changes), grounder._predictor.network)


def photograph():
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(100, 100, 3)), (3, 3, 0))
    return Image.fromarray((128 + 50 * clouds / clouds.std()).clip(0, 255).astype(np.uint8))


def test_new_sentences_of_the_learned_kinds_are_not_doubted(cups):
    assert [answer.doubts for answer in cups.predict(statements(100, seed=1))] == [[]] * 600


@pytest.mark.parametrize("text", ["There is a RED cup!", "a red cup?", "red cup"])
def test_capitals_punctuation_and_fragments_are_no_doubt(cups, text):
    answer = cups.verify(SCENE, text)
    assert answer.verdict and answer.doubts == []


@pytest.mark.parametrize(
    ("word", "hint"), [("purple", "blue, green, red"), ("gren", "spelling: green"), ("&", "“&”")]
)
def test_an_unknown_word_is_doubted_with_a_hint(cups, word, hint):
    answer = cups.verify(SCENE, f"there is a {word} cup")
    [doubt] = answer.doubts
    assert (doubt.kind, doubt.words) == ("unknown-word", [word]) and hint in doubt.message
    assert answer.verdict is not None


@pytest.mark.parametrize(
    "text", [f"{TRUE}. {TRUE}", "there is a red cup, a green bowl", "left of a red cup", "cup red"]
)
def test_known_words_in_a_new_construction_are_doubted(cups, text):
    assert kinds(cups.verify(SCENE, text)) == ["unfamiliar-form"]


@pytest.mark.parametrize(
    ("change", "doubted"), [({"kind": "vase"}, True), ({"x": 250}, True), ({"x": 0.9}, False)]
)
def test_a_new_category_or_a_far_number_is_doubted(cups, change, doubted):
    scene = Scene(objects=[SCENE.objects[0], {**SCENE.objects[1], **change}])
    answers = [cups.verify(scene, TRUE), *cups.predict([Example(scene, TRUE)])]
    assert [*map(kinds, answers)] == [["unfamiliar-scene"] * doubted] * 2


def test_an_empty_scene_is_no_doubt(cups):
    answer = cups.verify(Scene(objects=[]), TRUE)
    assert answer.verdict is False and answer.doubts == []


def test_a_model_near_chance_says_so_of_every_answer():
    grounder = Grounder.train(statements(60), config={"steps": 1, "attempts": 1})
    assert kinds(grounder.verify(SCENE, TRUE)) == ["weak-model"]


def test_a_word_that_was_not_learned_is_weak_and_the_rest_are_not():
    coins = iter(np.random.default_rng(0).random(10_000) < 0.5)
    rows = [row for row in statements(500) if row.text.startswith("there")]
    rows += [Example(row.scene, f"{row.text} maybe", label=next(coins)) for row in rows[::3]]
    rows = [replace(row, split=("train", "validation")[i % 2]) for i, row in enumerate(rows)]
    grounder = Grounder.train(rows, model="linear", config={"attempts": 1, "steps": 300})
    assert "maybe" in [one.word for one in grounder.info.familiarity.weaknesses]
    assert kinds(grounder.verify(SCENE, "there is a red cup maybe")) == ["weak-model"]
    assert kinds(grounder.verify(SCENE, "there is a red cup")) == []


def test_a_weak_form_is_doubted_only_in_that_form(cups):
    familiar = cups.info.familiarity
    outline = cups._predictor.doubter._texts._reader.sketch(TRUE.split()).outline
    weak = Weakness(kind="label", outline=outline, n=50, accuracy=0.5)
    grounder = with_card(cups, familiarity=familiar.updated(weaknesses=(weak,)))
    assert kinds(grounder.verify(SCENE, "a blue plate is right of a red cup")) == ["weak-model"]
    assert kinds(grounder.verify(SCENE, "there is a red cup")) == []


def test_a_photograph_is_doubted_by_a_model_of_drawings_new_or_released(pixel_model, pixel_data):
    scene = Scene(image=photograph(), boxes=[[10, 10, 40, 40]])
    for folder in (pixel_model, SAVED / "nes-pixels-1"):
        grounder = Grounder.load(folder)
        assert "unfamiliar-scene" in kinds(grounder.verify(scene, "there is a square"))
        drawn = grounder.predict(SAVED / "nes-pixels-1" / "data")
        assert not any("unfamiliar-scene" in kinds(answer) for answer in drawn)


def test_drawings_of_another_kind_are_doubted(pixel_model):
    letters = sqoop.generate(sqoop.SqoopOptions(scenes=20, validation_scenes=0, test_scenes=0))
    answers = Grounder.load(pixel_model).predict(letters)
    assert sum("unfamiliar-scene" in kinds(answer) for answer in answers) >= 18


def test_each_of_many_scenes_has_its_own_doubts(cups):
    far = {3, 64, 149}
    xs = [250.0 + i if i in far else 0.2 + i / 1000 for i in range(150)]
    scenes = [Scene(objects=[{**SCENE.objects[0], "x": x}] * (i % 5)) for i, x in enumerate(xs)]
    answers = cups.predict(Example(scene, TRUE) for scene in scenes)
    assert {i for i, answer in enumerate(answers) if answer.doubts} == far


def test_a_doubt_quotes_the_texts_own_words(cups):
    for text in ("cup red", "bowl green"):
        assert cups.verify(SCENE, text).doubts[0].words == text.split()


def test_an_older_card_has_the_doubts_that_it_allows(cups):
    older = with_card(cups, familiarity=None)
    assert kinds(older.verify(SCENE, f"{TRUE} {TRUE}")) == []
    assert kinds(older.verify(scene_of((7, 0)), "a vase")) == ["unfamiliar-scene", "unknown-word"]
    poor = with_card(older, validation=cups.info.validation.updated(accuracy=0.6, chance=0.5))
    assert kinds(poor.verify(SCENE, TRUE)) == ["weak-model"]


def test_a_picture_in_which_nothing_is_found_gets_no_answer(pixel_model):
    grounder, blank = Grounder.load(pixel_model), Scene(image=Image.new("RGB", (64, 64), "ivory"))
    answer = grounder.verify(blank, "there is a square")
    assert (answer.verdict, answer.referents) == (None, None)
    assert kinds(answer)[0] == "unfamiliar-scene"
    for view in (str(answer), answer_page(answer, "verify")):
        assert "has no boxes" in view and "False" not in view and "Best guess" not in view
    evaluation = grounder.evaluate([Example(blank, "there is a square", label=False)])
    assert (evaluation.accuracy, evaluation.doubted.n, evaluation.log_loss) == (0, 1, None)
    assert grounder.verify(replace(blank, boxes=[]), "there is a square").verdict is False


def test_every_view_leads_with_the_doubt_and_keeps_text_as_text(cups):
    answer = cups.verify(Scene(objects=[{**SCENE.objects[0], "kind": "<i>[red]"}]), "a red cup")
    lines = str(answer).splitlines()
    assert lines[0] == "? Can't tell" and "'<i>[red]'" in lines[1]
    assert lines[3].startswith("Best guess: ")
    for page in (answer_page(answer, "verify"), answer._repr_html_()):
        assert (
            page.index("Can&#39;t tell")
            < page.index("&lt;i&gt;[red]&#39;")
            < page.index("Best guess")
        )
        assert "<i>[red]" not in page
    assert "Can't tell" not in str(cups.verify(SCENE, TRUE))


def test_evaluate_parts_the_doubted_rows_from_the_others(cups, cups_model, cli, tmp_path):
    rows = [Example(SCENE, TRUE, label=True), Example(SCENE, "there is a red cup", label=True)]
    rows.append(Example(SCENE, "there is a purple cup", label=False))
    evaluation = cups.evaluate(rows)
    chances = [answer.probability for answer in cups.predict(rows)]
    losses = [-math.log(max(p, 1e-6)) for p in (*chances[:2], 1 - chances[2])]
    assert evaluation.log_loss == pytest.approx(sum(losses) / 3)
    assert (evaluation.undoubted.n, evaluation.undoubted.accuracy) == (2, 1)
    assert (evaluation.doubted.n, evaluation.doubts) == (1, {"unknown-word": 1})
    assert "unknown-word in 1" in report_page(cups, evaluation)

    write_dataset(rows, data := tmp_path / "data")
    assert "Doubted 1 rows, 33.3% of all" in cli("evaluate", cups_model, data).out
    (answers := tmp_path / "answers.jsonl").write_text(cli("predict", cups_model, data).out)
    again = json.loads(cli("evaluate", data, "--predictions", answers, "--json").out)
    assert again["doubted"]["n"] == 1 and again["log_loss"] == pytest.approx(evaluation.log_loss)


def test_search_sums_up_its_doubts(cups_model, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    write_dataset(statements(5), data := tmp_path / "data")
    assert "2 unfamiliar-form" in cli("search", cups_model, data, "cup red", "--top", 2).err
    for text in ("cup", "a red cup"):
        assert "can't tell" not in cli("search", cups_model, data, text).err


def test_a_tally_counts_answers_and_warns_once(caplog):
    tally, word = DoubtTally(), Doubt("unknown-word", "why")
    tally.add([])
    tally.warn()
    tally.add([word, word])
    tally.warn()
    assert caplog.messages == ["can't tell for 1 of 2 answers: 1 unknown-word (the first: why)"]
