import json
from types import SimpleNamespace

import pytest
import torch

from groundling.data.schema import Example, Scene
from groundling.encoders.boxes.detectors import OwlVit
from groundling.errors import GroundlingError
from groundling.experiments.chess import detection as chess_detection
from groundling.experiments.chess import recipe as chess
from groundling.experiments.chess import tables as chess_tables
from groundling.experiments.chess.parts import import_export
from groundling.experiments.chess.probe import linear_probe
from groundling.experiments.chess.scores import MEASURES, Reply, mark, names_only, score
from groundling.experiments.chess.stand_in import write_stand_in
from groundling.experiments.runs import Settings
from groundling.worlds.describe import describe
from tests import tiny_models


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return import_export(str(write_stand_in(tmp_path_factory.mktemp("export"))))


@pytest.fixture(scope="module")
def rows(scenes):
    return [row for row in describe(scenes, per_scene=40) if row.split == "test"]


def settings(out, **options):
    defaults = {"quick": True, "seeds": None, "jobs": 1, "data": None, "only": ()}
    return Settings(out=out, **defaults | options)


def test_names_alone_settle_plain_phrases_and_none_that_the_relation_decides(rows):
    for row, right in zip(rows, names_only(rows)["exact"], strict=True):
        if "object_fits" not in row.annotations:
            assert right
        elif {"one", "relation-decides"} <= set(row.tags) and len(
            row.annotations["object_fits"]
        ) > 1:
            assert not right


def test_an_extra_referent_spoils_the_set_but_not_the_best_candidate(rows):
    replies = [
        Reply(row.label)
        if row.target is None
        else Reply(None, [*row.target, -1], (*row.target, 0)[0])
        for row in rows
    ]
    scores = [score(rows, [mark(rows, replies)], measure)["accuracy"] for measure in MEASURES]
    assert scores == [1, 0, 1, 0, 1, 0, 0]


def test_owl_vit_chooses_the_given_box_under_its_best_patch(scenes, tmp_path, monkeypatch):
    # The tiny model's first patch predicts about the second of these boxes.
    scene = Scene(image=scenes[0].scene.image, boxes=[[66, 66, 106, 106], [22, 22, 62, 62]])
    phrases = [Example(scene, "the rook", target=[target], tags=["one"]) for target in (0, 1)]
    folder = tiny_models.owl_vit(tmp_path / "owl")
    monkeypatch.setattr(OwlVit, "logits", lambda self, patches, text: torch.eye(9)[0])
    result = chess_detection.zero_shot(phrases, str(folder))
    assert result["marks"] == {"exact": [None, None], "best": [False, True]}


def test_detected_boxes_are_scored_through_the_pieces_they_show(scenes, monkeypatch):
    scene = Scene(image=scenes[0].scene.image, boxes=[[0, 0, 20, 20], [50, 50, 70, 70]])
    detected = [[90, 0, 99, 9], [51, 50, 71, 70], [50, 52, 70, 72]]
    monkeypatch.setattr(
        chess_detection, "Detector", lambda name: SimpleNamespace(boxes=lambda image: detected)
    )
    said = [[1], [0], [1, 2]]
    answers = [SimpleNamespace(verdict=None, referents=r, referent=r[0]) for r in said]
    grounder = SimpleNamespace(predict=lambda examples: answers)
    phrases = [Example(scene, "it", target=[1])] * 3
    assert chess_detection.with_detected_boxes(phrases, grounder, "any") == {
        "marks": {"exact": [True, False, False], "best": [True, False, True]},
        "given": 2,
        "detected": 3,
        "found": 1,
    }


def test_the_probe_names_drawn_pieces_and_opens_no_test_picture(scenes, rows, tmp_path):
    absent = Scene(image=tmp_path / "absent.png", boxes=[[0, 0, 9, 9]], names=["white-rook"])
    encoder = str(tiny_models.dinov2(tmp_path / "encoder"))
    probe = linear_probe([*scenes, Example(absent, split="test")], encoder)
    assert (probe["validation"]["n"], probe["across_groups"]["n"]) == (10, 50)
    assert probe["validation"]["right"] >= 9

    marks = names_only(rows)
    results = {
        "probe-tiny": probe,
        "owl-vit": {"marks": marks, "photograph_seconds": 1.5, "query_seconds": 0.02},
        "detected": {"marks": marks, "given": 20, "detected": 30, "found": 18},
    }
    tables = chess_tables.report(rows, results, stand_in=True).tables
    assert [list(table.rows[0])[:2] for table in tables[1:]] == [
        ["OWL-ViT", "1500"],
        ["20", "18"],
        ["tiny", "32"],
    ]


def test_the_quick_recipe_runs_and_resumes(tmp_path):
    result = chess.run(settings(tmp_path))
    assert "stand-ins" in result.tables[0].title
    assert all(len(row) == len(table.columns) for table in result.tables for row in table.rows)
    assert set(result.data["accuracy"]["Statements"]) == {"NES", "Names only"}
    assert len(result.data["by_group"]["Statements"]) == 2
    assert result.data["held_out"]["Statements"]["unseen"]["n"] > 0
    # The timings would differ if anything ran again.
    again = chess.run(settings(tmp_path))
    assert json.loads(json.dumps(again.data)) == json.loads(json.dumps(result.data))


def test_missing_data_and_unknown_rows_are_explained(tmp_path):
    with pytest.raises(GroundlingError, match=r"--data FOLDER.*split\.csv"):
        chess.run(settings(tmp_path, quick=False, data=tmp_path))
    with pytest.raises(GroundlingError, match="no row 'owl'"):
        chess.run(settings(tmp_path, only=("owl",)))
