"""Exports written by the tools themselves, against their recorded readings."""

import json
from collections import Counter

import numpy as np
import pytest

from groundling.data.images import clip_boxes, image_size, load_image
from groundling.formats.boxes.annotations import Tally
from groundling.formats.boxes.coco import import_coco, read_coco
from groundling.formats.boxes.export_folder import Export
from groundling.formats.boxes.importer import ABSENT, import_boxes
from groundling.formats.boxes.label_studio import read_label_studio
from groundling.formats.boxes.voc import read_voc
from groundling.formats.boxes.yolo import read_yolo

READERS = {
    "coco_roboflow": read_coco,
    "voc_labelimg_stale_path": read_voc,
    "yolo_roboflow": read_yolo,
    "yolo_polygon_rows": read_yolo,
    "yolo_classes_txt": read_yolo,
}


@pytest.fixture
def folder(shared_data):
    return shared_data / "annotations"


@pytest.fixture
def expected(folder):
    return json.loads((folder / "EXPECTED.json").read_text())


def test_every_recorded_case_is_covered(expected):
    assert expected.keys() == {*READERS, "label_studio", "exif_rotation", "_conventions"}


@pytest.mark.parametrize("case", READERS)
def test_exports_with_pictures(folder, expected, case):
    for entry in expected[case]["entries"]:
        for source in (folder / case, folder / entry["annotation"]):
            scenes = {e.scene.image: e.scene for e in import_boxes(READERS[case], source).examples}
            scene = scenes[folder / entry["image"]]
            assert list(image_size(scene.image)) == entry["image_size"]
            assert (len(scene.boxes), scene.names[0]) == (entry["n_boxes"], entry["first_label"])
            [first] = clip_boxes([entry["first_box_xyxy"]], entry["image_size"])
            assert scene.boxes[0] == pytest.approx(first, abs=0.011)


def test_coco_totals(folder, expected):
    case = expected["coco_roboflow"]
    listings = list(read_coco(Export.at(folder / "coco_roboflow"), Tally()))
    assert len(listings) == case["file_images"]
    assert sum(len(listing.boxes) for listing in listings) == case["file_boxes"]
    assert import_coco(folder / "coco_roboflow").tally.counts == {ABSENT: case["file_images"] - 2}


def test_label_studio(folder, expected):
    for entry in expected["label_studio"]["entries"]:
        listings = list(read_label_studio(Export.at(folder / entry["annotation"]), Tally()))
        boxes = listings[0].boxes
        assert (len(listings), len(boxes)) == (entry["tasks"], entry["n_boxes"])
        assert boxes[0].name == entry["first_label"]
        assert boxes[0].xyxy == pytest.approx(entry["first_box_xyxy"], abs=0.011)


def test_exif_rotation(folder, expected):
    pictures = []
    for entry in expected["exif_rotation"]["entries"]:
        assert list(image_size(folder / entry["image"])) == entry["image_size"]
        pictures.append(np.asarray(load_image(folder / entry["image"]).reduce(20), dtype=float))
    assert np.abs(pictures[0] - pictures[1]).mean() < 3


def test_chess_with_its_splits_file(shared_data):
    table = shared_data / "chess/split.csv"
    imported = import_coco(shared_data / "chess", splits=table)
    listed = Counter(line.split(",")[1] for line in table.read_text().splitlines()[1:])
    assert sorted(Counter(e.split for e in imported.examples).values()) == sorted(listed.values())
    assert sum(len(e.scene.boxes) for e in imported.examples) == 2870
    assert not imported.tally.counts
