import csv
import io
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from groundling.data.csv_export import export_csv
from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.formats.table import import_table

CLEAN = """image,boxes,text,label,target,id
pics/a.png,"[[4.5, 8, 20, 24]]","a café, left",true,,1
pics/a.png,"[[4.5, 8, 20, 24]]",the cup,,0,007
"""
BOXES = ((4.5, 8, 20, 24),)
EXPECTED = [
    ("a.png", BOXES, "a café, left", True, None, 1),
    ("a.png", BOXES, "the cup", None, 0, "007"),
]
SEMICOLONS = """image;boxes;text;label;target;id
pics\\a.png;"[[4,5; 8; 20; 24]]";a café, left;WAHR;;1
pics\\a.png;[[4.5, 8, 20, 24]];the cup;;0,00;007
"""
QUIRKS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "tabs": SEMICOLONS.replace("4,5; 8; 20; 24", "4.5, 8, 20, 24").replace(";", "\t"),
    "title": '"Text, March\nText\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "headings": CLEAN.replace("image,boxes,text,label", " File Name , BOXES,Sentence,Label?"),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "notes": CLEAN.replace("\n", ",notes\n"),
    "typed elsewhere": CLEAN.replace("the cup", "the\xa0cup").replace(",,1", ",,１"),
    "yes": CLEAN.replace("true", "Yes"),
    "data frame": CLEAN.replace("true,,1", "1.0,NA,1.0").replace(",0,", ",0.0,"),
    "exponents": CLEAN.replace("true,,1", "1E+00,,1E+00").replace(",0,", ",0.00e+00,"),
    "tuples": CLEAN.replace("[[", "[(").replace("]]", ")]"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "pics").mkdir()
    Image.new("RGB", (64, 48)).save(folder / "pics/a.png")
    return folder


def read(path):
    return [
        (e.scene.image.name, e.scene.boxes, e.text, e.label, e.target, e.id)
        for e in read_examples(path)
    ]


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_each_quirk_reads_like_a_clean_file(folder, quirk, encoding, end):
    (folder / "t.csv").write_bytes(QUIRKS[quirk].replace("\n", end).encode(encoding))
    assert read(folder / "t.csv") == EXPECTED


FAULTS = {
    "row 1: unknown column `lable`; did you mean `label`": CLEAN.replace("label", "lable"),
    "row 1: the columns text and Text": CLEAN.replace("id", "Text"),
    "row 1: no column is headed `image`": CLEAN.partition("\n")[2],
    "row 2: the row has more cells": CLEAN.replace('"a café, left"', "a café, left"),
    "row 3: a quoted cell is not closed": CLEAN.replace("the cup", '"the cup'),
    "row 2: `label` must be true or false": CLEAN.replace("true", "maybe"),
    "row 3: the target '1,0' could be one number or several": CLEAN.replace(",0,", ',"1,0",'),
    "row 3: the sentence is empty": CLEAN.replace("the cup", ""),
    "row 3: `text` holds the spreadsheet error": CLEAN.replace("the cup", "#NAME?"),
    "row 2: in `boxes`: .*NaN": CLEAN.replace("4.5", "NaN"),
    "row 2: box 0 has 5 numbers": CLEAN.replace("4.5", "4,5"),
    "row 5: target 3": "Title\n" + CLEAN.replace(", left", "\nleft").replace(",0,", ",3,"),
    "row 4: `image` is empty.*merged cell": CLEAN + ",,Total,,,2",
    "row 3: there is a NUL": CLEAN.replace("cup", "cup\0"),
    "has no rows": CLEAN.splitlines()[0],
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_row_that_an_editor_shows(folder, message):
    (folder / "t.csv").write_text(FAULTS[message], encoding="utf-8")
    with pytest.raises(GroundlingError, match=rf"t\.csv,? {message}"):
        read_examples(folder / "t.csv")


def test_a_partly_empty_group_column_gets_a_warning(folder, caplog):
    (folder / "t.csv").write_text("image,group\npics/a.png,1\npics/a.png,\n")
    assert [example.group for example in read_examples(folder / "t.csv")] == [1, None]
    assert "`group` is empty in some rows (first: row 3)" in caplog.text


def test_lists_in_cells(folder):
    (folder / "t.csv").write_text(
        "images,names,tags,text,target\npics/a.png | pics/a.png,\"['x', 'y']\",a; b,both,\"[1, 0]\""
    )
    [example] = read_examples(folder / "t.csv")
    assert (example.scene.names, example.tags, example.target) == (("x", "y"), ("a", "b"), (0, 1))


@pytest.fixture
def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Text"])
    sheet = book.create_sheet("Rows")
    for row in [
        ["Sentences"],
        [],
        [None, "Image", "Boxes", "Text", "Label", "Target", "ID"],
        [None, "pics\\a.png", "[[4.5, 8, 20, 24]]", "a café, left", True, None, 1.0],
        [None, "pics/a.png", "[[4.5, 8, 20, 24]]", "the cup", None, 0, "007"],
    ]:
        sheet.append(row)
    return book


def test_xlsx_with_a_cover_sheet_and_a_title(folder, workbook):
    workbook.save(folder / "t.xlsx")
    assert read(folder / "t.xlsx") == EXPECTED
    assert read_examples(folder / "t.xlsx")[0].source.endswith("row 4")


def test_two_sheets_of_rows_are_ambiguous(folder, workbook):
    workbook.copy_worksheet(workbook["Rows"])
    workbook.save(folder / "t.xlsx")
    with pytest.raises(GroundlingError, match=r"several sheets .*--sheet"):
        read_examples(folder / "t.xlsx")


@pytest.mark.parametrize("limit", ["MAX_WORKBOOK_BYTES", "MAX_WORKBOOK_ROWS", "MAX_WORKBOOK_CELLS"])
def test_workbook_limits(folder, workbook, monkeypatch, limit):
    workbook.save(folder / "t.xlsx")
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(GroundlingError, match=r"more than the limit of (.* or )?4 "):
        read_examples(folder / "t.xlsx")


def test_entities_in_a_workbook_are_not_expanded(folder, workbook):
    workbook.save(folder / "plain.xlsx")
    with (
        zipfile.ZipFile(folder / "plain.xlsx") as plain,
        zipfile.ZipFile(folder / "t.xlsx", "w") as changed,
    ):
        for name in plain.namelist():
            content = plain.read(name)
            if b"the cup" in content:
                content = b'<!DOCTYPE x [<!ENTITY e "v">]>' + content.replace(b"the cup", b"&e;")
            changed.writestr(name, content)
    with pytest.raises(GroundlingError, match="entities are not expanded"):
        read_examples(folder / "t.xlsx")


@given(st.lists(st.text("=+-@' \t\n\",;aé", max_size=6).map(lambda s: s + "x"), min_size=1))
def test_exported_text_is_never_a_formula_and_reads_back(folder, texts):
    texts = [*texts, "=1+1", "'=1", "\t@x", "'tis"]
    rows = [{"objects": [{"k": t}], "text": t, "label": False, "id": None} for t in texts]
    assert export_csv(rows, folder / "out.csv", force=True) == len(texts)
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    examples = read_examples(folder / "out.csv")
    assert [(e.text, e.scene.objects[0]["k"], e.label) for e in examples] == [
        (text, text, False) for text in texts
    ]


def labels_in(folder, labels, merge=None, stored=None):
    """Import a sheet of sentences with --all-true. `stored` edits its XML."""
    book = openpyxl.Workbook()
    for row in [("image", "text", "note", "label"), *(("pics/a.png", "a", "n", x) for x in labels)]:
        book.active.append(row)
    if merge:
        book.active.merge_cells(merge)
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(folder / "t.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name).decode()
            for pattern, replacement in (stored or {}).items():
                content = re.sub(pattern, replacement, content)
            target.writestr(name, content)
    imported = import_table(folder / "t.xlsx", all_true=True)
    return [example.label for example in imported.examples], " ".join(imported.tally.lines())


def test_merged_and_error_cells_never_become_true(folder):
    assert labels_in(folder, ["no", None, "yes"], "D2:D3") == ([False, False, True], "")
    labels, warnings = labels_in(folder, [None, "#N/A", None], "C2:D2")
    assert labels == [None, None, True] and "left without one: 2" in warnings
    assert "made true" in labels_in(folder, ["no", None])[1]
    with pytest.raises(GroundlingError, match="row 2: `label` holds the spreadsheet error"):
        labels_in(folder, ["#NULL!"])


def test_a_formula_is_read_only_if_it_was_calculated(folder):
    zero = {r"<v ?/>|<v></v>": "<v>0</v>"}
    for stored in (None, zero):
        with pytest.raises(GroundlingError, match=r"row 2: `label` .* never calculated"):
            labels_in(folder, ["=1*0"], stored=stored)
    assert labels_in(folder, ["=1*0"], stored=zero | {'fullCalcOnLoad="1"': ""})[0] == [False]
