import openpyxl
import pytest

from groundling.data.reading import read_examples
from tests.formats.box_exports import CUP, coco, picture, put


@pytest.fixture
def run(tmp_path, cli):
    return lambda source, *options: cli(
        "import", "table", source, "--out", tmp_path / "out", "--force", *options
    )


def test_sentences_join_imported_boxes_by_image_name(tmp_path, cli, run):
    names = ["a.jpg", "IMG_1_JPG.rf.0a1b.jpg"]
    for name in names:
        picture(tmp_path / "test" / name)
    cli("import", "coco", put(tmp_path / "test/c.json", coco(*names)), "--out", tmp_path / "boxes")
    table = put(
        tmp_path / "s.csv", "Photo,Sentence\nC:\\x\\A.JPG,one\nIMG_1.JPG,two\nz.jpg,no\na,3"
    )
    finished = run(table, "--scenes", tmp_path / "boxes", "--all-true")
    assert "not among the scenes, left out: 1 (first: z.jpg in row 4)" in finished.err
    examples = read_examples(tmp_path / "out")
    assert [e.scene.image.name for e in examples] == [*names, "a.jpg"]
    assert {(e.scene.boxes, e.scene.names, e.label, e.split) for e in examples} == {
        ((CUP,), ("cup",), True, "test")
    }
    assert "pass --all-true" in run(table, "--scenes", tmp_path / "boxes").err
    assert read_examples(tmp_path / "out")[0].label is None
    assert "has no sentences" in run(table, "--scenes", tmp_path / "boxes", "--column=text=").err


def test_mapped_columns_in_a_windows_encoding(tmp_path, run):
    picture(tmp_path / "photos/a.jpg")
    table = tmp_path / "s.csv"
    table.write_bytes(
        "Resim;Açıklama;label;OK\na.jpg;kırmızı;cup;1\nb.jpg;x;cup;0".encode("cp1254")
    )
    columns = ["--column=image=Resim", "--column=text=açıklama", "--column=label=OK"]
    assert "--encoding" in run(table, *columns).err
    finished = run(table, *columns, "--encoding", "cp1254")
    assert "absent, left out: 1" in finished.err and "not read: label" in finished.err
    assert [(e.text, e.label) for e in read_examples(tmp_path / "out")] == [("kırmızı", True)]


def test_a_chosen_sheet_with_a_splits_file(tmp_path, run):
    picture(tmp_path / "a.jpg")
    book = openpyxl.Workbook()
    for name in ("one", "two"):
        sheet = book.create_sheet(name)
        sheet.append(["image", "text", "label", "split", "group"])
        sheet.append(["a.jpg", name, False, "train", 4])
    book.save(tmp_path / "s.xlsx")
    splits = put(tmp_path / "splits.csv", "image,split\na.jpg,test")
    run(tmp_path / "s.xlsx", "--sheet", "two", "--splits", splits)
    assert [(e.text, e.split, e.group) for e in read_examples(tmp_path / "out")] == [
        ("two", "test", 4)
    ]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--column=text", "give FIELD=HEADING"),
        ("--column=words=text", "`words` is not a field"),
        ("--column=text=Words", "there is no column 'Words'; the columns are image, text"),
        ("--encoding=nonsense", "unknown encoding"),
        ("--all-true", "there is no row to import"),
    ],
)
def test_mistakes(tmp_path, run, option, cause):
    finished = run(put(tmp_path / "s.csv", "image,text\na.jpg,a cup"), option)
    assert finished.code == 2 and cause in finished.err
