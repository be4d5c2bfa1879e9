"""Exports made after public bug reports, against their recorded readings."""

import json

import pytest

from groundling.data.images import image_size, load_image
from groundling.data.reading import read_examples

# What must be said of a case that has no single right reading.
CAUSES = {
    "cvat-xml": "CVAT's own XML",
    "coco-corners": "holds corners",
    "coco-other-folder": "cam2/a.jpg",
    "label-studio-two-annotators": "lists twice",
    "voc-polygon": "",
    "yolo-two-name-files": "kitchen.yaml",
    "xlsx-formulas": "never calculated",
    "xlsx-merged-label": "",
}
REFUSED = ("coco-other-folder", "yolo-two-name-files", "xlsx-formulas")


def test_every_case(shared_data, cli, tmp_path):
    folder = shared_data / "import_cases"
    for name, case in json.loads((folder / "CASES.json").read_text()).items():
        command, source, *options = case["import"]
        run = cli("import", command, folder / name / source, *options, "--out", tmp_path / name)
        assert run.code == (2 if name in REFUSED else 0), (name, run.err)
        if not case.get("rows"):
            assert CAUSES[name] in run.err
            continue
        examples = read_examples(tmp_path / name)
        assert len(examples) == len(case["rows"]), name
        for ending, row in case["rows"].items():
            [example] = [e for e in examples if e.scene.image.as_posix().endswith("/" + ending)]
            scene = example.scene
            assert list(scene.boxes) == [pytest.approx(box, abs=1) for box in row["boxes"]], name
            assert list(scene.names) == row.get("names", list(scene.names)), name
            assert set(row.get("name_has", ())) <= set(scene.names[0].split()), name
            assert example.split == row.get("split"), name
    assert read_examples(tmp_path / "voc-polygon")[0].scene.boxes == ((10, 10, 40, 30),)
    assert [row.label for row in read_examples(tmp_path / "xlsx-merged-label")] == [False, False]


def test_the_pictures(shared_data):
    folder = shared_data / "import_cases/pictures"
    turned = [load_image(path) for path in folder.glob("o6_*")]
    assert [picture.size for picture in turned] == [(100, 200)] * 3
    assert {image_size(path) for path in folder.glob("o6_*")} == {(100, 200)}
    assert load_image(folder / "int32.tif").getextrema()[0][1] == 200
