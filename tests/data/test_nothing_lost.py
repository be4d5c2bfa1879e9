"""A failure or a sudden death at each file operation leaves a whole output at its path."""

import errno
import io
import itertools
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from groundling.data.reading import read_examples
from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.files import disk
from groundling.files.outputs import recover, staged_file, staged_folder

OPERATIONS = [(os, name) for name in ("rename", "replace", "mkdir", "rmdir", "unlink", "link")]
OPERATIONS += [(io, "open"), (disk, "flush"), (disk, "exchange")]


def save_model(out, version):
    with staged_folder(out, marker="model.json", force=True) as stage:
        (stage / "weights").write_text(f"weights {version}")
        (stage / "model.json").write_text(f'{{"format_version": 1, "config": {version}}}')


def save_dataset(out, version):
    scene = Scene(image=np.full((2, 2), version, np.uint8))
    write_dataset([Example(scene, f"word {version}", True)], out, force=True)


def save_file(out, version):
    with staged_file(out, force=True) as stage:
        stage.write_text(f"page {version}")


def contents(path):
    if path.is_file():
        return path.read_bytes()
    return {entry.name: contents(entry) for entry in path.iterdir()} if path.exists() else None


def earlier_output(parent, save):
    save(parent / "out", 1)
    if (parent / "out").is_dir():
        (parent / "out/notes").mkdir()
        (parent / "out/notes/mine.txt").write_text("mine")
    return parent / "out"


@contextmanager
def before_each_operation(hook):
    hooked = []

    def wrapped(operation):
        def run(*arguments, **options):
            if not hooked:
                hooked.append(True)
                try:
                    hook()
                finally:
                    hooked.clear()
            return operation(*arguments, **options)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for module, name in OPERATIONS:
            patch.setattr(module, name, wrapped(getattr(module, name)))
        yield


@pytest.fixture(params=["exchange", "renames"])
def atomic(request, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    if request.param == "renames":
        monkeypatch.setattr(disk, "exchange", lambda first, second: False)
        return False
    for name in "ab":
        (tmp_path / name).mkdir()
    if not disk.exchange(tmp_path / "a", tmp_path / "b"):
        pytest.skip("this file system cannot exchange two folders")
    return True


@pytest.fixture(params=[save_model, save_dataset, save_file])
def save(request):
    return request.param


@pytest.fixture
def whole(save, tmp_path):
    """The contents before and after an unbroken replacement."""
    out = earlier_output(tmp_path / "unbroken", save)
    before = contents(out)
    save(out, 2)
    assert before != contents(out)
    return [before, contents(out)]


@pytest.mark.parametrize("from_inside", [False, True])
def test_death_at_any_point(atomic, save, whole, from_inside, tmp_path, monkeypatch):
    out = earlier_output(tmp_path / "live", save)
    if from_inside and out.is_dir():
        monkeypatch.chdir(out)
    remains = []

    def copy_what_death_would_leave():
        remains.append(shutil.copytree(out.parent, tmp_path / f"dead{len(remains)}"))

    with before_each_operation(copy_what_death_would_leave):
        save(out, 2)
    seen = []
    for parent in remains:
        if not atomic:
            recover(parent / "out")
        seen.append(whole.index(contents(parent / "out")))
        save(parent / "out", 2)
        assert contents(parent) == {"out": whole[1]}
    assert seen == sorted(seen) and set(seen) == {0, 1}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_any_point(atomic, save, whole, failure, tmp_path):
    for failing in itertools.count():
        out, calls = earlier_output(tmp_path / str(failing), save), itertools.count()

        def fail(calls=calls, failing=failing):
            if next(calls) == failing:
                raise failure

        allowed = whole
        with suppress(type(failure), GroundlingError), before_each_operation(fail):
            save(out, 2)
            allowed = whole[1:]
        assert contents(out) in allowed
        save(out, 2)
        assert contents(out.parent) == {"out": whole[1]}
        if next(calls) <= failing:
            break
    assert failing > 5


def test_everything_is_on_the_disk_before_it_is_in_place(tmp_path, monkeypatch):
    out = earlier_output(tmp_path, save_model)
    flushed = []

    def note(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, (out / "weights").read_text()))

    monkeypatch.setattr(os, "fsync", note)
    save_model(out, 2)
    assert {(path.stat().st_ino, "weights 1") for path in (out, *out.rglob("*"))} <= set(flushed)
    assert flushed[-1] == (tmp_path.stat().st_ino, "weights 2")


def test_the_current_folder_may_be_deep_in_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(earlier_output(tmp_path, save_model) / "notes")
    save_model(Path(".."), 2)
    assert (Path("mine.txt").read_text(), Path("../weights").read_text()) == ("mine", "weights 2")


@pytest.mark.parametrize("marker", ["model.json", "dataset.json"])
@pytest.mark.parametrize("content", ['{"format": "layers-model"}', "[]", "not JSON"])
def test_another_programs_folder_is_never_replaced(tmp_path, marker, content):
    (tmp_path / marker).write_text(content)
    with pytest.raises(GroundlingError, match="another program's"):
        staged_folder(tmp_path, marker=marker, force=True).__enter__()


def test_two_writers_are_kept_apart(tmp_path):
    with staged_folder(tmp_path / "out", marker="model.json") as stage:
        (stage / "model.json").write_text("first")
        with pytest.raises(GroundlingError, match="another run is writing"):
            save_model(tmp_path / "out", 2)
        save_model(tmp_path / "beside", 2)
    assert contents(tmp_path / "out") == {"model.json": b"first"}
    with pytest.raises(GroundlingError, match="has just written"), staged_file(tmp_path / "page"):
        save_file(tmp_path / "page", 1)
    assert contents(tmp_path / "page") == b"page 1"
    assert contents(tmp_path).keys() == {"out", "beside", "page"}


def test_a_full_disk_is_named_with_the_output(tmp_path):
    with (
        pytest.raises(GroundlingError, match=r"cannot write .*page: the disk is full"),
        staged_file(tmp_path / "page"),
    ):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


DYING = """
import os, signal, sys
from pathlib import Path
from groundling.files import disk
from groundling.files import outputs
disk.exchange = lambda first, second: False
rename = os.rename
os.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), signal.SIGKILL))
with outputs.staged_folder(Path(sys.argv[1]), marker="dataset.json", force=True):
    print("staged", flush=True)
    input()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_live_runs_stage_is_spared_and_a_killed_runs_is_undone(tmp_path):
    out = earlier_output(tmp_path, save_dataset)
    command = [sys.executable, "-c", DYING, out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"staged\n"
        staged = set(tmp_path.iterdir())
        save_file(tmp_path / "other", 1)
        assert set(tmp_path.iterdir()) == staged | {tmp_path / "other"}
        run.communicate(b"\n")
    assert run.returncode == -signal.SIGKILL and not out.exists()
    assert [example.text for example in read_examples(out)] == ["word 1"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "out"]
