"""Models saved in format version 1 open in every release, and answer as they did.

Never retrain the folders in saved/: add new ones for a new version.
"""

import json
from pathlib import Path

import pytest

from groundling import Grounder

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("name", ["nes-objects-1", "nes-pixels-1", "nes-paper-1"])
def test_a_released_model_answers_as_it_did(name):
    folder = SAVED / name
    expected = [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()]
    answers = list(Grounder.load(folder).predict(folder / "data"))
    assert len(answers) == len(expected) > 0
    for answer, earlier in zip(answers, expected, strict=True):
        assert answer.candidate_fits == pytest.approx(earlier["candidate_fits"], abs=1e-3)


def test_a_released_lstmg_model_parses_as_it_did(cli):
    folder = SAVED / "lstmg-1"
    scene = "small red pyramid, large blue block"
    done = cli("parse", folder, "--scene", scene, "the pyramid is on the block", "--json")
    assert json.loads(done.out) == json.loads((folder / "answer.json").read_text())
