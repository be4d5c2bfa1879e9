import json
import shutil
from pathlib import Path

import pytest

SAVED = Path(__file__).parents[1] / "released" / "saved"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def pixels(tmp_path):
    """A copy of a tiny saved model that reads pictures, with its data inside."""
    return shutil.copytree(SAVED / "nes-pixels-1", tmp_path / "pixels")


@pytest.fixture
def as_json(cli):
    def run(*arguments):
        done = cli(*arguments, "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run
