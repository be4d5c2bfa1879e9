import importlib
import logging
import sys
import warnings

import pytest

from groundling.cli import app, reproduce
from groundling.progress import duration, progress_bars, tracked
from tests.released.answers import SAVED

MODEL = SAVED / "nes-objects-1"


@pytest.mark.parametrize("name", ["", *app.COMMANDS])
def test_every_listed_command_has_its_own_plain_help(cli, name):
    finished = cli(*name.split(), "--help")
    assert finished.code == 0 and f"Usage: groundling {name}" in finished.out
    assert "<bool>" not in finished.out


def test_every_command_of_a_listed_module_is_listed():
    for name, (module, _) in app.COMMANDS.items():
        if name not in app._WITH_SUBCOMMANDS:
            for one in app._commands_in(module).registered_commands:
                assert (one.name or one.callback.__name__.replace("_", "-")) in app.COMMANDS


@pytest.mark.parametrize("name", reproduce.RECIPES)
def test_every_experiments_recipe_imports(name):
    for extra in ("matplotlib", "numba"):
        pytest.importorskip(extra)
    kind, _, number = name.partition("-")
    recipe = importlib.import_module(f"groundling.experiments.{kind}{'s' * bool(number)}.recipe")
    assert callable(getattr(recipe, f"{kind}_{number}" if number else "run"))


@pytest.mark.parametrize("name", ["out.png", "out.JPG", "out.svg", "out.pdf"])
def test_a_page_is_not_written_under_a_pictures_name(cli, tmp_path, name):
    (scene := tmp_path / "scene.json").write_text('{"objects": []}')
    for command in (
        ["verify", MODEL, scene, "a cup", "--html"],
        ["evaluate", MODEL, MODEL / "data", "--report"],
    ):
        finished = cli(*command, tmp_path / name)
        assert finished.code == 2 and "out.html" in finished.err
    assert list(tmp_path.iterdir()) == [scene]


def test_a_librarys_warning_is_one_plain_line(cli, monkeypatch):
    def noisy(*arguments):
        warnings.warn("Corrupt EXIF data\nand more", stacklevel=1)
        warnings.warn("this will be renamed", FutureWarning, stacklevel=1)

    monkeypatch.setattr(reproduce, "print_table", noisy)
    monkeypatch.setattr(sys, "warnoptions", [])
    assert cli("reproduce").err == "warning: a library reports: Corrupt EXIF data\n"


def test_work_inside_other_work_shares_its_display(capsys, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "groundling")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bars() as bars:
        for _ in tracked("ab", "Outer"):
            for _ in tracked(iter(range(3)), "Inner"):
                shown = [(task.description, task.total) for task in bars.tasks]
                assert shown == [("Outer", 2), ("Inner", 3)]
        assert not bars.tasks


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(0.2, "1 second"), (61, "61 seconds"), (170, "3 minutes"), (9000, "2.5 hours")],
)
def test_durations(seconds, said):
    assert duration(seconds) == said
