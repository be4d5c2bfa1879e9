import io
import json
import tarfile
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from groundling.data.images import load_image
from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.formats.corpora.shapeworld import read_shapeworld

CORNERS = {"topleft": {"x": 0.0, "y": 0.5}, "bottomright": {"x": 1.2, "y": 1.0}}
WORLD = {
    "entities": [{"bounding_box": CORNERS, "color": {"name": "red"}, "shape": {"name": "cross"}}]
}
LEFT = {"predtype": "x-rel", "value": -1}
BODIES = [LEFT, *({"predtype": "negation", "value": v, "reference": LEFT} for v in (1, -1))]
PICTURES = np.stack([np.full((20, 20, 3), 50 * index, dtype=np.uint8) for index in (1, 2, 3)])


def encoded(pixels, kind="png"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def shard_files(*, pictures=True):
    trees = [{"component": "Existential", "body": body} for body in BODIES]
    return {
        "agreement.txt": b"1.0\n0.0\n1.0\n",
        "caption.txt": b"one .\ntwo .\nthree .\n",
        "world_model.json": json.dumps([WORLD] * 3).encode(),
        "caption_model.json": json.dumps(trees).encode(),
    } | {f"world-{i}.bmp": encoded(p, "bmp") for i, p in enumerate(PICTURES) if pictures}


def write(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif path.suffix:
        compression = {".tar": "", ".lzma": "xz"}.get(path.suffix, path.suffix[1:])
        with tarfile.open(path, f"w:{compression}") as archive:
            for name, data in files.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    else:
        path.mkdir()
        for name, data in files.items():
            (path / name).write_bytes(data)
    return path


def summary(examples):
    return [(e.text, e.label, load_image(e.scene.image).getpixel((19, 19))[0]) for e in examples]


EXPECTED = [("one .", True, 50), ("two .", False, 100), ("three .", True, 150)]


@pytest.mark.parametrize("suffix", ["", ".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.lzma"])
def test_every_kind_of_shard(tmp_path, suffix):
    examples = read_shapeworld(write(tmp_path / f"shard0{suffix}", shard_files()))
    assert summary(examples) == EXPECTED
    assert {e.split for e in examples} == {None}
    assert examples[0].scene.names == ("red cross",)
    # Pixel p samples p / 19 * 1.2 - 0.1, and its centre is at p + 0.5.
    assert examples[0].scene.boxes == ((2.08, 10.0, 20.0, 17.92),)
    left = ("relational", "left")
    assert [e.tags for e in examples] == [left, left, (*left, "negated-relation")]


def test_the_managed_layout_from_any_level(cli, tmp_path):
    root = tmp_path / "root"
    data = root / "agreement" / "mine"
    write(data / "train/shard10", shard_files() | {"caption.txt": b"x\ny\nz\n"})
    for name in ("train/shard2", "train/shard2.zip", "test/shard1.tar.gz"):
        write(data / name, shard_files())
    (data / "test/shard1.tfrecords.gz").write_bytes(b"ignored")
    specification = root / "agreement-mine.json"
    specification.write_text('{"type": "agreement", "relative_directory": "agreement/mine"}')
    expected = [("train", "one ."), ("train", "x"), ("test", "one .")]
    for source in (root, specification, data):
        assert [(e.split, e.text) for e in read_shapeworld(source)[::3]] == expected
    assert [e.split for e in read_shapeworld(data / "test")] == ["test"] * 3
    assert cli("import", "shapeworld", root, "--out", tmp_path / "out").code == 0
    assert summary(read_examples(tmp_path / "out")[-3:]) == EXPECTED
    (root / "agreement-other.json").write_text("{}")
    with pytest.raises(GroundlingError, match=r"several datasets.*agreement-other"):
        read_shapeworld(root)


def test_tiled_pictures(tmp_path):
    grid = np.vstack([np.hstack(PICTURES[:2]), np.hstack([PICTURES[2], 0 * PICTURES[2]])])
    files = shard_files(pictures=False) | {"world.png": encoded(grid)}
    assert summary(read_shapeworld(write(tmp_path / "data", files))) == EXPECTED


def test_pictures_in_an_array(tmp_path):
    shard = write(tmp_path / "shard0.tar.bz2", shard_files(pictures=False))
    np.save(tmp_path / "shard0-world.npy", (PICTURES + 0.5) / 255)
    assert summary(read_shapeworld(shard)) == EXPECTED
    np.save(tmp_path / "shard0-world.npy", np.array([{}, {}, {}]))
    with pytest.raises(GroundlingError, match="never loaded"):
        read_shapeworld(shard)


def test_several_captions_share_a_scene_and_need_no_models(tmp_path):
    files = {"agreement.txt": b"1.0;0.0\n0.0\n", "caption.txt": b"a\nb\n\nc\n\n"}
    files |= {f"world-{index}.png": encoded(PICTURES[index]) for index in range(2)}
    examples = read_shapeworld(write(tmp_path / "data", files))
    assert summary(examples) == [("a", True, 50), ("b", False, 50), ("c", False, 100)]
    assert examples[0].scene is examples[1].scene
    assert (examples[0].scene.boxes, examples[0].tags) == (None, ())


def test_several_pictures_for_a_caption(tmp_path):
    files = {"agreement.txt": b"1.0;0.0\n", "caption.txt": b"a\n"}
    files |= {f"world-0-{index}.png": encoded(PICTURES[index]) for index in range(2)}
    examples = read_shapeworld(write(tmp_path / "data", files))
    assert summary(examples) == [("a", True, 50), ("a", False, 100)]


def test_an_archive_writes_nothing_and_follows_no_link(tmp_path):
    files = shard_files() | {"../escaped.txt": b"x"}
    shard = write(tmp_path / "inner" / "shard0.tar", files)
    assert summary(read_shapeworld(shard)) == EXPECTED
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [shard]
    (tmp_path / "elsewhere.txt").write_bytes(files.pop("caption.txt"))
    with tarfile.open(write(shard, files), "a") as archive:
        link = tarfile.TarInfo("caption.txt")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "elsewhere.txt")
        archive.addfile(link)
    with pytest.raises(GroundlingError, match=r"has no caption\.txt"):
        read_shapeworld(shard)


@pytest.mark.parametrize("suffix", [".zip", ".tar.gz", ".tar.bz2", ".tar.lzma"])
def test_a_cut_off_or_huge_archive_is_refused(tmp_path, monkeypatch, suffix):
    shard = write(tmp_path / f"shard0{suffix}", shard_files())
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_ARCHIVE_BYTES", 1000)
        with pytest.raises(GroundlingError, match="limit of 1,000 bytes"):
            read_shapeworld(shard)
    shard.write_bytes(shard.read_bytes()[:300])
    with pytest.raises(GroundlingError, match="cannot read"):
        read_shapeworld(shard)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("agreement.txt", b"1.0\nyes\n1.0\n", "agreement.txt, row 2: 'yes'"),
        ("agreement.txt", b"", "is empty"),
        ("caption.txt", b"one .\n", "1 captions for the 3 labels"),
        ("world_model.json", b"[{", "not valid JSON"),
        ("world_model.json", b"[]", "must list the 3 instances"),
        ("world_model.json", b"[{}, {}, {}]", "instance 0: the field 'entities'"),
        ("caption_model.json", b"[1, 2, 3]", "caption_model.json, instance 0"),
        ("world-1.bmp", b"BM", "world-1.bmp"),
        ("world-1.bmp", None, "has no world-1.png"),
    ],
)
def test_a_damaged_shard_is_named_and_nothing_is_written(cli, tmp_path, name, data, cause):
    files = {
        key: value for key, value in (shard_files() | {name: data}).items() if value is not None
    }
    finished = cli("import", "shapeworld", write(tmp_path / "in", files), "--out", tmp_path / "out")
    assert finished.code == 2
    assert cause in finished.err
    assert not (tmp_path / "out").exists()


def test_the_authors_files(shared_data):
    for folder in sorted((shared_data / "shapeworld/examples").iterdir()):
        examples = read_shapeworld(folder)
        assert (len(examples), len({e.scene for e in examples})) == (500, 100)
    managed = read_shapeworld(shared_data / "shapeworld/managed/agreement-existential-readme.json")
    assert Counter(e.split for e in managed) == {"train": 300, "validation": 200, "test": 100}
    assert {e.tags for e in managed} == {("existential",)}
