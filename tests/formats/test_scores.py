"""Confidences, through the data format and every importer."""

from types import SimpleNamespace

import pytest

from groundling import Example, GroundlingError, Scene
from groundling.data.reading import read_examples, read_metadata, read_scene
from groundling.data.writing import write_dataset
from groundling.formats.boxes.importer import NOT_SCORES, import_boxes
from groundling.formats.boxes.readers import READERS
from groundling.formats.table import import_table
from tests.formats.box_exports import (
    CUP,
    coco,
    labelme,
    picture,
    put,
    studio,
    studio_result,
    voc,
    yolo,
)

RESULT = {"image_id": 0, "category_id": 7, "bbox": [10, 20, 20, 20], "score": 0.75}
CVAT = """<annotations><image name="a.jpg"><box label="cup" xtl="10" ytl="20" xbr="30" ybr="40">
<attribute name="Confidence">0.75</attribute></box></image></annotations>"""
PREDICTED = {"result": [studio_result() | {"score": 0.75}]}


def imported(tmp_path, format, name, content):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "classes.txt", "unused\ncup\n")
    return import_boxes(READERS[format], put(tmp_path / name, content))


@pytest.mark.parametrize(
    ("format", "name", "content"),
    [
        ("coco", "c.json", coco("a.jpg") | {"annotations": [RESULT]}),
        ("coco", "c.json", [RESULT | {"image_id": "a", "category_name": "cup"}]),
        ("cvat", "c.xml", CVAT),
        ("voc", "a.xml", voc().replace("</object>", "<confidence>0,75</confidence></object>")),
        ("yolo", "a.txt", yolo().strip() + " 0.75"),
        ("yolo", "a.txt", yolo().strip() + " 0.75 12"),
        ("labelme", "a.json", labelme() | {"shapes": [labelme()["shapes"][0] | {"score": 0.75}]}),
        ("label-studio", "s.json", studio(*PREDICTED["result"])),
        ("label-studio", "s.json", [{"data": {"image": "a.jpg"}, "predictions": [PREDICTED]}]),
    ],
)
def test_importers_keep_confidences(tmp_path, format, name, content):
    [example] = imported(tmp_path, format, name, content).examples
    scene = example.scene
    assert (scene.boxes, scene.names, scene.scores) == ((CUP,), ("cup",), (0.75,))


def test_a_track_id_or_a_percentage_is_no_confidence(tmp_path):
    tracked = imported(tmp_path, "yolo", "a.txt", yolo().strip() + " 0")
    assert tracked.examples[0].scene.scores is None
    document = coco("a.jpg") | {"annotations": [RESULT | {"score": 75}]}
    found = imported(tmp_path, "coco", "c.json", document)
    assert found.examples[0].scene.scores is None and found.tally.counts[NOT_SCORES] == 1


def test_scores_are_written_read_and_joined(tmp_path):
    scenes = [Scene(image=picture(tmp_path / "a.jpg"), boxes=[CUP], scores=[s]) for s in (0.5, 1)]
    write_dataset(map(Example, scenes), tmp_path / "both")
    assert [row.scene.scores for row in read_examples(tmp_path / "both")] == [(0.5,), (1,)]
    assert read_metadata(tmp_path / "both")["format_version"] == 2
    write_dataset([Example(scenes[0])], tmp_path / "one")
    table = put(tmp_path / "t.csv", "image,text,label\na.jpg,a cup,true\n")
    assert import_table(table, scenes=tmp_path / "one").examples[0].scene.scores == (0.5,)
    scene = put(tmp_path / "s.json", {"objects": [{"a": 1}], "scores": [0.25]})
    assert read_scene(scene).scores == (0.25,)


@pytest.mark.parametrize("cell", ["[0.5, 1]", "0.5 | 1", "0,5; 1", "(0.5, 1.0)"])
def test_scores_in_a_table(tmp_path, cell):
    picture(tmp_path / "a.jpg")
    table = put(tmp_path / "t.csv", f'image,boxes,scores\na.jpg,"[[1,1,9,9],[2,2,8,8]]","{cell}"\n')
    assert read_examples(table)[0].scene.scores == (0.5, 1)


@pytest.mark.parametrize("heading", ["score", "scores"])
def test_a_games_own_scores_are_not_confidences(tmp_path, heading):
    picture(tmp_path / "a.jpg")
    table = put(tmp_path / "t.csv", f"images,text,target,{heading}\na.jpg|a.jpg,it,0,12\n")
    assert read_examples(table)[0].scene.scores is None


@pytest.mark.parametrize(
    ("scores", "cause"), [([75], "0 to 1"), ([0.5, 0.5], "2 entries"), (["a"], "a number")]
)
def test_bad_scores_are_refused(scores, cause):
    with pytest.raises(GroundlingError, match=cause):
        Scene(image="a.jpg", boxes=[CUP], scores=scores)


def test_an_example_takes_a_prepared_scene():
    prepared = SimpleNamespace(scene=Scene(image="a.jpg", boxes=[CUP]), box_source="detected")
    example = Example(prepared, "the cup", target=0)
    assert example.scene is prepared.scene and example.prepared is prepared
