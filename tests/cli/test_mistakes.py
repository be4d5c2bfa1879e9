"""Slips that could cost a file, or pass for an answer."""

import io
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.cli.app import main
from groundling.data.reading import read_examples
from groundling.data.splits import for_scoring, for_training
from groundling.data.writing import write_dataset
from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vectors import read_word_vectors
from groundling.files.outputs import staged_file, staged_folder
from groundling.worlds.describe import default_templates_text, read_templates
from groundling.worlds.microworld.language import Language, read_language
from tests.small_world import references, scene_of, statements

BRIEF = {"steps": 2, "attempts": 1}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brief") / "model"
    Grounder.train(statements(20), config=BRIEF).save(folder)
    return folder


@pytest.fixture
def rows(tmp_path):
    row = {"objects": scene_of((0, 0)).objects, "text": "红 cup", "label": True, "tags": ["红"]}
    (tmp_path / "rows.json").write_text(json.dumps(row))
    return tmp_path / "rows.json"


def test_words_that_the_output_cannot_encode_are_escaped(model, rows, monkeypatch):
    def printed(*arguments):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
        with pytest.raises(SystemExit, match="0"):
            main([str(argument) for argument in arguments])
        return sys.stdout.buffer.getvalue().decode("cp1252")

    assert "\\u7ea2" in printed("evaluate", model, rows)
    assert "\\u7ea2" in printed("inspect", rows)
    assert "红" in json.loads(printed("inspect", rows, "--json"))["vocabulary"]


def test_a_sentence_typed_in_another_encoding_is_refused(cli, model, rows):
    done = cli("verify", model, rows, "k\udce2se", "--json")
    assert done.code == 2 and "UTF-8" in done.err


def test_a_page_replaces_a_page_but_never_the_input(cli, model, rows, tmp_path):
    before = rows.read_bytes()
    for command in (["verify", model, rows, "a", "--html"], ["evaluate", model, rows, "--report"]):
        assert cli(*command, rows, "--force").code == 2
        assert cli(*command, tmp_path / "page", "--force").code == 0
    assert rows.read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(GroundlingError, match="not an earlier output"):
        staged_file(tmp_path / "pipe", force=True).__enter__()


def test_a_mount_point_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path.resolve())
    with pytest.raises(GroundlingError, match="a folder inside it"):
        staged_folder(tmp_path, marker="model.json").__enter__()


def test_the_current_folder_survives_being_the_output(model, tmp_path, monkeypatch):
    for name in ("data", "model"):
        (tmp_path / name).mkdir()
    grounder = Grounder.load(model)
    monkeypatch.chdir(tmp_path / "model")
    grounder.save(".")
    Path("notes.txt").write_text("mine")
    grounder.save(".", force=True)
    assert Grounder.load(".").words == grounder.words and Path("notes.txt").read_text() == "mine"
    monkeypatch.chdir(tmp_path / "data")
    write_dataset(statements(1), Path())
    Path("notes.txt").write_text("mine")
    write_dataset(statements(2), Path(), force=True)
    assert len(read_examples(".")) == 12 and Path("notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]


def test_what_no_training_object_had_is_reported_once(model, caplog):
    grounder, [known] = Grounder.load(model), scene_of((0, 0)).objects
    grounder.verify(Scene(objects=[known]), "a cup")
    assert not caplog.messages
    grounder.verify(Scene(objects=[known | {"kind": "K0", "wieght": 2}] * 2), "a cup")
    category, attribute = caplog.messages
    assert "'K0' as its `kind`" in category and "'wieght'" in attribute


def test_boxes_as_fractions_are_refused(cli, model, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "a.png")
    row = {"image": "a.png", "boxes": [[0.1, 0.2, 0.5, 1]], "text": "a", "label": True}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    done = cli("predict", model, tmp_path / "rows.jsonl")
    assert done.code == 2 and "row 1" in done.err and "fractions" in done.err


def test_a_scene_prepared_by_another_model_is_read_again(model):
    rows = [row for row in statements(40) if "k0" not in repr(row.scene.objects)]
    other, grounder, scene = Grounder.train(rows, config=BRIEF), Grounder.load(model), rows[0].scene
    assert grounder.find(other.prepare(scene), "a cup") == grounder.find(scene, "a cup")


def test_a_row_without_a_split_is_a_training_row():
    rows = [replace(row, group=index % 2) for index, row in enumerate(statements(5))]
    tested = Example(scene_of((0, 0)), "a cup", label=True, split="test", group=1)
    assert for_scoring([*rows, tested], "train") == ("train", rows)
    with pytest.raises(GroundlingError, match="row 2: the group 1 crosses splits"):
        for_training([*rows, tested], seed=0)


def test_sentences_without_an_answer_are_counted(caplog):
    for_training([*statements(5), Example(scene_of((0, 0)), "a saucer")], seed=0)
    assert "1 sentence(s)" in caplog.text and "a saucer" in caplog.text


def test_one_label_throughout_is_pointed_out(cli, model, rows, caplog):
    true = [row for row in statements(10) if row.label]
    Grounder.train([*true, *references(10, forced=True)], config=BRIEF)
    assert "verdicts will mean nothing" in caplog.text
    assert "the same label" in cli("evaluate", model, rows).err


@pytest.mark.parametrize("setting", ["stpes = 3", "threads = 1_000_000_000_000", 'encoder = ""'])
def test_a_bad_setting_names_its_file(cli, rows, tmp_path, setting):
    (tmp_path / "mine.toml").write_text(setting)
    done = cli("train", rows, "--out", tmp_path / "out", "--config", tmp_path / "mine.toml")
    assert done.code == 2 and "mine.toml" in done.err and f"`{setting.split()[0]}`" in done.err


def test_training_takes_numpy_seeds_and_paths_and_ignores_no_grad(tmp_path):
    (tmp_path / "vectors.txt").write_text("cup 1 0\n")
    config = BRIEF | {"word_vectors": tmp_path / "vectors.txt"}
    with torch.no_grad():
        info = Grounder.train(statements(5), seed=np.int64(3), config=config).info
    assert (info.seed, info.config.word_size) == (3, 2)


@pytest.mark.parametrize("data", [None, [{"text": "a"}], Example(scene_of((0, 0)), "a")])
def test_data_of_another_type_is_refused(model, data):
    with pytest.raises(GroundlingError, match="Example"):
        list(Grounder.load(model).predict(data))
    with pytest.raises(GroundlingError, match="Example"):
        Grounder.train(data)


def test_word_vectors_are_spelt_as_tokens_are(tmp_path):
    (tmp_path / "vectors.txt").write_text("ka\u0302se 1 0\nİki 0 1\n", encoding="utf-8")
    assert set(read_word_vectors(tmp_path / "vectors.txt", tokenize("iki kâse"))) == {"iki", "kâse"}


def test_settings_files_take_any_unicode_and_line_end(tmp_path):
    (tmp_path / "t.toml").write_text(default_templates_text(), encoding="utf-16", newline="\r")
    assert read_templates(tmp_path / "t.toml") == read_templates()
    (tmp_path / "words.json").write_text("{}", encoding="utf-16")
    assert read_language(tmp_path / "words.json") == Language()
