import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from groundling.experiments import provenance, runs
from groundling.experiments.runs import Settings, run_all

RECIPE = """
import os, time
from pathlib import Path
from groundling.experiments.runs import Settings, run_all

def endless():
    print(os.getpid(), flush=True)
    time.sleep(600)

if __name__ == "__main__":
    run_all(endless, {"a": {}}, Settings(Path("runs")))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_a_killed_parent(tmp_path, name):
    (tmp_path / "recipe.py").write_text(RECIPE)
    # The real one takes seconds to import, and this worker computes nothing.
    (tmp_path / "torch.py").write_text("def set_num_threads(count): pass")
    with subprocess.Popen(
        [sys.executable, "recipe.py"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        worker = int(parent.stdout.readline())
        parent.send_signal(getattr(signal, name))
        try:
            # The pipes close only when every process that inherited them has ended.
            parent.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
            raise


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A small source tree that stands for the package's own."""
    folder = tmp_path / "package"
    (folder / "inner").mkdir(parents=True)
    (folder / "inner" / "model.py").write_text("RATE = 1")
    (folder / "templates.toml").write_text("size = 1")
    monkeypatch.setattr(provenance, "PACKAGE", folder)
    return folder


@pytest.fixture
def run(tmp_path, package, monkeypatch):
    """One run, in this process. Its result counts the times that it has really been done."""
    monkeypatch.setattr(runs, "_run_in_workers", lambda jobs, _: [*map(runs._run, jobs)])
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "rows.csv").write_text("a")
    # The records lie among the data here, and must not count as a change in it.
    settings = Settings(tmp_path / "data" / "runs", data=tmp_path / "data")
    calls = []

    def run(seed=0, meanwhile=lambda: None):
        def count(seed):
            calls.append(meanwhile())
            return {"calls": len(calls)}

        return run_all(count, {"a": {"seed": seed}}, settings)["a"]["calls"]

    return run


def test_a_result_is_reused_until_its_arguments_change(run, package):
    assert run() == 1
    (package / "__pycache__").mkdir()
    (package / "__pycache__" / "model.pyc").write_text("compiled")
    (package / "inner" / "model.py").touch()
    assert [run(), run(seed=1), run(seed=1)] == [1, 2, 2]


@pytest.mark.parametrize(
    "name",
    ["package/inner/model.py", "package/templates.toml", "data/rows.csv", "data/more.csv"],
)
def test_a_result_of_other_code_or_data_is_not_reused(run, tmp_path, name, caplog):
    assert run() == 1
    (tmp_path / name).write_text("RATE = 2")
    with caplog.at_level("INFO", "groundling"):
        assert [run(), run()] == [2, 2]
    assert "other code, data or settings" in caplog.text


@pytest.mark.parametrize(
    "age",
    [lambda record: record.pop("code"), lambda record: record["versions"].update(torch="2.0")],
    ids=["from before records named their code", "from another library"],
)
def test_an_older_record_is_not_reused(run, tmp_path, age):
    run()
    path = tmp_path / "data" / "runs" / "a.json"
    record = json.loads(path.read_text())
    age(record)
    path.write_text(json.dumps(record))
    assert run() == 2


@pytest.mark.usefixtures("run")
def test_a_result_is_reused_after_its_folder_has_moved(tmp_path):
    def saved_in(folder):
        runs = {"a": {"model": folder / "model"}}
        return run_all(lambda model: {"in": model.parent.name}, runs, Settings(folder))["a"]["in"]

    assert saved_in(tmp_path / "première") == "première"
    assert saved_in((tmp_path / "première").rename(tmp_path / "second")) == "première"
    assert saved_in(tmp_path / "third") == "third"


def test_a_run_during_which_the_code_changed_belongs_to_neither_version(run, package):
    source = package / "inner" / "model.py"
    assert run(meanwhile=lambda: source.write_text("RATE = 2")) == 1
    source.write_text("RATE = 1")
    assert run() == 2


def test_the_digest_is_of_the_whole_package_wherever_it_lies(tmp_path, monkeypatch):
    here = provenance.code_digest()
    copy = shutil.copytree(provenance.PACKAGE, tmp_path / "copy", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(provenance, "PACKAGE", copy)
    assert provenance.code_digest() == here
    (copy / "grounder.py").unlink()
    assert provenance.code_digest() != here


def test_an_interrupted_lstmg_run_resumes_only_under_the_same_code(
    tmp_path, package, monkeypatch, caplog
):
    from groundling.experiments.systematicity import runs as systematicity

    def train():
        caplog.clear()
        config = {"trials": 64, "checkpoint_trials": 64}
        with caplog.at_level("INFO", "groundling"):
            systematicity.train_and_test("weak", "lstmg", {}, config, 4, str(tmp_path / "model"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(systematicity, "write_lstmg", interrupt)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                train()
    assert "Resuming" in caplog.text
    (package / "inner" / "model.py").write_text("RATE = 2")
    train()
    assert "Resuming" not in caplog.text and not [*tmp_path.glob("*.safetensors")]
