import json
from typing import get_args

from groundling import Example, Scene
from groundling.experiments.routing.readings import one_word_changes
from groundling.experiments.routing.tasks import DEVELOPMENT_FOLD
from groundling.models.nes.settings import LogicRemedy
from groundling.worlds.shapeworld import ShapeWorldOptions


def test_reproduce_lists_its_experiments_and_refuses_others(cli, tmp_path):
    assert "systematicity" in cli("reproduce").out
    assert "choose from" in cli("reproduce", "figure-99").err
    assert "no row 'z'" in cli("reproduce", "routing", "--only", "z", "--out", tmp_path).err
    assert "--data" in cli("reproduce", "shapeworld", "--out", tmp_path).err


def test_every_task_runs_and_finished_runs_are_reused(cli, tmp_path):
    command = ["reproduce", "routing", "--quick", "--out", tmp_path, "--jobs", 1]
    first = cli(*command)
    assert first.code == 0 and "10 of 10 runs" in first.err and "SQOOP" in first.out
    (tmp_path / "routing-quick" / "a-0.json").write_text('{"argum')
    again = cli(*command, "--json")
    assert "1 of 10 runs" in again.err
    assert len(json.loads(again.out)["tables"][0]["rows"]) == 10

    record = json.loads((tmp_path / "routing-quick" / "b-0.json").read_text())
    reported, developed = (
        set(ShapeWorldOptions(task="b", held_out_fold=fold).held_out_pairs)
        for fold in (record["arguments"]["fold"], DEVELOPMENT_FOLD)
    )
    assert not reported & developed


def test_every_ablation_runs(cli, tmp_path):
    done = cli("reproduce", "ablation", "--quick", "--out", tmp_path, "--jobs", 1)
    assert done.code == 0
    assert all(f"without {name}" in done.out for name in ("sparsity", *get_args(LogicRemedy)))
    configs = {
        name: json.loads(next(tmp_path.rglob(f"{name}_relations_0.json")).read_text())["arguments"]
        for name in ("plasticity", "plasticity-restarts")
    }
    assert configs["plasticity"]["config"]["attempts"] == 1
    assert configs["plasticity-restarts"]["config"] == {
        "semantics": "conjunctive",
        "ablate": ["plasticity"],
    }


def test_one_word_repairs():
    objects = [{"x": 0.1, "y": 0.5}, {"x": 0.8, "y": 0.5}]
    scene = Scene(objects=objects, names=["red square", "blue circle"])
    routing = [[], [0], [0], [], [0, 1], [], [], [1]]

    def repairs(text):
        example = Example(scene, text, annotations={"routing": routing})
        return {position for position, truth in one_word_changes(example) if truth}

    assert repairs("a red square is right of a circle") == {4}
    assert repairs("a green square is left of a circle") == {1}
    assert repairs("a green square is left of a cross") == set()
