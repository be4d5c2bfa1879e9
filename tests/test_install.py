"""The Makefile's choice of PyTorch, with a stand-in for Python that records what pip is asked."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INDEX = "file:///cpu-index"


@pytest.mark.skipif(shutil.which("make") is None, reason="make is not installed")
@pytest.mark.parametrize(
    ("build", "succeeds", "asks_index", "falls_back"),
    [
        ("cpu", f"*+cpu*{INDEX}", True, False),
        ("cpu", "*+cpu", False, False),
        ("cpu", "*--no-index*", False, False),
        ("cpu", "nothing", True, True),
        ("default", "nothing", False, False),
    ],
)
def test_the_cpu_build_is_taken_if_it_can_be(tmp_path, build, succeeds, asks_index, falls_back):
    python, log = tmp_path / "bin" / "python", tmp_path / "log"
    python.parent.mkdir()
    python.write_text(
        f'#!/bin/sh\necho "$*" >> "{log}"\n'
        f'case "$*" in {succeeds}|*--editable*) exit 0;; *) exit 1;; esac\n'
    )
    python.chmod(0o755)
    settings = [f"VENV={tmp_path}", f"TORCH_BUILD={build}", f"TORCH_CPU_INDEX={INDEX}"]
    command = ["make", "--silent", *settings, f"{tmp_path}/.installed"]
    output = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    assert log.read_text().endswith("--editable .\n")
    assert (INDEX in log.read_text()) == asks_index
    assert ("cannot be fetched" in output) == falls_back
