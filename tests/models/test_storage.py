import json
import shutil

import pytest

from groundling import Grounder, GroundlingError
from groundling.models import storage
from tests.small_world import scene_of, statements


@pytest.fixture
def copy(cups_model, tmp_path):
    return shutil.copytree(cups_model, tmp_path / "model")


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_cut_off_file_is_named(copy, name, share):
    content = (copy / name).read_bytes()
    (copy / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(GroundlingError, match=f"{name}: it is cut off"):
        Grounder.load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3.*upgrade"),
        ({"format_version": None}, "no format_version"),
        ({"model": "os:system"}, "trust-code"),
        ({"words": ["one"]}, "does not describe the network"),
        ({"config": {"word_size": 10**9, "word_vectors": "v"}}, "does not describe the network"),
        ({"variables": 1}, "does not describe the network"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(copy, change, message):
    card = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(card | change))
    with pytest.raises(GroundlingError, match=message):
        Grounder.load(copy)


def test_a_failed_save_leaves_the_earlier_model_whole(copy, monkeypatch):
    grounder, before = Grounder.load(copy), {path: path.read_bytes() for path in copy.iterdir()}

    def fill_the_disk(card, network, folder):
        (folder / "weights.safetensors").write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(storage, "write_model", fill_the_disk)
    with pytest.raises(GroundlingError, match="the disk is full"):
        grounder.save(copy, force=True)
    assert {path: path.read_bytes() for path in copy.iterdir()} == before
    assert list(copy.parent.iterdir()) == [copy]


def test_saving_never_costs_a_user_their_own_files(copy, tmp_path):
    grounder = Grounder.load(copy)
    with pytest.raises(GroundlingError, match="--force"):
        grounder.save(copy)
    with pytest.raises(GroundlingError, match="not an earlier output"):
        grounder.save(tmp_path, force=True)
    (copy / "notes.txt").write_text("mine")
    grounder.save(copy, force=True)
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_model_with_very_wide_word_vectors_loads(tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text("cup" + " 1" * 4097)
    config = {"steps": 1, "attempts": 1, "word_vectors": vectors}
    Grounder.train(statements(5), config=config).save(tmp_path / "model")
    assert Grounder.load(tmp_path / "model").info.config.word_size == 4097


def test_a_changed_card_is_validated(cups_model):
    with pytest.raises(GroundlingError, match="`variables`"):
        Grounder.load(cups_model).info.updated(variables=6)


def test_a_model_answers_by_the_thresholds_in_its_card(copy):
    def words_that_read():
        answer = Grounder.load(copy).verify(scene_of((0, 0)), "there is a red cup")
        return {word.word for word in answer.explanation.words if word.arguments}

    assert words_that_read() >= {"red", "cup"}
    card = json.loads((copy / "model.json").read_text())
    card["thresholds"]["least_reliance"] = 1e6
    (copy / "model.json").write_text(json.dumps(card))
    assert not words_that_read()
