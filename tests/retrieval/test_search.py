import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from groundling import Example, Grounder, Scene
from groundling.data.reading import read_examples
from groundling.data.writing import write_dataset
from groundling.models.baselines.poe import ProductOfExperts
from groundling.retrieval.lexicon import WordScores, correlations, trial_table, word_scores
from groundling.retrieval.scoring import Scorer
from tests import tiny_models
from tests.small_world import references, scene_of, statements

BRIEF = {"steps": 2, "attempts": 1}
CUP, BOWL, PLATE = RED, GREEN, BLUE = range(3)
SCENES = [
    scene_of((BOWL, GREEN), (CUP, RED)),
    scene_of(),
    scene_of((PLATE, BLUE), (CUP, RED), (BOWL, GREEN)),
    scene_of((CUP, BLUE)),
]


@pytest.fixture
def data(tmp_path):
    """The first scene comes twice, and only the last row has a text."""
    rows = [Example(scene) for scene in SCENES]
    rows += [Example(SCENES[0], "a red cup", target=1, id="last")]
    write_dataset(rows, tmp_path / "data")
    return tmp_path / "data"


def places(found):
    return [(result["row"], result["region"]) for result in found["results"]]


def test_a_sentence_finds_its_scene_and_a_word_its_regions(as_json, cups_model, data):
    found = as_json("search", cups_model, data, "a red cup is left of a green bowl")
    assert (found["ranked"], found["scenes"], found["regions"]) == ("scenes", 4, 6)
    assert places(found)[0] == (3, 1) and (2, None) in places(found)
    assert found["results"][0]["score"] > 0.5 > found["results"][1]["score"]
    found = as_json("search", cups_model, data, "cup", "--top", 3)
    assert (found["ranked"], found["measure"]) == ("regions", "word_score")
    assert sorted(places(found)) == [(1, 1), (3, 1), (4, 0)]
    assert found["results"][0]["object"]["kind"] == "k0"
    found = as_json("search", cups_model, data, "plate", "--rank", "scenes")
    assert places(found)[0] == (3, 0) and places(found)[-1] == (2, None)


@pytest.mark.parametrize("name", ["nes", "nes-paper", "poe", "lstm-attention", "mac", "nmn"])
def test_scores_are_those_of_predict(as_json, data, tmp_path, name):
    grounder = Grounder.train(statements(10), model=name, config=BRIEF)
    grounder.save(tmp_path / "model")
    text = "a red cup is left of a bowl"
    answers = list(grounder.predict(Example(scene, text) for scene in SCENES))
    for result in as_json("search", tmp_path / "model", data, text)["results"]:
        assert result["score"] == pytest.approx(answers[result["row"] - 1].probability, rel=1e-3)
    results = as_json("search", tmp_path / "model", data, text, "--rank", "regions")["results"]
    fits = [answers[result["row"] - 1].candidate_fits[result["region"]] for result in results]
    assert [result["score"] for result in results] == pytest.approx(fits, rel=1e-3)
    assert len(as_json("search", tmp_path / "model", data, "cup")["results"]) == 6


def test_regions_that_a_word_fits_beyond_doubt_still_have_an_order():
    grounder = Grounder.train(statements(10), model="nes-paper", config=BRIEF)
    with torch.no_grad():
        grounder._predictor.network.model.output.bias += 20
    assert grounder.word_scores(SCENES[2], "cup") == [1, 1, 1]
    (word,) = word_scores(grounder, [Example(SCENES[2])], ["cup"])
    assert len(set(word.scores)) == 3


def test_a_model_of_forced_choices_ranks_regions_as_it_chooses(as_json, data, tmp_path):
    grounder = Grounder.train(references(20, forced=True), config=BRIEF)
    grounder.save(tmp_path / "model")
    found = as_json("search", tmp_path / "model", data, "the red cup")
    assert (found["ranked"], found["measure"]) == ("regions", "uncalibrated_fit")
    chosen = grounder.find(SCENES[2], "the red cup").referent
    assert next(region for row, region in places(found) if row == 3) == chosen


@pytest.mark.parametrize("name", ["nes", "nes-plus"])
def test_a_pretrained_encoder_with_and_without_cells(as_json, pixels, tmp_path, name):
    encoder = tiny_models.resnet(tmp_path / "encoder")
    pictures = sorted((pixels / "data/images").iterdir())
    rows = [Example(Scene(images=pictures[n : n + 2]), "thin legs", target=[1]) for n in range(3)]
    write_dataset(rows, tmp_path / "pairs")
    grounder = Grounder.train(rows, model=name, config=BRIEF | {"encoder": encoder})
    grounder.save(tmp_path / "model")
    command = ("search", tmp_path / "model", tmp_path / "pairs", "thin legs", "--rank", "regions")
    assert as_json(*command, "--sheet", tmp_path / "sheet.jpg")["scenes_encoded"] == 3
    found, answers = as_json(*command), list(grounder.predict(rows))
    assert found["scenes_encoded"] == 0
    for result in found["results"]:
        scene, region = result["row"] - 1, result["region"]
        assert result["score"] == pytest.approx(answers[scene].candidate_fits[region], rel=1e-3)
        assert result["image"].endswith(pictures[scene + region].name)


def test_a_model_that_needs_annotations_takes_only_words(cli, data, tmp_path):
    Grounder.train(statements(10), model="poe", config=BRIEF).save(tmp_path / "model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ProductOfExperts, "needs", ("layout",))
        assert cli("search", tmp_path / "model", data, "cup").code == 0
        done = cli("search", tmp_path / "model", data, "a cup")
    assert done.code == 2 and "annotations.layout" in done.err


def test_the_sheet_shows_colours_and_replaces_only_a_sheet(cli, tmp_path):
    chips = Scene(objects=[{"color": [1, 0, 0, 0.5]}, {"color": [0, 0, 1, 0.5]}])
    rows = [Example(replace(chips), word, target=n % 2) for n, word in enumerate("abab")]
    write_dataset(rows, tmp_path / "chips")
    Grounder.train(rows, config=BRIEF).save(tmp_path / "model")
    command = ("search", tmp_path / "model", tmp_path / "chips", "a", "--sheet")
    for name in ("sheet.png", "sheet.jpg"):
        codes = [cli(*command, tmp_path / name, *flags).code for flags in ([], [], ["--force"])]
        assert codes == [0, 2, 0]
    counts = {c: n for n, c in Image.open(tmp_path / "sheet.png").getcolors(10**6)}
    assert counts[255, 0, 0] > 10_000 and counts[0, 0, 255] > 10_000
    Image.new("RGB", (4, 4)).save(tmp_path / "photo.png")
    assert "not a contact sheet" in cli(*command, tmp_path / "photo.png", "--force").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search", " "], "empty"),
        (["search", "zebra"], "knows no word"),
        (["search", "cup", "--device", "abacus"], "no device"),
        (["search", "cup", "--sheet", "sheet.pdf"], ".png"),
        (["lexicon"], "name some words"),
        (["lexicon", "--row", 1], "row 1: the row has no `text`"),
        (["lexicon", "--row", 9], "no trial in row 9"),
        (["lexicon", "--id", "None"], "has the id"),
        (["lexicon", "--row", 1, "--id", "last"], "only one of"),
    ],
)
def test_mistakes(cli, cups_model, data, arguments, cause):
    done = cli(arguments[0], cups_model, data, *arguments[1:])
    assert done.code == 2 and cause in done.err


def test_a_word_without_a_score_of_its_own_is_read_in_its_scene(cups_model, data):
    grounder = Grounder.load(cups_model)
    relation = next(w for w in ("left", "of") if grounder.word_scores(SCENES[0], w) is None)
    alone, in_scene = word_scores(grounder, read_examples(data), ["cup", relation])
    assert (alone.source, in_scene.source) == ("word", "text")
    own = [score for scene in SCENES for score in grounder.word_scores(scene, "cup")]
    fits = [fit for scene in SCENES for fit in grounder.find(scene, relation).candidate_fits]
    np.testing.assert_allclose(alone.scores, own, atol=1e-5)
    np.testing.assert_allclose(in_scene.scores, fits, atol=1e-5)


def test_correlations():
    columns = {"up": [0, 0.5, 1], "down": [1, 0, 0.5], "flat": [0.2] * 3}
    found = correlations([WordScores(w, "word", np.array(s)) for w, s in columns.items()])
    assert (found[0].r, found[0].p, found[0].n) == pytest.approx((-0.5, 2 / 3, 3))
    assert [(one.second, one.r) for one in found[1:]] == [("flat", None)] * 2


def test_words_that_exclude_each_other_correlate_negatively(cli, as_json, cups_model, data):
    (pair,) = as_json("lexicon", cups_model, data, "cup", "bowl")["correlations"]
    assert pair["n"] == 6 and pair["r"] < -0.5
    assert f"{pair['r']:+.3f}" in cli("lexicon", cups_model, data, "cup", "bowl").out


def test_a_trials_table(cli, as_json, cups_model, data):
    table = as_json("lexicon", cups_model, data, "--id", "last")
    assert table == as_json("lexicon", cups_model, data, "--row", 5)
    assert [word["word"] for word in table["words"]] == ["a", "red", "cup"]
    for word in table["words"][1:]:
        assert word["shares"][1] > 0.9 and sum(word["shares"]) == pytest.approx(1)
    assert table["candidate_probabilities"][table["target"]] > 0.9
    assert "1 (target)" in cli("lexicon", cups_model, data, "--row", 5).out
    empty = trial_table(Scorer(Grounder.load(cups_model)), Example(SCENES[1]), ["cup"])
    assert json.dumps(empty.words[0].shares.tolist()) == "[]"


def test_the_lexicon_as_csv(cli, cups_model, data, tmp_path, monkeypatch):
    monkeypatch.setattr("groundling.retrieval.lexicon._SCORES_AT_ONCE", 100)
    grounder, command = Grounder.load(cups_model), ("lexicon", cups_model, data, "--csv")
    assert cli(*command, tmp_path / "lexicon.csv").code == 0
    with (tmp_path / "lexicon.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["row"] + row["region"] for row in rows] == ["10", "11", "30", "31", "32", "40"]
    for word in word_scores(grounder, read_examples(data), grounder.words):
        written = [float(row[f"{word.source}:{word.word}"]) for row in rows]
        np.testing.assert_allclose(written, word.scores, atol=1e-5)
    assert cli(*command, tmp_path / "lexicon.csv", "cup", "--force").code == 0
    assert cli(*command, data / "examples.jsonl", "--force").code == 2
