"""Scenes from folders, exports and datasets, whose format is recognised."""

import shutil

import pytest

from groundling import GroundlingError
from groundling.formats.scenes_in import scenes_in
from tests.formats.box_exports import CUP, coco, labelme, picture, put, studio, voc, yolo


@pytest.mark.parametrize(
    "files",
    [
        {"Annotations/a.xml": voc()},
        {"labels/a.txt": yolo(), "classes.txt": "unused\ncup", "notes.json": {"categories": []}},
        {"images/a.json": labelme()},
        {"result.json": coco("images/a.jpg"), "README.txt": "1 export"},
        {"tasks.json": studio()},
    ],
)
def test_an_export_is_recognised_as_a_folder_a_file_or_a_zip(tmp_path, files):
    folder = tmp_path / "export"
    picture(folder / "images/a.jpg")
    first, *_ = [put(folder / name, content) for name, content in files.items()]
    archive = folder.with_suffix(".zip")
    shutil.make_archive(folder, "zip", folder)
    for source, top in ((folder, folder), (first, folder), (archive, archive)):
        [one] = scenes_in(source, unpack_to=tmp_path / "scratch")
        assert (one.example.scene.boxes, one.example.scene.names) == ((CUP,), ("cup",))
        assert one.image == str(top / "images/a.jpg") and one.example.id.endswith("a.jpg")


def test_two_formats_need_a_choice(tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", voc())
    put(tmp_path / "c.json", coco("a.jpg", boxes=[]))
    with pytest.raises(GroundlingError, match=r"voc \(.*coco \(.*--format"):
        list(scenes_in(tmp_path))
    boxes = [next(scenes_in(tmp_path, f)).example.scene.boxes for f in ("voc", "coco", "pictures")]
    assert boxes == [(CUP,), (), None]
    with pytest.raises(GroundlingError, match="unknown format"):
        list(scenes_in(tmp_path, "pascal"))


def test_damaged_annotations_are_not_taken_for_a_plain_folder(tmp_path):
    with pytest.raises(GroundlingError, match="holds no pictures"):
        list(scenes_in(tmp_path))
    picture(tmp_path / "a.jpg")
    put(tmp_path / "c.json", '{"images": [')
    with pytest.raises(GroundlingError, match=r"cut off.*--format pictures"):
        list(scenes_in(tmp_path))


def test_absent_and_unreadable_pictures_keep_their_places(tmp_path, caplog):
    put(tmp_path / "c.json", coco("gone.jpg", "a.jpg", "bad.jpg"))
    put(tmp_path / "bad.jpg", "not a picture")
    for name in ("a.jpg", "unlisted.jpg"):
        picture(tmp_path / name)
    gone, good, bad = scenes_in(tmp_path)
    assert [one.example.id for one in (gone, good, bad)] == ["gone.jpg", "a.jpg", "bad.jpg"]
    assert "absent" in gone.error and good.error is None and "damaged" in bad.error
    assert "unlisted.jpg" in caplog.text


def test_a_picture_without_yolo_labels_is_empty(tmp_path):
    for name in ("images/a.jpg", "images/b.jpg", "plots/loss.png"):
        picture(tmp_path / name)
    put(tmp_path / "labels/a.txt", yolo())
    assert [one.example.scene.boxes for one in scenes_in(tmp_path)] == [(CUP,), ()]


def test_a_dataset_gives_each_scene_once(tmp_path):
    rows = [
        f'{{"objects": [{{"n": {n}}}], "text": "a", "target": 0, "id": {key}}}'
        for key, n in enumerate([1, 2, 1])
    ]
    for name in ("rows.jsonl", "rows.json"):
        found = [one.example for one in scenes_in(put(tmp_path / name, "\n".join(rows)))]
        assert [(one.id, one.text, one.target) for one in found] == [
            (0, None, None),
            (1, None, None),
        ]
