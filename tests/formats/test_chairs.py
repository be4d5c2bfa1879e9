import csv
import json
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
from PIL import Image

from groundling.data.reading import read_examples
from groundling.experiments.furniture.games import write_furniture
from groundling.formats.corpora.chairs.release import Release
from groundling.formats.corpora.chairs.splits import chair_ids
from groundling.formats.corpora.chairs.text import prepared
from groundling.formats.plain_pickle import read_pickles

HEADER = "text,correct,extra,game_id,trial_num,chat_time,chair_a,chair_b,chair_c,target_chair"
MESSAGES = f"""{HEADER},context_condition
"yes, 4 legs",True,,g1,1,20,far_9_a_cc,far_9_b_aa,far_9_c_bb,0,easy
The TALL one,True,,g1,1,3,far_9_a_cc,far_9_b_aa,far_9_c_bb,0,easy
NA,True,,g2,1,1,aa,bb,cc,1,close
missed,False,,g2,2,1,aa,bb,cc,1,hard
{"long " * 34},True,,g3,1,1,aa,bb,cc,1,hard
{"long " * 33},True,,g3,2,1,bb,aa,cc,1,hard
...,True,,g3,3,1,aa,bb,cc,1,hard
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("furniture") / "data"
    return write_furniture(folder, games=4, zero_shot_triplets=1)


@pytest.fixture
def bare(tmp_path):
    """A release of nothing but the messages and three pictures."""
    release = Release(tmp_path / "data")
    release.messages.parent.mkdir(parents=True)
    release.messages.write_text(MESSAGES)
    for chair in ("aa", "bb", "cc"):
        release.chair_picture(chair).parent.mkdir(parents=True)
        Image.new("RGBA", (8, 8)).save(release.chair_picture(chair))
    return release


@pytest.fixture
def imported(cli, tmp_path):
    def run(source, *options):
        done = cli("import", "chairs", source, "--out", tmp_path / "out", "--force", *options)
        assert done.code == 0, done.err
        return read_examples(tmp_path / "out")

    return run


def test_messages_become_trials(bare, imported):
    rows = imported(bare.folder.parent)
    assert [(r.id, r.text, chair_ids(r)[r.target], *r.tags) for r in rows] == [
        ("g1/1", "the tall one ~ yes , four legs", "cc", "easy"),
        ("g2/1", "na", "bb", "hard"),
        ("g3/2", ("long " * 33).strip(), "aa", "hard"),
    ]
    assert len({row.scene for row in rows}) == 1
    everything = imported(bare.messages, "--all-trials")
    assert [r.annotations["human_correct"] for r in everything] == [True, True, False, True, True]


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        ("Doesn't have 'arms' & it’s TALL!", "does not have arms and it 's tall"),
        ("they're (x-shaped)? 10/11", "they are ( x - shaped ) ? ten 11"),
        ("noarms... they've 'square'", "no arms they have square"),
    ],
)
def test_text_is_prepared_as_published(typed, tokens):
    assert prepared([typed], {"noarms": "no arms"}) == tokens.split()


def test_each_split_keeps_its_promise(release, imported):
    def splits_by(key, rows):
        found = defaultdict(set)
        for row in rows:
            found[key(row)].add(row.split)
        return list(found.values())

    def game(row):
        return row.id.split("/")[0]

    def chair(row):
        return chair_ids(row)[row.target]

    by_game = imported(release.folder)
    assert sorted(map(tuple, splits_by(game, by_game))) == [
        ("test",),
        ("train",),
        ("train",),
        ("validation",),
    ]
    by_object = splits_by(chair, imported(release.folder, "--split", "object"))
    assert Counter(map(tuple, by_object)) == {("train",): 38, ("validation",): 5, ("test",): 5}
    rows = imported(release.folder, "--split", "language")
    assert all("train" in seen for seen in splits_by(lambda r: (r.scene, r.target), rows))
    counts = Counter(row.split for row in rows)
    assert counts["test"] == counts["validation"] == -(-len(rows) // 10)
    for seed, same in ((0, True), (1, False)):
        again = imported(release.folder, "--split", "language", "--seed", seed)
        assert ([row.split for row in again] == [row.split for row in rows]) == same


def test_zero_shot_classes_point_to_the_lettered_target(release, imported, tmp_path):
    imported(release.folder)
    rows = read_examples(tmp_path / "out/zero-shot")
    written = list(csv.DictReader(release.zero_shot.read_text().splitlines()))
    assert {row.tags for row in rows} == {("bed",), ("lamp",), ("sofa",), ("table",)}
    for row, cells in zip(rows, written, strict=True):
        assert chair_ids(row)[row.target] == cells[f"stimulus_{cells['target']}"]
        assert row.split == "test" and row.text.islower()


def test_features_are_stored_once_and_train_a_model(release, imported, cli, tmp_path):
    rows, out = imported(release.folder), tmp_path / "out"
    assert not any("wiht" in row.text or "lesg" in row.text for row in rows)
    assert (out / "examples.jsonl").stat().st_size < 1000 * len(rows)
    _, vectors = read_pickles(release.vgg)
    with np.load(out / "vgg16-shapenet.npz") as stored:
        assert stored["features"].shape == (48, 4096)
        for name, vector in zip(stored["names"], stored["features"], strict=True):
            np.testing.assert_array_equal(vector, vectors[f"03001627_{name.split('/')[0]}"])
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"encoder": str(out / "point-clouds.npz"), "steps": 1}))
    assert cli("train", out, "--out", tmp_path / "model", "--config", config).code == 0
    assert "has no features for" in cli("evaluate", tmp_path / "model", out / "zero-shot").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("target_chair", "target", "row 1: there are 0 columns named `target_chair`"),
        ("cc,1,close", "cc,3,close", "row 4: `target_chair` is '3'"),
        ("NA,True", "NA,maybe", "row 4: `correct` is 'maybe'"),
        ("g2,1,1,", "g2,1,noon,", "row 4: `chat_time` is 'noon'"),
        ("g2,1,1,aa", "g2,1,1,zz", "zz/image_p020_t337_r005.png does not exist"),
        ("g2,1,1,aa", "g2,1,1,../aa", "row 4: '../aa' is not the name"),
        ("g2,1,1,aa", "g2,1,1,bb", "row 4: two of the three"),
        ("g2,1,1,", "g1,2,1,", "needs at least 3 games"),
    ],
)
def test_mistakes_are_named(bare, cli, tmp_path, old, new, message):
    bare.messages.write_text(MESSAGES.replace(old, new))
    done = cli("import", "chairs", bare.folder, "--out", tmp_path / "out")
    assert done.code == 2 and message in done.err
    assert not (tmp_path / "out").exists()


def test_a_bad_feature_file_leaves_the_earlier_import(release, bare, imported, cli, tmp_path):
    imported(bare.folder)
    shutil.copytree(release.vgg.parent, bare.vgg.parent)
    options = ["--out", tmp_path / "out", "--all-trials"]
    assert "--force" in cli("import", "chairs", bare.folder, *options).err
    assert "for the chair aa" in cli("import", "chairs", bare.folder, *options, "--force").err
    assert "holds no main_data" in cli("import", "chairs", tmp_path.parent, *options, "--force").err
    assert len(read_examples(tmp_path / "out")) == 3
