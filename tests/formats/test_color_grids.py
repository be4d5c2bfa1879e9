import gzip
import json

import pytest

from groundling import GroundlingError
from groundling.data.reading import read_examples
from groundling.formats.corpora.color_grids import read_color_grids

RED, GREEN, BLUE = ([hue, 100, 50] for hue in (0, 120, 240))


def grid(top_right):
    return [BLUE, BLUE, top_right, *[BLUE] * 6]


def one_round(game="a", number=1, **changes):
    fields = {"game": game, "round": number, "condition": "far", "text": "top right is red"}
    grids = [grid(GREEN), grid(RED), grid(BLUE)]
    return fields | {"grids": grids, "target": 1, "listener_right": True} | changes


def write_rounds(path, rounds):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rounds)).encode()))


def red_cells(row):
    cells = zip(row.scene.objects, row.scene.parents, strict=True)
    return [(at, one["x"], one["y"]) for one, at in cells if one.get("color", [0])[0] == 1]


def test_cells_are_things_that_a_grid_holds(cli, tmp_path):
    write_rounds(tmp_path / "in" / "train.jsonl.gz", [one_round(), one_round(number=2, text=" ")])
    write_rounds(tmp_path / "in" / "dev.jsonl.gz", [one_round("b", listener_right=False)])
    assert cli("import", "color-grids", tmp_path / "in", "--out", tmp_path / "out").code == 0
    train, dev = read_examples(tmp_path / "out")
    assert (train.split, train.id, train.group, train.target) == ("train", "a/1", "a", 1)
    assert (dev.split, dev.annotations["human_correct"]) == ("test", False)
    assert red_cells(train) == [(1, 0.8333, 0.1667)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"target": 3}, "one of the 3 grids"),
        ({"grids": [grid(RED)[:8]] * 3}, "8 cells"),
        ({"grids": [grid([0, 101, 50])] * 3}, r"grids\[0\]\[2\]\[1\]"),
    ],
)
def test_a_bad_round_is_named(changes, cause, tmp_path):
    write_rounds(tmp_path / "rounds.jsonl.gz", [one_round(), one_round(number=2, **changes)])
    with pytest.raises(GroundlingError, match=f"row 2.*{cause}"):
        read_color_grids(tmp_path / "rounds.jsonl.gz")


def write_logs(folder, game):
    objs = [{"shapes": [{"color": cell} for cell in grid(one)]} for one in (RED, GREEN, BLUE)]
    state = {"objs": objs, "target": 0, "listenerOrder": [2, 0, 1], "condition": {"name": "FAR"}}
    messages = [("speaker", 'a "red"  one~~~'), ("listener", "where?"), ("speaker", "top right")]
    events = {
        "state": [(number, state) for number in (1, 2, 3, 4)],
        "action": [(1, {"lClicked": 1}), (2, {"lClicked": 0}), (3, {"lClicked": 1})],
        "utterance": [(n, {"sender": s, "contents": c}) for n in (1, 2, 3, 4) for s, c in messages],
    }
    for kind, rows in events.items():
        lines = [f"{kind}\t{game}\t0\t{number}\t{json.dumps(event)}\n" for number, event in rows]
        (folder / kind).mkdir(parents=True, exist_ok=True)
        header = "eventType\tgameid\ttime\troundNum\tobj\n"
        (folder / kind / f"2018-{game}.csv").write_text(header + "".join(lines))


def test_the_authors_logs_with_their_split_and_exclusions(tmp_path):
    games = tmp_path / "examples" / "games"
    for batch, game in ("1a", "1b", "2c", "2d"):
        write_logs(games / "csv/colorGrids/raw" / batch, game)
    for folder in ("splits", "json/colorGrids/raw"):
        (games / folder).mkdir(parents=True)
    parts = {"train": {"a": 1, "d": 1}, "dev": {"b": 1}, "test": {"c": 1}}
    (games / "splits/colorGrids_merged").write_text(json.dumps({"parts": parts}))
    (games / "json/colorGrids/raw/cleaning.txt").write_text(
        "1 a 3\n1 b 2,3 (why)\n2 c\n2 d * (why)"
    )
    rows = read_color_grids(tmp_path)
    assert [row.id for row in rows] == ["a/1", "a/2", "b/1", "c/1", "c/2", "c/3"]
    assert [row.split for row in rows[1:4]] == ["train", "validation", "test"]
    assert [row.annotations["human_correct"] for row in rows[:2]] == [True, False]
    assert (rows[0].text, rows[0].target) == ('a "red" one. . top right', 1)
    assert red_cells(rows[0]) == [(1, 0.8333, 0.1667)]
    assert len(read_color_grids(games / "csv/colorGrids/raw/1")) == 3


def test_logs_on_their_own_have_no_split_and_a_cut_line_is_named(tmp_path):
    write_logs(tmp_path, "a")
    assert [row.split for row in read_color_grids(tmp_path)] == [None] * 3
    with (tmp_path / "action" / "2018-a.csv").open("a") as file:
        file.write("action\ta\t0")
    with pytest.raises(GroundlingError, match=r"2018-a\.csv, row 5"):
        read_color_grids(tmp_path)
