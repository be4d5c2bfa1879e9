import csv
import json
from pathlib import Path

import pytest

from tests.formats.box_exports import put
from tests.models.english.site_photo import SITE, drawn


def voc(picture, things):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for name, (x0, y0, x1, y1), _ in things
    )
    return f"<annotation><filename>{picture}</filename>{objects}</annotation>"


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Only in the second picture does someone lack a helmet."""
    monkeypatch.chdir(tmp_path)
    Path("export").mkdir()
    for name, things in {"a": SITE[:2], "b": SITE, "c": SITE[5:]}.items():
        drawn(Path(f"export/{name}.png"), things)
        put(Path(f"export/{name}.xml"), voc(f"{name}.png", things))
    return Path("export")


def test_ask_with_a_labelling_tools_file(cli, export):
    text = "how many people have no helmet?"
    run = cli("ask", "english", export / "b.png", text, "--boxes", export / "b.xml", "--json")
    answer = json.loads(run.out)
    assert (answer["answer"], answer["names"][answer["referents"][0]]) == (1, "person")
    shown = cli(
        "ask", "english", export / "b.png", text, "--boxes", export / "b.xml", "--html", "a.html"
    )
    assert shown.code == 0 and "helmet" in Path("a.html").read_text()


def test_predict_over_an_export(cli, export):
    cli("predict", "english", export, "--text", "someone has no helmet", "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert [row["verdict"].lower() for row in csv.DictReader(file)] == [
            "false",
            "true",
            "false",
        ]


@pytest.mark.parametrize("imported", [False, True])
def test_search_ranks_by_names_and_geometry(cli, export, imported):
    if imported:
        assert cli("import", "voc", export, "--out", "data").code == 0
        export = Path("data")
    for _ in range(2):  # The second time, from the index.
        run = cli("search", "english", export, "a person has no helmet", "--json")
        assert run.code == 0, run.err
        assert "b.png" in json.dumps(json.loads(run.out)["results"][0])


def test_train_from_english_writes_a_model(cli, export):
    rows = [
        {"image": "b.png", "boxes": [box for _, box, _ in SITE], "names": [n for n, *_ in SITE]}
        | {"text": text, "answer": count}
        for text, count in [("how many lids?", 2), ("how many people have no lid?", 1)] * 3
    ]
    put(export / "examples.jsonl", "\n".join(map(json.dumps, rows)))
    assert cli("train", export / "examples.jsonl", "--from", "english", "--out", "mine").code == 0
    run = cli(
        "ask", "mine", export / "a.png", "count the lids", "--boxes", export / "a.xml", "--json"
    )
    assert json.loads(run.out)["answer"] == 1
