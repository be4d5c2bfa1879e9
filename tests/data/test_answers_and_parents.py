import json

import pytest

from groundling.data.audit.inspection import inspect_examples
from groundling.data.audit.splitting import Shares, split_by_group
from groundling.data.csv_export import export_csv
from groundling.data.kinds import kind_of
from groundling.data.reading import read_examples, read_metadata
from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.formats.table import import_table

OBJECTS = [{"kind": "tray"}, {"kind": "cup"}, {"kind": "cup"}]


@pytest.mark.parametrize(
    ("written", "meant"),
    [(0, 0), ("3", 3), (" ３ ", 3), (3.0, 3), ("3,0", 3), ("1E+01", 10), (" hot  dog", "hot dog")],
)
def test_an_answer_is_a_count_or_a_word(written, meant):
    example = Example(Scene(objects=[]), "how many", answer=written)
    assert repr(example.answer) == repr(meant)
    assert example.supervised and kind_of(example) == "answer"


def test_both_survive_splitting_and_every_file(tmp_path):
    rows = [
        {"objects": OBJECTS, "parents": [None, 0, None], "text": "how many", "answer": 0},
        {"objects": OBJECTS, "parents": [None, 0, 0], "text": "which", "answer": "-cup"},
    ]
    export_csv(rows, tmp_path / "rows.csv")
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    others = [Example(Scene(objects=[{"x": 1}]), "a", True)]
    split = split_by_group(read_examples(tmp_path / "rows.jsonl") + others, Shares(0.3, 0), 0)
    write_dataset(split[:2], tmp_path / "data")
    imported = import_table(tmp_path / "rows.csv", all_true=True).examples
    for examples in (read_examples(tmp_path / "data"), imported):
        found = [(e.scene.parents, e.answer, e.label) for e in examples]
        assert found == [((None, 0, None), 0, None), ((None, 0, 0), "-cup", None)]
    write_dataset(others, tmp_path / "plain", metadata=read_metadata(tmp_path / "data"))
    assert [read_metadata(tmp_path / name)["format_version"] for name in ("data", "plain")] == [
        2,
        1,
    ]


def test_a_log_with_its_own_answer_column_still_reads(tmp_path, caplog):
    (tmp_path / "log.csv").write_text("objects,text,target,answer,parent\n[{}],it,0,left,mother")
    [example] = read_examples(tmp_path / "log.csv")
    assert (example.target, example.answer) == (0, None)
    assert "`answer` is not read" in caplog.text


def test_inspection_counts_answers_and_finds_contradictions():
    scene = Scene(objects=OBJECTS)
    found = inspect_examples([Example(scene, "how many", answer=n) for n in (2, "2", 1)], str.split)
    assert (found.total.answers, found.answers) == (3, {"2": 2, "1": 1})
    assert [(problem.kind, problem.count) for problem in found.problems] == [("contradictions", 1)]
