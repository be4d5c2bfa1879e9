import csv
import json
import math
from dataclasses import replace
from statistics import fmean

import pytest

from groundling.data.writing import write_dataset
from tests.small_world import references


@pytest.fixture
def command(tmp_path):
    """Six games, each with a word of its own, and one already marked for testing."""
    rows = [
        replace(
            row, id=n, group=n % 6, text=f"={row.text} w{n % 6}", split=None if n % 6 else "test"
        )
        for n, row in enumerate(references(120, forced=True))
    ]
    write_dataset(rows, tmp_path / "data")
    (tmp_path / "brief.json").write_text('{"steps": 36, "learning_rate": 0.1}')
    brief = ["--model", "linear", "--config", tmp_path / "brief.json"]
    return ["cross-validate", tmp_path / "data", *brief, "--csv", tmp_path / "trials.csv"]


def test_each_trial_is_answered_by_a_model_that_never_saw_its_game(cli, command, tmp_path):
    summary = json.loads(cli(*command, "--folds", 3, "--json").out)
    with (tmp_path / "trials.csv").open(encoding="utf-8-sig") as file:
        trials = list(csv.DictReader(file))
    assert [int(one["id"]) for one in trials] == list(range(120))
    assert len({(one["group"], one["fold"]) for one in trials}) == 6
    assert all(json.loads(one["unknown_words"]) == [f"w{one['group']}"] for one in trials)
    assert trials[0]["text"].startswith("'=")
    assert summary["accuracy"] == fmean(one["correct"] == "true" for one in trials) > 0.8
    for fold in summary["folds"]:
        own = [
            float(one["target_probability"]) for one in trials if one["fold"] == str(fold["fold"])
        ]
        assert fold["n"] == len(own) == 40
        assert fold["log_loss"] == pytest.approx(-fmean(map(math.log, own)))

    refused = cli(*command)
    assert (refused.code, "--force" in refused.err, "Fold" in refused.err) == (2, True, False)
    assert "log-loss" in cli(*command, "--folds", 2, "--force").out


def test_too_few_groups_are_named_and_nothing_is_written(cli, command, tmp_path):
    done = cli(*command, "--folds", 7)
    assert (done.code, "use --folds 6" in done.err) == (2, True)
    assert not (tmp_path / "trials.csv").exists()
