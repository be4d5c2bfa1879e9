"""The files that `--boxes` takes."""

import pytest

from groundling import GroundlingError
from groundling.formats.boxes_file import scene_with_boxes
from tests.formats.box_exports import CUP, coco, labelme, picture, put, studio, voc, yolo

RESULT = {"image_id": 1, "category_id": 7, "bbox": [10, 20, 20, 20], "score": 0.5}
CVAT = """<annotations><image name="b.jpg"/><image name="a.jpg" width="100" height="50">
<box label="cup" xtl="10" ytl="20" xbr="30" ybr="40"/></image></annotations>"""


@pytest.fixture
def read(tmp_path):
    def read(name, content, image="a.jpg"):
        return scene_with_boxes(picture(tmp_path / image), str(put(tmp_path / name, content)))

    put(tmp_path / "data.yaml", "names: [unused, cup]")
    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc()),
        ("a.xml", voc("stale.jpg")),
        ("notes/boxes.xml", voc()),
        ("labels/a.txt", yolo()),
        ("detections.txt", yolo()),
        ("a.json", labelme()),
        ("all.json", coco("b.jpg", "images/a.jpg")),
        ("annotations.xml", CVAT),
        ("tasks.json", studio()),
        ("own.json", {"boxes": [CUP], "names": ["cup"]}),
        ("results.json", [RESULT | {"category_name": "cup"}]),
    ],
)
def test_each_format_gives_boxes_and_names(read, name, content):
    scene = read(name, content)
    assert (scene.boxes, scene.names) == ((CUP,), ("cup",))


def test_plain_lists_and_empty_files(read, tmp_path):
    assert read("boxes.txt", [CUP]).boxes == read("boxes.json", [CUP]).boxes == (CUP,)
    assert read("a.txt", "").boxes == read("none.json", []).boxes == ()
    assert scene_with_boxes(tmp_path / "a.jpg", "[[10, 20, 30, 40]]").boxes == (CUP,)


def test_a_folder_decides_between_namesakes(read):
    document = coco("cam1/a.jpg", "garden/a.jpg", "kitchen/a.jpg")
    document["annotations"][1]["bbox"] = [0, 0, 5, 5]
    assert read("c.json", document, "garden/a.jpg").boxes == ((0, 0, 5, 5),)
    with pytest.raises(GroundlingError, match="could be"):
        read("c.json", document, "elsewhere/a.jpg")


def test_results_take_their_names_from_the_file_that_they_answer(read, tmp_path, caplog):
    results = [RESULT | {"image_id": 139}, RESULT | {"image_id": 140, "score": 1}]
    scene = read("results.json", results, "000000000139.jpg")
    assert (scene.names, scene.scores) == (("7",), (0.5,)) and "numbers" in caplog.text
    put(tmp_path / "annotations" / "val.json", coco("b.jpg", "a.jpg"))
    assert read("results.json", [RESULT]).names == ("cup",)
    assert read("results.json", [RESULT], "b.jpg").boxes == ()
    put(tmp_path / "train.json", coco("c.jpg", "d.jpg"))
    with pytest.raises(GroundlingError, match="could be those of"):
        read("results.json", [RESULT])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.xml", voc("b.jpg"), "is for the picture 'b.jpg', not a1.jpg"),
        ("b.json", labelme("b.jpg"), "is for the picture 'b"),
        ("a2.txt", yolo(), "is for the picture 'a2'"),
        ("other.txt", yolo(), "other.jpg, not"),
        ("c.json", coco("b.jpg", "c.jpg"), "lists 2 pictures"),
        ("c.json", [RESULT, RESULT | {"image_id": 2}], "lists 2 pictures"),
        ("c.json", coco("a1.jpg", size=(200, 100)), "200 by 100 .* is 100 by 50.*resized"),
        ("c.json", coco("a1.jpg", size=(70, 70)), "70 by 70"),
        ("classes.txt", "cup", "not a YOLO label file"),
        ("page.xml", "<html/>", "holds no boxes"),
        ("c.json", {"cup": 1}, "holds no boxes"),
    ],
)
def test_a_wrong_file_is_refused(read, tmp_path, name, content, cause):
    picture(tmp_path / "other.jpg", (30, 30))
    with pytest.raises(GroundlingError, match=cause):
        read(name, content, "a1.jpg")


def test_another_splits_namesake_is_refused(read, tmp_path):
    picture(tmp_path / "train/images/a.jpg", (30, 30))
    with pytest.raises(GroundlingError, match=r"is for .*train"):
        read("train/labels/a.txt", yolo(), "valid/images/a.jpg")
