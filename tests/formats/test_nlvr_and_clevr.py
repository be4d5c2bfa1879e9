import gzip
import json

import pytest

from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.formats.corpora.clevr import read_clevr
from groundling.formats.corpora.nlvr import read_nlvr

ITEM = {"type": "circle", "color": "#0099ff", "size": 20, "x_loc": 80, "y_loc": 10}


def put(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(document).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def nlvr_row(presentation):
    boxes = [[ITEM], [], [ITEM | {"color": "Black"}]]
    row = {"sentence": "A circle.", "label": "false", "structured_rep": boxes}
    return row | {"identifier": f"{presentation}-2"}


def test_nlvr_scenes_are_holders_and_items(tmp_path, cli):
    cli("import", "nlvr", put(tmp_path / "train.json.gz", nlvr_row(7)), "--out", tmp_path / "out")
    [row] = read_examples(tmp_path / "out")
    assert (row.label, row.split, row.group, row.id) == (False, "train", "7", "7-2")
    assert row.scene.parents == (None, None, None, 0, 2)
    item = {"kind": "item", "shape": "circle", "x": 0.9, "y": 0.2, "width": 0.2, "height": 0.2}
    items = (item | {"color": "blue"}, item | {"color": "black"})
    assert row.scene.objects == ({"kind": "box"},) * 3 + items


def test_nlvr_dev_validates_only_beside_a_test_file(tmp_path):
    for number, part in enumerate(("train", "dev")):
        put(tmp_path / "nlvr" / part / f"{part}.json", nlvr_row(number))
    assert [row.split for row in read_nlvr(tmp_path)] == ["train", "test"]
    put(tmp_path / "nlvr/test/test.json", nlvr_row(2))
    assert [row.split for row in read_nlvr(tmp_path / "nlvr")] == ["train", "validation", "test"]


def test_nlvr_without_scenes_is_refused(tmp_path):
    with pytest.raises(GroundlingError, match="row 1: not valid NLVR at `structured_rep`"):
        read_nlvr(put(tmp_path / "dev.json", {"sentence": "Two dogs.", "identifier": "dev-1-0"}))


def clevr_files(folder, **changes):
    about = {"image_index": 4, "image_filename": "val_4.png", "split": "val"}
    cube = {"shape": "cube", "rotation": 9.0, "3d_coords": [1.7, 0.85, 0.35]}
    scene = about | {"objects": [cube], "directions": {"right": [0, 1, 0], "front": [-1, 0, 0]}}
    question = about | {"question": "So?", "template_filename": "templates/one_hop.json"}
    question |= {"program": [{"function": "scene"}], "question_index": 0} | changes
    questions = [question | {"answer": answer} for answer in ("yes", False, "0", 1, "red", None)]
    return (
        put(folder / "questions.json.gz", {"questions": questions}),
        put(folder / "scenes.json", {"scenes": [scene]}),
    )


def test_clevr(tmp_path, cli):
    questions, scenes = clevr_files(tmp_path)
    cli("import", "clevr", questions, "--scenes", scenes, "--out", tmp_path / "out")
    rows = read_examples(tmp_path / "out")
    assert [row.label for row in rows] == [True, False, None, None, None, None]
    assert [row.answer for row in rows] == [None, None, 0, 1, "red", None]
    assert rows[0].scene.objects == ({"shape": "cube", "x": 0.6, "y": 0.3},)
    assert (rows[0].split, rows[0].tags) == ("validation", ("one_hop",))
    assert rows[0].annotations == {"program": [{"function": "scene"}]}


def test_clevr_scenes_of_another_split_are_refused(tmp_path):
    with pytest.raises(GroundlingError, match=r"questions\[0\]: .*scenes of the same split"):
        read_clevr(*clevr_files(tmp_path, image_filename="train_4.png"))
    with pytest.raises(GroundlingError, match="no question about a scene"):
        read_clevr(*clevr_files(tmp_path, image_index=5))
