"""Two processes on loopback against one, and devices other than the CPU."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from groundling import Grounder, GroundlingError
from groundling.runtime import network, region_store

CONFIG = {"steps": 8, "attempts": 1, "batch_size": 32}


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    finished = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, "-m", "groundling", *arguments],
        env=os.environ | loopback | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return finished


def test_two_processes_train_what_one_does_with_the_same_global_batch(pixel_data, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    two = torchrun(
        "train", pixel_data, "--out", tmp_path / "two", "--config", tmp_path / "config.json"
    )
    assert two.stdout.count("Saved the model") == two.stderr.count("Kept attempt") == 1
    one = Grounder.train(pixel_data, config=CONFIG | {"passes": 2})
    one.save(tmp_path / "one")
    weights = [load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two")]
    for name in weights[0]:
        if not name.endswith("num_batches_tracked"):
            torch.testing.assert_close(weights[1][name], weights[0][name], atol=1e-5, rtol=1e-4)
    losses = [
        [c.training_loss for c in g.info.history] for g in (one, Grounder.load(tmp_path / "two"))
    ]
    assert losses[1] == pytest.approx(losses[0], abs=1e-5)


def test_two_processes_predict_each_row_once_and_in_order(cli, pixel_model, pixel_data):
    outputs = (
        torchrun("predict", pixel_model, pixel_data).stdout,
        cli("predict", pixel_model, pixel_data).out,
    )
    two, one = ([json.loads(line)["probability"] for line in out.splitlines()] for out in outputs)
    assert two == pytest.approx(one, abs=1e-4)


def test_memory_mapped_features_give_the_same_model(pixel_data, tmp_path, monkeypatch):
    in_memory = Grounder.train(pixel_data, config=CONFIG).info
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(region_store, "_MOST_IN_MEMORY", 5000)
    assert Grounder.train(pixel_data, config=CONFIG).info == in_memory
    assert list((tmp_path / "cache").iterdir()) == []


def test_an_absent_device_is_named(cups_model):
    with pytest.raises(GroundlingError, match="no device 'cuda:99' here"):
        Grounder.load(cups_model, device="cuda:99")


def test_training_works_with_the_encoder_in_half_precision(pixel_data, monkeypatch):
    full = Grounder.train(pixel_data, config=CONFIG).info.history[0].training_loss
    monkeypatch.setattr(network, "mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16))
    mixed = Grounder.train(pixel_data, config=CONFIG).info.history[0].training_loss
    assert mixed != full
    assert mixed == pytest.approx(full, rel=0.02)
