import errno
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from safetensors.torch import load_file

from groundling import Grounder, GroundlingError
from groundling.data.writing import write_dataset
from groundling.training.optimiser import Optimiser
from tests.small_world import statements

CONFIG = {"steps": 8, "attempts": 2, "batch_size": 16, "semantics": "conjunctive"}


@contextmanager
def interrupted_after(steps):
    taken, step = [], Optimiser.step

    def counted(self, number):
        if len(taken) == steps:
            raise KeyboardInterrupt
        taken.append(number)
        step(self, number)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimiser, "step", counted)
        yield taken


def saved(grounder, folder):
    grounder.save(folder, force=True)
    return (folder / "model.json").read_text()


@pytest.mark.parametrize("passes", [1, 2])
def test_a_resumed_run_ends_as_an_unbroken_one(pixel_data, tmp_path, passes):
    """The crops are jittered at random, and the second break is in the second attempt."""
    config, checkpoint = CONFIG | {"passes": passes}, tmp_path / "checkpoint"
    unbroken = saved(Grounder.train(pixel_data, config=config), tmp_path / "model")
    for steps in (3, 8):
        with interrupted_after(steps), pytest.raises(KeyboardInterrupt):
            Grounder.train(pixel_data, config=config, checkpoint=checkpoint)
    with interrupted_after(None) as taken:
        resumed = Grounder.train(pixel_data, config=config, checkpoint=checkpoint)
    assert taken == [4, 5, 6, 7, 8]
    assert saved(resumed, tmp_path / "model") == unbroken


@pytest.fixture
def command(tmp_path):
    write_dataset(statements(20), tmp_path / "data")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    options = ["--out", tmp_path / "model", "--config", tmp_path / "config.json"]
    return ["train", tmp_path / "data", *options]


def test_the_command_keeps_the_earlier_model_and_resumes_only_its_own_run(cli, command, tmp_path):
    card, checkpoint = tmp_path / "model" / "model.json", tmp_path / "model.checkpoint"
    assert cli(*command).code == 0
    unbroken = card.read_text()
    assert not checkpoint.exists()
    with interrupted_after(5):
        assert cli(*command, "--force").code != 0
    assert card.read_text() == unbroken
    shutil.rmtree(card.parent)

    assert "pass --resume" in cli(*command).err
    assert "another model, seed" in cli(*command, "--resume", "--seed", 1).err
    write_dataset(statements(20, seed=1), tmp_path / "other")
    assert "dataset" in cli("train", tmp_path / "other", *command[2:], "--resume").err
    whole = checkpoint.read_bytes()
    assert "1/best/embedding.table.weight" in load_file(checkpoint)
    for damaged in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1])):
        checkpoint.write_bytes(damaged)
        assert "is damaged" in cli(*command, "--resume").err
    checkpoint.write_bytes(whole)
    assert "Resuming" in cli(*command, "--resume").err
    assert card.read_text() == unbroken
    assert not checkpoint.exists()


def test_a_full_disk_keeps_the_last_checkpoint(cli, command, tmp_path, monkeypatch):
    with interrupted_after(5):
        cli(*command)

    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        failed = cli(*command, "--resume")
    assert failed.code == 2
    assert "training goes on" in failed.err
    assert not (tmp_path / "model").exists()
    with interrupted_after(None) as taken:
        assert cli(*command, "--resume").code == 0
    assert taken[0] == 6


def test_a_users_file_is_never_taken_for_a_checkpoint(tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(GroundlingError, match="not a checkpoint"):
        Grounder.train(statements(5), config=CONFIG, checkpoint=notes)
    assert notes.read_text() == "mine"
