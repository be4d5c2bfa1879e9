import json
import math
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from groundling import Grounder, GroundlingError
from groundling.data.reading import read_examples
from groundling.encoders.regions.crops import CropEncoder
from groundling.retrieval import fingerprints
from groundling.retrieval.index import open_index
from groundling.retrieval.scoring import Scorer
from tests.released.answers import SAVED


@pytest.fixture
def scorer(pixels):
    return Scorer(Grounder.load(pixels))


@pytest.fixture
def data(pixels):
    return pixels / "data"


def encoded(scorer, data):
    """How many scenes opening the index encodes. Its values must be those computed afresh."""
    index = open_index(scorer, data)
    afresh = scorer.regions(dict.fromkeys(example.scene for example in read_examples(data)))
    np.testing.assert_array_equal(index.regions.counts, afresh.counts)
    np.testing.assert_allclose(index.regions.events, afresh.events, atol=1e-4)
    return index.scenes_encoded


def rewrite(data, change):
    rows = [json.loads(line) for line in (data / "examples.jsonl").read_text().splitlines()]
    (data / "examples.jsonl").write_text("\n".join(map(json.dumps, change(rows))))


def test_a_new_sentence_touches_no_picture(as_json, pixels, data, monkeypatch):
    first = as_json("search", pixels, data, "a red circle")
    assert first["scenes_encoded"] == first["scenes"] == 4
    monkeypatch.delattr(Image, "open")
    monkeypatch.delattr(CropEncoder, "forward")
    assert as_json("search", pixels, data, "a red circle") == first | {"scenes_encoded": 0}
    assert as_json("search", pixels, data, "a blue square")["results"] != first["results"]


@pytest.mark.parametrize("settling", [0, 10**12], ids=["by stamp", "by digest"])
def test_a_changed_picture_is_seen_even_with_its_size_and_date(scorer, data, monkeypatch, settling):
    monkeypatch.setattr(fingerprints, "SETTLING_NANOSECONDS", settling)
    path = data / "images/000001.png"
    picture = Image.open(path).convert("RGB")
    picture.save(path, "BMP")
    assert (encoded(scorer, data), encoded(scorer, data)) == (4, 0)
    before = path.stat()
    ImageOps.invert(picture).save(path, "BMP")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert (encoded(scorer, data), encoded(scorer, data)) == (1, 0)
    path.touch()
    assert encoded(scorer, data) == 0
    path.unlink()
    with pytest.raises(GroundlingError, match=r"000001\.png does not exist"):
        open_index(scorer, data)


def test_only_changed_rows_are_encoded_again(scorer, data, tmp_path):
    assert encoded(scorer, data) == 4
    rewrite(data, lambda rows: [row | {"id": f"r{n}"} for n, row in enumerate(rows[::-1])])
    assert encoded(scorer, data) == 0
    assert open_index(scorer, data).entry(0).id == "r0"
    rewrite(data, lambda rows: [{"image": rows[0]["image"], "boxes": [[1, 2, 30, 40]]}, *rows])
    assert encoded(scorer, data) == 1
    assert encoded(scorer, shutil.copytree(data, tmp_path / "copy")) == 0


def test_proposed_boxes_are_kept(scorer, data):
    rewrite(data, lambda rows: [{"image": row["image"]} for row in rows])
    boxes = open_index(scorer, data).entry(3).scene.boxes
    rewrite(data, lambda rows: rows[::-1])
    assert encoded(scorer, data) == 0
    assert boxes and open_index(scorer, data).entry(0).scene.boxes == boxes


def test_other_weights_have_their_own_index(scorer, pixels, data):
    other = Scorer(Grounder.load(pixels))
    with torch.no_grad():
        other.network.encoder.project.bias += 1
    assert [encoded(one, data) for one in (scorer, other, scorer)] == [4, 4, 0]


def test_a_picture_that_changes_meanwhile_is_not_kept(scorer, data, cache, monkeypatch):
    read = CropEncoder.read

    def spoil(encoder, scene):
        Image.new("RGB", Image.open(scene.image).size, "teal").save(scene.image)
        return read(encoder, scene)

    monkeypatch.setattr(CropEncoder, "read", spoil)
    open_index(scorer, data)
    assert not list(cache.rglob("*.safetensors"))


def test_a_damaged_index_is_made_again(scorer, data, cache):
    encoded(scorer, data)
    (path,) = cache.rglob("*.safetensors")
    sound, rng = path.read_bytes(), random.Random(0)
    flipped = [
        sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :]
        for place in (0, len(sound) - 1, *rng.sample(range(len(sound)), 4))
    ]
    for damaged in (b"", bytes(4), bytes(len(sound)), sound[:-1], sound + b"x", *flipped):
        path.write_bytes(damaged)
        assert encoded(scorer, data) == 4
    assert encoded(scorer, data) == 0


def test_an_interrupted_run_leaves_nothing(scorer, data, cache, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for module, name in ((CropEncoder, "forward"), (os, "replace")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, name, interrupt)
            open_index(scorer, data)
        assert not any(path.is_file() for path in cache.rglob("*"))


def test_runs_share_the_cache(scorer, data, cache, caplog):
    with ThreadPoolExecutor(4) as pool:
        indexes = list(pool.map(lambda _: open_index(scorer, data), range(4)))
    assert encoded(scorer, data) == 0 and not caplog.messages
    assert [path.suffix for path in cache.rglob("*") if path.is_file()] == [".safetensors"]
    (kept,) = cache.rglob("*.safetensors")
    (cache / "ordinary").touch()
    assert kept.stat().st_mode == (cache / "ordinary").stat().st_mode
    shutil.rmtree(cache)
    for index in indexes:
        np.testing.assert_allclose(index.regions.events, indexes[0].regions.events, atol=1e-5)


def test_an_unwritable_cache_only_warns(scorer, data, cache, caplog):
    cache.write_text("a file in the folder's place")
    assert encoded(scorer, data) == 4
    assert "GROUNDLING_CACHE" in caplog.text


def test_scenes_without_regions_are_kept_too(scorer, data):
    rewrite(data, lambda rows: [{"image": rows[0]["image"], "boxes": []}])
    assert (encoded(scorer, data), encoded(scorer, data)) == (1, 0)


@pytest.fixture
def search_by_features(as_json, tmp_path, monkeypatch):
    """Searches two pictures that are new to a model trained on `features.npz`."""
    monkeypatch.chdir(tmp_path)
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        for name in ("a.png", "b.png"):
            Image.new("RGB", (8, 8)).save(tmp_path / folder / name)
        rows = '{"images": ["a.png"]}\n{"images": ["b.png"]}\n'
        (tmp_path / folder / "examples.jsonl").write_text(rows)

    def search(data="one"):
        found = as_json("search", SAVED / "models" / "feature-file", data, "the red one")
        by_row = sorted(found["results"], key=lambda result: result["row"])
        scores = [round(math.log(result["score"]), 2) for result in by_row]
        assert scores[0] != scores[1]
        return scores, found["scenes_encoded"]

    return search


VECTORS = np.array([[1.0, -1, 0, 1, 0], [-1.0, 1, 1, 0, -1]])


@pytest.mark.parametrize("settling", [0, 10**12], ids=["by stamp", "by digest"])
def test_a_changed_feature_file_is_seen(search_by_features, cli, monkeypatch, settling):
    monkeypatch.setattr(fingerprints, "SETTLING_NANOSECONDS", settling)
    np.savez("features.npz", a=VECTORS[0], b=VECTORS[1])
    scores, _ = search_by_features()
    assert search_by_features() == (scores, 0)
    np.savez("features.npz", a=VECTORS[1], b=VECTORS[0])
    assert search_by_features() == (scores[::-1], 2)
    Path("features.npz").unlink()
    done = cli("search", SAVED / "models" / "feature-file", "one", "the red one")
    assert done.code == 2 and "GROUNDLING_FEATURES" in done.err


def test_another_feature_file_or_list_of_names_is_seen(search_by_features, tmp_path, monkeypatch):
    np.savez("features.npz", a=VECTORS[0], b=VECTORS[1])
    scores = search_by_features()[0]
    np.save("other.npy", VECTORS)
    monkeypatch.setenv("GROUNDLING_FEATURES", "other.npy")
    (tmp_path / "other.txt").write_text("b\na\n")
    assert search_by_features() == (scores[::-1], 2)
    (tmp_path / "other.txt").write_text("a\nb\n")
    assert search_by_features() == (scores, 2)


def test_copies_of_a_picture_keep_their_own_features(search_by_features):
    names = ["one/a", "one/b", "two/b", "two/a"]
    np.savez("features.npz", names=names, features=np.tile(VECTORS, (2, 1)))
    scores = search_by_features("one")[0]
    assert search_by_features("two") == (scores[::-1], 2)
