import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from groundling.data.audit.inspection import inspect_examples
from groundling.data.schema import Example, Scene
from groundling.formats.boxes.coco import import_coco


def board(seed):
    """The same busy background every time, with four things on it."""
    squares = np.random.default_rng(99).integers(0, 256, (8, 8, 3), np.uint8)
    picture = Image.fromarray(squares).resize((128, 128), Image.Resampling.NEAREST)
    for x, y in np.random.default_rng(seed).integers(0, 116, (4, 2)):
        ImageDraw.Draw(picture).ellipse([x, y, x + 12, y + 12], fill="black")
    return picture


@pytest.fixture
def inspect(cli, tmp_path):
    for index in range(3):
        board(index).save(tmp_path / f"{index}.png")

    def run(rows, *options):
        lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
        (tmp_path / "examples.jsonl").write_text("\n".join(lines))
        return cli("inspect", tmp_path, *options)

    return run


def row(index=0, **fields):
    scene = {"image": f"{index}.png", "boxes": [[20, 40, 60, 90]], "names": ["cup"]}
    return scene | {"text": "a cup", "label": index != 1, "split": "train"} | fields


def thing(**attributes):
    return {"objects": [attributes], "text": "it", "target": 0}


def findings(finished):
    report = json.loads(finished.out)
    return {finding["kind"]: finding for finding in report["problems"] + report["leaks"]}


def test_clean_data_is_counted_and_has_no_findings(inspect):
    rows = [row(0), row(1, text="A bowl"), row(1, label=None, target=[0]), row(2, split="test")]
    finished = inspect(rows, "--json")
    report = json.loads(finished.out)
    assert finished.code == 0 and not findings(finished)
    assert report["vocabulary"] == {"a": 4, "cup": 3, "bowl": 1}
    train = report["splits"]["train"]
    assert [train[k] for k in ("rows", "scenes", "true", "false", "referent_sets")] == [
        3,
        2,
        1,
        1,
        1,
    ]
    assert "Leaks between splits: none found" in inspect(rows).out


@pytest.mark.parametrize(
    ("rows", "kind", "case", "code"),
    [
        ([row(0, group=1), row(1, group="1", split="test")], "shared-groups", "group 1", 2),
        ([row(0), row(0, split="test", boxes=[[1, 1, 9, 9]])], "shared-scenes", "0.png", 0),
        ([row(0, id=7), row(1, id=7)], "repeated-ids", "7", 2),
        ([row(0), row(0, label=False)], "contradictions", "row 2", 0),
        ([row(0), row(1, split="test", text="a mug")], "unseen-words", "mug", 0),
        ([row(0, boxes=[[100, 0, 140, 9]])], "clipped-boxes", "box 0", 0),
        ([row(0, names=["cpu"])], "rare-names", "cpu", 0),
        ([row(0), "{"], "bad-rows", "row 2", 2),
        ([row(0, boxes=[[1, 1, 9, 9]] * 301, names=None)], "past-limits", "301 regions", 2),
        ([row(0, text="a " * 301)], "past-limits", "301 words", 2),
        ([row(0), thing(x=1)], "mixed-scenes", "row 2 has `objects`", 2),
        ([thing(x=1), thing(x=2), thing(x="3")], "bad-attributes", "row 3: `x` is '3'", 2),
        ([thing(x=1), thing(y=1) | {"split": "val"}], "bad-attributes", "lacks `x`", 2),
        ([thing(key=f"k{n}") for n in range(1001)], "bad-attributes", "1,001 values", 2),
        ([row(1), row(1, text="b")], "untrainable", "is false", 2),
        ([row(0, boxes=None, names=None)], "needs-boxes", "needs boxes or a detector", 2),
        ([row(0), row(2)], "too-little", "too alike", 0),
        ([row(0, split="test")], "no-training-rows", "test", 0),
        ([thing(x="0.5"), thing(x="1,5")], "numbers-as-text", "`x`, such as '0.5'", 0),
        ([thing(k="cup"), thing(k="Cup ")], "two-spellings", "'cup' and 'Cup '", 0),
        ([thing(x=n / 9) for n in (*range(9), -8991)], "outliers", "row 10: `x` is -999", 0),
    ],
)
def test_each_fault_is_found(inspect, rows, kind, case, code):
    finished = inspect(rows, "--json")
    assert case in findings(finished)[kind]["cases"][0]
    assert finished.code == code


def test_every_bad_row_is_listed_and_the_rest_counted(inspect):
    finished = inspect([row(0, lable=True), row(9), row(0)], "--json")
    assert findings(finished)["bad-rows"]["count"] == 2
    assert "negatives" in findings(finished)["one-label"]["message"]


def test_a_picture_cut_short_is_found(inspect, tmp_path):
    (tmp_path / "1.png").write_bytes((tmp_path / "1.png").read_bytes()[:200])
    finished = inspect([row(0), row(1)], "--json", "--sheet", tmp_path / "sheet.png")
    assert "1.png" in findings(finished)["bad-pictures"]["cases"][0]


def test_control_characters_do_not_reach_the_terminal(inspect):
    assert "\x1b" not in inspect([row(0, names=["\x1b[2Jcup"])]).out


def near_duplicate_count(examples):
    leaks = inspect_examples(examples, str.split).leaks
    return sum(leak.count for leak in leaks if leak.kind == "near-duplicates")


@pytest.mark.parametrize("count", [2, 40])
def test_a_resized_jpeg_copy_is_a_near_duplicate_and_a_shared_background_is_not(tmp_path, count):
    examples = [
        Example(Scene(image=board(i)), split=["train", "test"][i % 2]) for i in range(count)
    ]
    assert near_duplicate_count(examples) == 0
    board(0).resize((256, 256)).save(tmp_path / "copy.jpg", quality=90)
    examples.append(Example(Scene(image=tmp_path / "copy.jpg"), split="test"))
    assert near_duplicate_count(examples) == 1


def test_the_chess_exports_own_folders_leak(shared_data):
    chess = shared_data / "chess"
    assert near_duplicate_count(import_coco(chess).examples) >= 30
    assert near_duplicate_count(import_coco(chess, splits=chess / "split.csv").examples) <= 2


def test_the_contact_sheet_draws_a_box_where_it_is(inspect, tmp_path):
    Image.new("RGB", (130, 130), "grey").save(tmp_path / "0.png")
    sheet = tmp_path / "sheet.png"
    assert inspect([row(0)], "--sheet", sheet).code == 0
    ys, xs = np.nonzero(np.ptp(np.asarray(Image.open(sheet)), axis=2) > 100)
    # Four times the size, inside a margin of 8, with the name above.
    assert (xs.min(), xs.max(), ys.max()) == (88, 248, 368) and ys.min() < 168
    assert "--force" in inspect([row(0)], "--sheet", sheet).err
    assert ".png or .jpg" in inspect([row(0)], "--sheet", tmp_path / "sheet.txt").err
    no_pixels = {"objects": [{"kind": "cup"}]}
    assert "no pictures" in inspect([no_pixels], "--sheet", tmp_path / "other.png").err
