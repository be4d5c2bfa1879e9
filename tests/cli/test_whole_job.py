"""From a folder or an export to rows, a table, a COCO file and drawings."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from groundling import Grounder, Scene
from groundling.data.reading import read_examples
from tests.formats.box_exports import coco, put, voc

BOXES = [[4, 4, 24, 24], [30, 30, 60, 50]]


@pytest.fixture
def photos(pixel_data, tmp_path, monkeypatch):
    """Two namesakes, and between them a picture that is cut off after its header."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["photos/a/x.png", "photos/b/x.png"]):
        Path(name).parent.mkdir(parents=True)
        shutil.copy(pixel_data / "images" / f"{number:06d}.png", name)
    Path("photos/b/cut.png").write_bytes(Path("photos/a/x.png").read_bytes()[:100])
    return Path("photos")


@pytest.fixture
def export(photos):
    sizes = [[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in BOXES]
    put(photos / "c.json", coco("a/x.png", "b/cut.png", "b/x.png", boxes=sizes, size=(0, 0)))
    return photos


@pytest.fixture
def second_box_fits(monkeypatch):
    """The briefly trained model need not find anything, so its referents are set."""
    from groundling.inference.answer import Answer

    to_dict = Answer.to_dict
    chosen = {"referents": [1], "candidate_fits": [0.25, 0.75]}
    monkeypatch.setattr(Answer, "to_dict", lambda self: to_dict(self) | chosen)


def lines(run):
    return [json.loads(line) for line in run.out.splitlines()]


def test_a_folder_is_answered_past_a_bad_picture(cli, pixel_model, photos):
    run = cli("predict", pixel_model, photos, "--text", "a red square")
    first, bad, last = lines(run)
    assert run.code == 0 and "cut.png" in run.err and "1 of 3" in run.err
    assert [row["id"] for row in (first, bad, last)] == ["a/x.png", "b/cut.png", "b/x.png"]
    assert {name for name, value in bad.items() if value is not None} == {"id", "image", "error"}
    grounder = Grounder.load(pixel_model)
    prepared = grounder.prepare(Scene(image=last["image"]))
    assert last["boxes"] == [list(box) for box in prepared.scene.boxes]
    alone = grounder.verify(prepared, "a red square")
    assert last["probability"] == pytest.approx(alone.probability, abs=1e-5)
    assert cli("predict", pixel_model, photos, "--text", "a red square", "--strict").code == 3
    assert cli("predict", pixel_model, photos / "b/cut.png", "--text", "red").code == 2
    assert "--text" in cli("predict", pixel_model, photos).err


def test_a_photograph_without_boxes_gets_no_answer_and_stops_no_other(cli, pixel_model, photos):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(noisy := photos / "b/cut.png")
    run = cli("predict", pixel_model, photos, "--text", "a red square")
    assert [row["verdict"] is None for row in lines(run)] == [False, True, False]
    assert run.code == 0 and "--detector" in lines(run)[1]["error"]
    run = cli("verify", pixel_model, noisy, "a red square")
    assert (run.code, run.out) == (2, "") and "--boxes" in run.err


def test_a_dataset_is_answered_to_its_end_but_a_bad_picture_is_a_mistake(cli, pixel_model, photos):
    rows = [json.dumps({"image": name, "text": "red"}) for name in ("gone.png", "a/x.png")]
    run = cli("predict", pixel_model, put(photos / "examples.jsonl", "\n".join(rows)))
    assert run.code == 2 and "row 1" in run.err
    assert ["error" in row for row in lines(run)] == [True, False]


def test_referents_as_a_table_a_coco_file_and_drawings(cli, pixel_model, export, second_box_fits):
    outputs = ["--csv", "out.csv", "--coco", "out.json", "--draw", "photos/drawn"]
    command = ["predict", pixel_model, export, "--text", "zorp", *outputs]
    assert "can't tell for 2 of 2" in cli(*command).err
    assert "--force" in cli(*command).err and cli(*command, "--force").code == 0

    with Path("out.csv").open(encoding="utf-8-sig") as file:
        first, bad, _ = csv.DictReader(file)
    assert list(first).index("target_probability") == 15
    assert (first["image"], first["referent_names"]) == ("photos/a/x.png", "cup")
    assert json.loads(first["referent_boxes"]) == [BOXES[1]]
    assert "unknown-word: " in first["doubts"] and "cut.png" in bad["error"]
    assert "zorp" in str(json.loads(Path("out.json").read_text())["annotations"][0]["doubts"])

    assert cli("import", "coco", "out.json", "--out", "again").code == 0
    scenes = [row.scene for row in read_examples("again")]
    assert [scene.image.parent.name for scene in scenes] == ["a", "b"]
    assert {(s.boxes, s.names, s.scores) for s in scenes} == {
        ((tuple(BOXES[1]),), ("cup",), (0.75,))
    }

    drawn = sorted(Path("photos/drawn").rglob("*.png"))
    assert [path.as_posix() for path in drawn] == ["photos/drawn/a/x.png", "photos/drawn/b/x.png"]
    with Image.open(drawn[0]) as after, Image.open("photos/a/x.png") as before:
        assert after.getpixel((30, 40)) != before.getpixel((30, 40))
        assert after.getpixel((4, 10)) == before.getpixel((4, 10))


def test_a_zip_names_its_pictures_by_their_place_in_it(cli, pixel_model, export):
    shutil.make_archive("export", "zip", export)
    first, bad, _ = lines(cli("predict", pixel_model, "export.zip", "--text", "red"))
    assert (first["image"], first["boxes"]) == ("export.zip/a/x.png", BOXES)
    assert first["names"] == ["cup", "cup"] and "export.zip/b/cut.png" in bad["error"]


def test_outputs_never_replace_the_input(cli, pixel_model, export):
    for output in (["--coco", export / "c.json"], ["--draw", export], ["--draw", export / "a"]):
        run = cli("predict", pixel_model, export, "--text", "red", "--force", *output)
        assert (run.code, run.out) == (2, "")


def test_drawings_never_share_a_name(tmp_path):
    from groundling.render.drawing import Drawings

    drawings = Drawings(tmp_path)
    for name in ("a.png", "../A.png", "a-2.png", "a.png", "a.bmp"):
        drawings.save(Image.new("RGB", (4, 4)), name)
    assert len({path.name.lower() for path in tmp_path.iterdir()}) == 5


def test_one_answer_names_its_picture_and_boxes(cli, pixel_model, export, second_box_fits):
    command = ["find", pixel_model, "photos/a/x.png", "zorp", "--boxes", export / "c.json"]
    run = cli(*command, "--strict", "--coco", "one.json", "--draw", "drawn")
    assert run.code == 3 and "photos/a/x.png\nRegion 1 (cup): [30, 30, 60, 50]" in run.out
    [annotation] = json.loads(Path("one.json").read_text())["annotations"]
    assert annotation["bbox"] == [30, 30, 30, 20] and Path("drawn/x.png").is_file()
    answer = json.loads(cli(*command, "--json").out)
    assert (answer["image"], answer["boxes"]) == ("photos/a/x.png", BOXES)
    wrong = cli(*command[:-1], put(Path("b.xml"), voc("b.jpg")))
    assert wrong.code == 2 and "b.jpg" in wrong.err
