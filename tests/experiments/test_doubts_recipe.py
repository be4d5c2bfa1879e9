"""The probes of `reproduce doubts`, and its table."""

import pytest

from groundling import Grounder
from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.experiments.doubts import probes, recipe
from groundling.experiments.doubts.tables import tables
from groundling.experiments.doubts.timing import time_added
from groundling.experiments.runs import Settings
from groundling.worlds.shapeworld import ShapeWorldOptions


def counts(wrong=0, doubted=0, silently_wrong=0):
    return {"n": 200, "wrong": wrong, "doubted": doubted, "silently_wrong": silently_wrong}


def test_the_table_has_every_measure():
    run = {
        "familiar": counts(wrong=2, doubted=1),
        "forms": {"count": counts(90, 194, 6), "chain": counts(80, 200, 0)},
        "scenes": {"clouds": {"n": 50, "doubted": 49}},
        "worn": {probes.SLACK: counts(5), probes.PROPOSED: counts(1), probes.JPEG: counts(2)},
        "time": {"ask": {"with": 1.1, "without": 1.0}, "predict": {"with": 2.0, "without": 2.0}},
    }
    marks = [(True, False), (True, False), (True, False), (False, True)]
    phrases = [{"right": right, "doubted": doubted} for right, doubted in marks]
    rows = tables({"pixels-0": run}, phrases)[0].rows
    figures = ["1.5", "0.5", "98.0", "25.0", "75.0", "1.5", "-0.5", "0.0", "10.0"]
    assert ["".join(row[2:]) for row in rows] == figures
    assert tables({"pixels-0": run}, [])[0].rows[3][-1] == "not run"


def test_a_model_is_put_to_every_probe(pixel_model, pixel_data):
    grounder, rows = Grounder.load(pixel_model), read_examples(pixel_data)[-16:]
    run = recipe.probe(grounder, ShapeWorldOptions(max_objects=4), rows, [], scenes=1)
    assert run["forms"]["count, unknown words"]["silently_wrong"] == 0
    assert run["scenes"]["clouds"] == {"n": 2, "doubted": 2}
    assert {worn["n"] for worn in run["worn"].values()} == {len(rows)}
    headline = tables({"pixels": run | {"time": time_added(grounder, rows[:2], 1)}}, [])[0]
    assert sum(row[2] != "" for row in headline.rows) == 7


def test_the_ready_models_row_names_the_data_that_it_needs(tmp_path):
    with pytest.raises(GroundlingError, match="coco_phrases"):
        recipe.run(Settings(tmp_path, only=("english",)))
