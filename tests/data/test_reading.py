import gzip
import json

import pytest
from PIL import Image

from groundling.data.reading import (
    check_examples,
    iter_examples,
    parse_boxes,
    read_examples,
    read_metadata,
    read_scene,
)
from groundling.data.schema import Example, Scene
from groundling.data.splits import for_training
from groundling.errors import GroundlingError
from groundling.files import limits

ROW = {"image": "pics/a.png", "boxes": [[4, 8, 20, 24]], "text": "kırmızı fincan", "label": True}


def line(**changes):
    return json.dumps(ROW | changes, ensure_ascii=False)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pics").mkdir()
    Image.new("RGB", (64, 48)).save(tmp_path / "pics/a.png")
    return tmp_path


def write(folder, *lines):
    (folder / "examples.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_unicode_form_and_line_end(folder, encoding, end):
    path = folder / "rows.jsonl"
    path.write_bytes(end.join([line(), "", "  ", line(text="a\u2028b"), ""]).encode(encoding))
    examples = read_examples(path)
    assert [e.text for e in examples] == ["kırmızı fincan", "a\u2028b"]
    assert examples[1].source == f"{path}, row 4"


@pytest.mark.parametrize(
    "written", ["pics\\a.png", ".\\Pics\\A.PNG", "C:\\Users\\me\\pics\\a.png", "/old/pics/a.png"]
)
def test_paths_from_other_systems(folder, written):
    assert read_examples(write(folder, line(image=written)))[0].scene.image == folder / "pics/a.png"


def test_other_spellings_of_fields_and_values(folder):
    rows = write(
        folder,
        line(label="YES", split="Dev").replace('"text"', '"Text "'),
        line(label=0, group=7.0),
        line(label=None, target=0.0),
        line(label=None, target=[]),
    )
    assert [(e.label, e.target, e.split) for e in read_examples(rows)] == [
        (True, None, "validation"),
        (False, None, None),
        (None, 0, None),
        (None, (), None),
    ]
    assert repr(read_examples(rows)[1].group) == "7"


FAULTS = {
    "b.png does not exist": line(image="b.png"),
    "not a picture": line(image="examples.jsonl"),
    "c.png does not exist": line(image=None, boxes=None, images=["pics/a.png", "c.png"]),
    "takes a path": line(image=""),
    "cut off": line()[:-9],
    "key must be a string": line().replace('"', "'"),
    "no comments": "// a note",
    "one whole object on each line": "{",
    "expected one JSON object": "[1]",
    "sentence is empty": line(text=" "),
    "needs a `text`": line(text=None),
    "target 1 is out of range": line(label=None, target=1),
    "target -1 is out of range": line(label=None, target=[-1]),
    "must be an index": line(label=None, target=0.5),
    "not both": line(target=0),
    "must be true or false": line(label=2),
    "NaN is not a finite": line(boxes=[[0, 0, float("nan"), 1]]),
    "Infinity is not a finite": line(annotations={"a": float("-inf")}),
    "is not finite": line().replace("24", "1e999"),
    "too many digits": line().replace("24", "9" * 5000),
    "did you mean `label`": line(lable=True),
    '"label" is repeated': line()[:-1] + ', "label": false}',
    "`label` is repeated": line(Label=False),
    "reversed corners": line(boxes=[[20, 8, 4, 24]]),
    "wholly outside": line(boxes=[[64, 0, 70, 10]]),
    "list of boxes": line(boxes=[4, 8, 20, 24]),
    "2 entries for 1 boxes": line(names=["a", "b"]),
    "id '7' is repeated from .*row 1": line(id="7"),
    "group 'g' crosses splits.*row 1": line(group="g", split="test"),
    "`label` or `answer`, not both": line(answer=0),
    "whole number from 0.*-1": line(label=None, answer=-1),
    "whole number from 0.*'2.5'": line(label=None, answer="2.5"),
    "whole number from 0.*'1,000'": line(label=None, answer="1,000"),
    "true or false as `label`": line(label=None, answer=True),
    "`parents` has 2 entries for 1": line(parents=[None, 0]),
    "region 0 the holder -1": line(parents=[-1]),
    "region 0 holds itself": line(parents=[0]),
    "has a cycle": line(boxes=ROW["boxes"] * 4, parents=[None, 2, 3, 2]),
    "unknown split": line(split="holdout"),
    "half of a character": line().replace("fincan", "\\ud83d"),
    "deeper than the limit": line()[:-1] + ', "annotations": {"a": ' + "[" * 99 + "]" * 99 + "}}",
    "nesting is deeper": "[" * 100_000,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_with_its_file_and_row(folder, cause):
    write(folder, line(id=7, group="g", split="train"), "", FAULTS[cause])
    with pytest.raises(GroundlingError, match=rf"examples\.jsonl, row 3: .*{cause}"):
        read_examples(folder)


def test_a_windows_code_page_is_not_guessed(folder):
    (folder / "examples.jsonl").write_bytes(f"{line(text='a')}\n{line()}".encode("cp1254"))
    with pytest.raises(GroundlingError, match=r"row 2: .*Save the file as UTF-8"):
        read_examples(folder)


def test_a_line_past_the_limit(folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 200)
    with pytest.raises(GroundlingError, match=r"row 2: .*limit of 200"):
        read_examples(write(folder, line(), line(text="a" * 200)))


def test_absent_and_empty_data(folder):
    with pytest.raises(GroundlingError, match="does not exist"):
        read_examples(folder / "none.jsonl")
    with pytest.raises(GroundlingError, match=r"holds no examples\.jsonl"):
        read_examples(folder)
    with pytest.raises(GroundlingError, match="has no rows"):
        read_examples(write(folder, "", ""))


def test_equal_scenes_are_shared_and_unequal_ones_are_not(folder):
    def objects(**attributes):
        return line(image=None, boxes=None, objects=[attributes])

    rows = [line(), objects(a=1, b=2), objects(a=True, b=2), objects(b=2.0, a=1)]
    rows.append(line(image="pics\\a.png", boxes=[[4.0, 8, 20, 24]]))
    scenes = [example.scene for example in read_examples(write(folder, *rows))]
    assert [scenes.index(scene) for scene in scenes] == [0, 1, 2, 1, 0]


def test_streaming_yields_rows_before_a_later_fault(folder):
    stream = iter_examples(write(folder, line(), line(), "broken"))
    assert next(stream).scene is next(stream).scene
    with pytest.raises(GroundlingError, match="row 3"):
        next(stream)


def test_metadata_is_optional_and_versioned(folder):
    write(folder, line())
    assert read_metadata(folder) == {}
    (folder / "dataset.json").write_text('{"format_version": 1, "seed": 3}')
    assert read_metadata(folder / "examples.jsonl")["seed"] == 3
    (folder / "dataset.json").write_text('{"format_version": 3}')
    with pytest.raises(GroundlingError, match="version 3, which is newer"):
        read_examples(folder)


def test_examples_made_in_python_are_checked_together():
    scene = Scene(objects=[])
    with pytest.raises(GroundlingError, match="row 3: the id 1 is repeated from row 1"):
        check_examples(Example(scene, id=n) for n in (1, 2, 1))
    with pytest.raises(GroundlingError, match="row 2: the group 0 crosses"):
        check_examples(Example(scene, group=0, split=split) for split in ("train", "test"))


def test_a_scene_file(folder):
    path = folder / "scene.json"
    path.write_text('{\n"images": ["pics/a.png", "pics/a.png"]\n}', encoding="utf-16")
    assert read_scene(path).images == (folder / "pics/a.png",) * 2
    path.write_text('{\n"objects": [,]\n}')
    with pytest.raises(GroundlingError, match=r"scene\.json: not valid JSON at line 2"):
        read_scene(path)


def test_boxes_inline_or_in_a_file(tmp_path):
    many = json.dumps([[1, 2, 3, 4]] * 500)
    (tmp_path / "boxes.json").write_text(many)
    assert parse_boxes(many) == parse_boxes(tmp_path / "boxes.json") == ((1, 2, 3, 4),) * 500
    with pytest.raises(GroundlingError, match="neither a file nor a JSON list"):
        parse_boxes("absent.json")
    with pytest.raises(GroundlingError, match="--boxes: box 0 has 3 numbers"):
        parse_boxes("[[1, 2, 3]]")


def test_names_and_groups_that_look_the_same_are(folder):
    rows = [
        line(names=[name], group=name[:5].strip()) for name in ("café cup", "cafe\u0301\xa0cup")
    ]
    found = {(e.scene.names, e.group) for e in read_examples(write(folder, *rows))}
    assert found == {(("café cup",), "café")}


def test_gzipped_rows(folder):
    packed = gzip.compress(f"{line()}\n".encode("utf-16"))
    (folder / "rows.jsonl.gz").write_bytes(packed)
    assert [example.text for example in read_examples(folder / "rows.jsonl.gz")] == [ROW["text"]]
    (folder / "rows.jsonl.gz").write_bytes(packed[:-20])
    with pytest.raises(GroundlingError, match="cut off or damaged"):
        read_examples(folder / "rows.jsonl.gz")


@pytest.mark.parametrize("seed", range(3))
def test_a_group_written_as_a_number_and_as_text_is_one_group(seed):
    rows = [
        Example(Scene(objects=[{"x": n}]), "a", True, group=spell(n // 2))
        for n, spell in enumerate([int, str] * 10)
    ]
    splits = [row.split for row in for_training(rows, seed)]
    assert splits[::2] == splits[1::2] and splits.count("validation") == 2


def test_data_that_is_all_held_out_says_so():
    with pytest.raises(GroundlingError, match="every supervised row is in the test split"):
        for_training([Example(Scene(objects=[]), "a", True, split="test")], 0)
