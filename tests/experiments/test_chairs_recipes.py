import json

import numpy as np
import pytest

from groundling.experiments import runs
from groundling.experiments.furniture.games import TOPICS_FILE, write_furniture
from groundling.experiments.furniture.recipe import compare
from groundling.experiments.tables import recipe as tables
from groundling.experiments.tables.runs import prefix


@pytest.fixture
def reproduce(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(runs, "_run_in_workers", lambda jobs, _: [*map(runs._run, jobs)])

    def run(*arguments):
        done = cli("reproduce", *arguments, "--out", tmp_path / "runs", "--json")
        assert done.code == 0, done.err
        return json.loads(done.out)["tables"]

    return run


def test_furniture_reports_parts_wholes_and_each_class(reproduce):
    phrases, classes = reproduce("furniture", "--quick")
    parts, form, colour, whole = (row[1] for row in phrases["rows"])
    assert parts == form + colour and min(form, colour, whole) > 0
    assert [row[0] for row in classes["rows"]] == ["bed", "lamp", "sofa", "table"]
    assert all(all(row) for row in phrases["rows"] + classes["rows"])


def test_the_gain_is_paired_and_its_interval_is_over_games():
    keys = [f"{game}/{trial}" for game in range(10) for trial in range(20)]
    whole = {key: key.endswith("/0") for key in keys}
    plus = {key: whole[key] or prefix(key) == "0" for key in keys}
    summary = compare({"nes": [whole], "nes-plus": [plus]}, set(keys[:100]), prefix)
    assert summary["n"] == 100 and summary["models"]["nes"]["seeds"] == [0.05]
    assert summary["gain"]["mean"] == pytest.approx(0.19)
    assert summary["gain"]["interval"][0] == 0  # One game in five holds all of the gain.


def test_both_tables_run_on_a_stand_in_without_the_paper(reproduce):
    [first] = reproduce("table-1", "--quick", "--only", "shapeglot,nes-vgg16,nes-pragmatic")
    assert first["columns"][-1] == "Accuracy"
    assert [row[-1] == "not run" for row in first["rows"]] == [False, True, False]
    [second] = reproduce("table-2", "--quick", "--only", "nes-res101")
    [row] = second["rows"]
    assert float(row[-1]) == pytest.approx(np.mean([*map(float, row[3:7])]), abs=1e-3)


def test_only_a_full_run_on_the_whole_corpus_stands_beside_the_paper(
    reproduce, cli, tmp_path, monkeypatch
):
    def no_training(seed, **_):
        marks = {"chairs": {"g/1": True, "g/2": seed % 2}, "zero-shot": {"lamp/1": 1, "bed/1": 0}}
        return {"marks": {"literal": marks}}

    monkeypatch.setattr(tables, "train_and_mark", no_training)
    assert "--data" in cli("reproduce", "table-1", "--out", tmp_path / "runs").err
    release = write_furniture(tmp_path / "data", games=3, zero_shot_triplets=1)

    def rows(name="table-1", only="poe", *options):
        return reproduce(name, "--data", tmp_path, "--only", only, *options)[0]["rows"]

    monkeypatch.setattr(tables, "_FEWEST_REAL_TRIALS", 100)
    assert rows() == [["poe", "thumbnails", 1, "0.500"]]
    (release.folder / TOPICS_FILE).unlink()
    assert rows("table-1", "nes-plus") == [
        ["nes-plus", "Res101", 3, "0.667 ± 0.289", "0.870 ± 0.009"]
    ]
    ours, paper = rows("table-2", "nes-res101")
    assert (ours[3], ours[-1], paper[3]) == ("1.000 ± 0.000", "0.500 ± 0.000", "0.573")
    assert len(rows("table-1", "poe", "--quick")[0]) == 4
    monkeypatch.setattr(tables, "_FEWEST_REAL_TRIALS", 1000)
    assert len(rows()[0]) == 4
