"""What version 0.1.0 saved opens whole in every release, and answers as it did.

Never train or record the files in saved/ again: add new ones for a new version.
"""

import json
import shlex
from pathlib import Path

import pytest

from groundling import Grounder
from groundling.data.metadata import read_metadata
from groundling.data.reading import read_examples
from tests.released.answers import COMMANDS, SAVED, answers_of, as_json, fields_of, json_values
from tests.released.compare import departures

MODELS = sorted(folder.name for folder in (SAVED / "models").iterdir())


@pytest.fixture(autouse=True)
def among_the_saved_files(monkeypatch, tmp_path):
    monkeypatch.chdir(SAVED)
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def test_every_released_kind_of_model_and_encoder_is_here():
    cards = [read(f"models/{name}/model.json") for name in MODELS]
    assert {card["model"] for card in cards} > set(
        read("recorded/surface.json")["choices"]["models"]
    )
    assert {card["encoder"]["kind"] for card in cards} == {"objects", "cnn", "pretrained", "file"}
    assert any(card["pieces"] for card in cards) and any(card["borrowed"] for card in cards)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_every_field_of_its_answers_as_it_did(name, tmp_path):
    card, recorded = read(f"models/{name}/model.json"), read(f"recorded/{name}.json")
    if card["encoder"]["kind"] == "pretrained":
        pytest.importorskip("transformers")
    data, trusted = Path("datasets", recorded["data"]), name == "outside"
    grounder = Grounder.load(Path("models", name), trust_code=trusted)
    assert [*departures(recorded["answers"], answers_of(grounder, data))] == []

    # A later release may know the same network by another name.
    del card["model"], card["format_version"]
    assert [*departures(card, grounder.info.model_dump(mode="json"))] == []

    grounder.save(tmp_path / "again")
    again = Grounder.load(tmp_path / "again", trust_code=trusted).predict(data)
    predictions = as_json([answer.to_dict() for answer in again])
    assert [*departures(recorded["answers"]["predict"], predictions)] == []


@pytest.mark.parametrize("name", ["nes-objects-1", "nes-pixels-1", "nes-paper-1"])
def test_a_fully_trained_model_predicts_as_it_did(name):
    released = json_values(Path(name, "answers.jsonl").read_text())
    answers = [answer.to_dict() for answer in Grounder.load(name).predict(Path(name, "data"))]
    assert released and [*departures(released, as_json(answers))] == []


def test_an_lstmg_model_parses_as_it_did(cli):
    scene = "small red pyramid, large blue block"
    done = cli("parse", "lstmg-1", "--scene", scene, "the pyramid is on the block", "--json")
    assert [*departures(read("lstmg-1/answer.json"), json.loads(done.out))] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_the_json_that_it_did(cli, name):
    done = cli(*shlex.split(COMMANDS[name]))
    assert done.code == 0, done.err
    assert [*departures(read("recorded/commands.json")[name], json_values(done.out))] == []


@pytest.mark.parametrize("form", ["boxes", "images", "objects"])
def test_a_dataset_opens_with_every_field(form):
    folder = Path("datasets", f"every-field-{form}")
    rows = [*map(fields_of, read_examples(folder))]
    assert [*departures(read(f"recorded/{folder.name}.json"), rows)] == []
    assert read_metadata(folder)["made_by"] == {"options": [1, "two"]}
