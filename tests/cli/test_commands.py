import csv
import json
import subprocess
import sys

import pytest

from groundling import Example
from groundling.data.writing import write_dataset
from tests.small_world import scene_of, statements

FIELDS = {
    "verdict",
    "probability",
    "referent",
    "candidate_probabilities",
    "candidate_fits",
    "referents",
    "unknown_words",
    "box_source",
    "answer",
    "answer_probability",
}


@pytest.fixture
def scene_file(tmp_path):
    path = tmp_path / "scene.json"
    path.write_text(json.dumps({"objects": scene_of((1, 2), (0, 0)).objects}))
    return path


def test_train_evaluate_and_predict(cli, pixel_data, tmp_path):
    (tmp_path / "brief.toml").write_text("steps = 4\nattempts = 1\n")
    train = ["train", pixel_data, "--out", tmp_path / "model", "--config", tmp_path / "brief.toml"]
    trained = cli(*train)
    assert trained.code == 0 and "validation loss" in trained.err and "step" not in trained.out
    assert "--force" in cli(*train).err
    assert cli(*train, "--force", "--model", "nes-paper").code == 0

    summary = json.loads(cli("evaluate", tmp_path / "model", pixel_data, "--json").out)
    rows = [json.loads(line) for line in (pixel_data / "examples.jsonl").read_text().splitlines()]
    answers = [
        json.loads(line) for line in cli("predict", tmp_path / "model", pixel_data).out.splitlines()
    ]
    assert set(answers[0]) >= FIELDS | {"doubts", "image"}
    pairs = zip(answers, rows, strict=True)
    right = [answer["verdict"] == row["label"] for answer, row in pairs if row["split"] == "test"]
    assert (summary["split"], summary["n"]) == ("test", len(right))
    assert summary["accuracy"] == pytest.approx(sum(right) / len(right))
    assert summary["interval"][0] < summary["accuracy"] < summary["interval"][1]
    assert summary["by_tag"]["relational"]["n"] < summary["n"]
    assert (
        "the validation split"
        in cli("evaluate", tmp_path / "model", pixel_data, "--split", "dev").out
    )


def test_evaluate_writes_a_report(cli, pixel_data, pixel_model, tmp_path):
    done = cli("evaluate", pixel_model, pixel_data, "--report", tmp_path / "report.html")
    assert "Boxes: given" in done.out
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_false_and_none_are_answers(cli, cups_model, scene_file, tmp_path):
    page = tmp_path / "why.html"
    done = cli("verify", cups_model, scene_file, "a red cup is left of a bowl", "--html", page)
    assert done.code == 0 and "False" in done.out and "left(e1, e2)" in done.out
    assert "left" in page.read_text(encoding="utf-8")
    found = cli("find", cups_model, scene_file, "a shiny plate", "--json")
    answer = json.loads(found.out)
    assert (found.code, answer["referents"], answer["explanation"]["version"]) == (0, [], 1)
    assert "can't tell" in found.err and answer["doubts"][0]["words"] == ["shiny"]


def test_boxes_come_inline_or_from_a_file(cli, pixel_data, pixel_model, tmp_path):
    picture, boxes = pixel_data / "images" / "000000.png", "[[0, 0, 20, 20], [30, 30, 60, 50]]"
    (tmp_path / "boxes.json").write_text(boxes)
    inline, filed = (
        json.loads(cli("find", pixel_model, picture, "red", "--json", "--boxes", given).out)
        for given in (boxes, tmp_path / "boxes.json")
    )
    assert inline == filed and len(inline["candidate_fits"]) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"image": "gone.png", "boxes": [], "text": "a", "label": true}', "gone.png"),
        ('{"image": "cut.png", "boxes": [[0, 0, 5, 5]], "text": "a", "label": true}', "cut.png"),
        ('{"image": "a.png", "text": "a", "lab', "JSON"),
        ('{"image": "a.png", "text": " ", "label": true}', "empty"),
        ('{"image": "a.png", "boxes": [[0, 0, 5, 5]], "text": "a", "target": 1}', "out of range"),
        ('{"image": "a.png", "boxes": [[0, 0, 5, NaN]], "text": "a", "label": true}', "finite"),
    ],
)
@pytest.mark.parametrize("command", ["train", "evaluate", "predict"])
def test_a_bad_row_is_named(cli, pixel_data, pixel_model, tmp_path, command, line, cause):
    picture = (pixel_data / "images" / "000000.png").read_bytes()
    (tmp_path / "a.png").write_bytes(picture)
    (tmp_path / "cut.png").write_bytes(picture[:100])
    good = '{"image": "a.png", "text": "a", "label": false}\n'
    data = tmp_path / "rows.jsonl"
    data.write_text(good + good.replace("false", "true") + line + "\n")
    arguments = [data, "--out", tmp_path / "model"] if command == "train" else [pixel_model, data]
    done = cli(command, *arguments)
    assert done.code == 2 and "rows.jsonl, row 3" in done.err and cause in done.err
    assert not (tmp_path / "model").exists()


def test_an_unwritable_output_is_found_before_the_data_is_read(cli, tmp_path):
    (tmp_path / "file").touch()
    done = cli("train", tmp_path / "no data", "--out", tmp_path / "file" / "model")
    assert done.code == 2 and "cannot write" in done.err


def test_a_closed_pipe_ends_quietly(cups_model, tmp_path):
    write_dataset(statements(200), tmp_path / "data")
    command = [sys.executable, "-m", "groundling", "predict", cups_model, tmp_path / "data"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["verdict"] in (True, False)
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_demo_runs_and_keeps_its_model(cli, tmp_path):
    done = cli("demo", "--quick", "--out", tmp_path / "demo")
    assert done.code == 0 and "never seen in training" in done.out and done.out.count("∃") == 3
    assert cli("evaluate", tmp_path / "demo" / "model", tmp_path / "demo" / "data").code == 0


def test_predictions_export_as_csv_that_never_opens_as_a_formula(cli, cups_model, tmp_path):
    scene = scene_of((0, 0))
    write_dataset([Example(scene, "=1+1", id=7), Example(scene, "there is a bowl")], tmp_path / "d")
    command = ["predict", cups_model, tmp_path / "d", "--force", "--csv"]
    for _ in range(2):
        assert cli(*command, tmp_path / "answers.csv").code == 0
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["id"], first["text"], second["verdict"]) == ("7", "'=1+1", "false")
    assert "not an earlier output" in cli(*command, tmp_path / "d" / "examples.jsonl").err
