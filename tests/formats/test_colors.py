import csv
from collections import Counter

import pytest

from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.formats.corpora.color_features import perceptual_features
from groundling.formats.corpora.colors import read_colors

RED, GREEN, BLUE = [1, 0, 0], [0, 1, 0], [0, 0, 1]


def row(game="g", number=1, text="green", role="speaker", clicked=120, **changes):
    """The speaker sees red, green and blue in that order. Green is the target."""
    cells = {"gameid": game, "roundNum": number, "clkTime": 1, "condition": "far"}
    hues = sorted((240, 0, 120), key=lambda hue: hue != clicked)
    for chip, hue in zip(("click", "alt1", "alt2"), hues, strict=True):
        status = "target" if hue == 120 else "distr1"
        parts = {"Status": status, "ColH": hue, "ColS": 100, "ColL": 50, "LocS": 1 + hue // 120}
        cells |= {chip + part: value for part, value in parts.items()}
    return cells | {"role" if role.isascii() else "sender": role, "contents": text} | changes


@pytest.fixture
def corpus(tmp_path):
    def write(rows, encoding="utf-8", delimiter=","):
        path = tmp_path / "filteredCorpus.csv"
        with path.open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        return path

    return write


def test_the_click_changes_nothing_but_the_annotation(corpus):
    right, wrong = read_colors(corpus([row(), row(number=2, clicked=240)]))
    assert right.scene.objects == wrong.scene.objects
    assert [list(chip["color"][:3]) for chip in right.scene.objects] == [RED, GREEN, BLUE]
    assert right.target == wrong.target == 1
    assert [e.annotations for e in (right, wrong)] == [{"human_correct": b} for b in (True, False)]
    assert (wrong.group, wrong.id, wrong.tags) == ("g", "g/2", ("far",))
    green = (0, 1, 0, 1, 0.5, -0.5, 0.866, -0.5, -0.866, 1, 0)
    assert right.scene.objects[1] == {"color": green}


def test_a_trial_is_the_speakers_messages(corpus):
    rows = [
        row(text="grass, sort of"),
        row(game="h", text="lime"),
        row(text="which?", role="listener"),
        row(text="NA"),
        row(text="grass, sort of", clkTime=2, clicked=0),
        row(number=2, role="listener"),
    ]
    assert [e.text for e in read_colors(corpus(rows))] == ["grass, sort of ~ NA", "lime"]


@pytest.mark.parametrize(
    ("games", "expected"),
    [
        ("1124-1 a 2641-2 b", {"1124-1": "train", "a": "train", "2641-2": "test", "b": "test"}),
        ("1124-1 2641-2 b 5913-4 c", {"1124-1": "train", "5913-4": "test", "c": "test"}),
        ("1124-1 a", {"1124-1": "train", "a": "train"}),
        ("a b c", {"a": None, "b": None, "c": None}),
    ],
)
def test_english_splits(corpus, games, expected):
    examples = read_colors(corpus([row(game) for game in games.split()]))
    assert {e.group: e.split for e in examples} == expected


def test_chinese_games_split_in_thirds_and_fused_messages_are_recovered(corpus):
    rows = [row(game, number, "绿", "演说者") for number in (1, 2) for game in "fedcba"]
    rows[0] |= {"sender": '演说者"""草" 绿', "contents": "NA"}
    examples = read_colors(corpus(rows))
    assert {e.group: e.split for e in examples} == {"f": "train", "e": "train"} | dict.fromkeys(
        "ba", "test"
    )
    assert examples[0].text == "草 绿"


def test_a_spreadsheets_export_reads_the_same(corpus):
    rows = [{name.upper(): value for name, value in row(text="grün").items()}]
    (example,) = read_colors(corpus(rows, encoding="utf-16", delimiter=";"))
    assert (example.text, example.target) == ("grün", 1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"alt1ColH": "nan"}, "`alt1ColH` is 'nan'"),
        ({"clickColS": 101}, "`clickColS` is '101'"),
        ({"alt1Status": "target"}, "exactly one"),
        ({"alt1LocS": 2}, "same `LocS`"),
        ({"role": "referee"}, "referee"),
        ({"gameid": ""}, "`gameid` is empty"),
    ],
)
def test_a_bad_row_is_named(corpus, changes, cause):
    with pytest.raises(GroundlingError, match=rf"filteredCorpus.csv, row 3: .*{cause}"):
        read_colors(corpus([row(), row(number=2) | changes]))


def test_the_command(cli, corpus, tmp_path):
    assert (
        "holds no filteredCorpus" in cli("import", "colors", tmp_path, "--out", tmp_path / "d").err
    )
    corpus([{"gameid": "g", "contents": "green"}])
    assert "`roundNum`" in cli("import", "colors", tmp_path, "--out", tmp_path / "d").err
    corpus([row()])
    assert cli("import", "colors", tmp_path, "--out", tmp_path / "d").code == 0
    assert [e.target for e in read_examples(tmp_path / "d")] == [1]
    assert "--force" in cli("import", "colors", tmp_path, "--out", tmp_path / "d").err


def test_perceptual_colours_change_nothing_else(cli, corpus, tmp_path):
    (plain,) = read_colors(source := corpus([row()]))
    assert cli("import", "colors", source, "--out", tmp_path / "d", "--perceptual").code == 0
    (seen,) = read_examples(tmp_path / "d")
    assert (seen.text, seen.target, seen.group) == (plain.text, plain.target, plain.group)
    colors = [list(chip["color"]) for chip in seen.scene.objects]
    assert colors == [perceptual_features(hue, 1, 0.5) for hue in (0, 120, 240)]


def test_the_published_figures(shared_data):
    examples = read_colors(shared_data / "colors_in_context/en")
    assert Counter(e.split for e in examples) == {"train": 15665, "test": 15670}
    right = sum(e.annotations["human_correct"] for e in examples if e.split == "test")
    assert round(100 * right / 15670, 2) == 90.40
    assert max(Counter(e.target for e in examples).values()) < 0.35 * len(examples)
