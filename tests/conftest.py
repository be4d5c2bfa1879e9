from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from groundling.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code or 0
        return Finished(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared_data():
    """Outside datasets that cannot be redistributed with the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside datasets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def pixel_data(tmp_path_factory):
    from groundling.data.writing import write_dataset
    from groundling.worlds.shapeworld import ShapeWorldOptions, generate

    folder = tmp_path_factory.mktemp("pixel") / "data"
    options = ShapeWorldOptions(scenes=200, validation_scenes=20, test_scenes=20, max_objects=4)
    write_dataset(generate(options), folder)
    return folder


@pytest.fixture(scope="session")
def pixel_model(pixel_data):
    """Briefly trained: good for shapes of answers, not for their accuracy."""
    from groundling import Grounder

    folder = pixel_data.parent / "model"
    Grounder.train(pixel_data, config={"steps": 60, "attempts": 1, "batch_size": 64}).save(folder)
    return folder


@pytest.fixture(scope="session")
def cups_model(tmp_path_factory):
    """Trained to the end on labels about `objects`."""
    from groundling import Grounder
    from tests.small_world import statements

    folder = tmp_path_factory.mktemp("cups") / "model"
    config = {"steps": 700, "batch_size": 64, "attempts": 1}
    Grounder.train(statements(1000), config=config).save(folder)
    return folder
