import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from groundling import Example, Grounder, Scene
from groundling.encoders.regions.feature_files import FeatureFile
from groundling.errors import GroundlingError
from groundling.formats import arrays

NAMES = [f"pictures/{index}.png" for index in range(8)]
FEATURES = np.eye(2)[np.arange(8) % 2].repeat(3, axis=1) + np.arange(8)[:, None] / 100
WHOLE, SIZE = [(0, 0, 20, 10)], (20, 10)


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pictures").mkdir()
    for name in [*NAMES, "new.png"]:
        Image.new("RGB", SIZE).save(name)


def saved(**contents):
    np.savez("features.npz", **contents)
    return Path("features.npz")


def listed(names, features):
    np.save("features.npy", features)
    Path("features.txt").write_text("\ufeff" + "\r\n".join(names) + "\r\n\r\n", encoding="utf-8")
    return Path("features.npy")


def train(encoder, model="nes", steps=1):
    rows = [
        Example(Scene(images=[NAMES[even], NAMES[odd]]), word, target=target)
        for even in (0, 2, 4, 6)
        for odd in (1, 3, 5, 7)
        for target, word in enumerate(["even", "odd"])
    ]
    config = {"encoder": encoder, "steps": steps, "attempts": 1, "batch_size": 16}
    return Grounder.train(rows, model=model, config=config)


@pytest.mark.parametrize(
    "write",
    [
        lambda: saved(**dict(zip(NAMES, FEATURES, strict=True))),
        lambda: saved(**{str(index): row[None] for index, row in enumerate(FEATURES)}),
        lambda: saved(names=NAMES, features=FEATURES, labels=np.zeros(8)),
        lambda: saved(ids=np.array(NAMES, "S"), codes=FEATURES[:, :, None, None]),
        lambda: saved(names=[Path(name).resolve().as_posix() for name in NAMES], features=FEATURES),
        lambda: listed([f"..\\Pictures\\{index}.PNG" for index in range(8)], FEATURES),
    ],
)
def test_every_layout_gives_the_same_vector(write):
    found = FeatureFile(write()).of(Path(NAMES[3]), WHOLE, SIZE)
    np.testing.assert_array_equal(found, FEATURES[3:4].astype(np.float32), strict=True)


def test_boxes_are_found_by_their_corners():
    boxes = [[0, 0, 5, 5], [6.4, 0, 25, 10], [0, 0, 5, 5]]
    file = FeatureFile(saved(names=["0.png", "0.png", "1.png"], features=np.eye(3), boxes=boxes))
    found = file.of(Path(NAMES[0]), [(6, 0, 20, 10), (0, 0, 5, 5)], SIZE)
    assert found.argmax(1).tolist() == [1, 0]
    assert file.of(Path("new.png"), [], SIZE).shape == (0, 3)
    with pytest.raises(GroundlingError, match=r"no features for the box \[0, 0, 9, 5\]"):
        file.of(Path(NAMES[0]), [(0, 0, 9, 5)], SIZE)


def test_one_name_cannot_stand_for_two_pictures():
    Image.new("RGB", SIZE, "red").save("0.png")
    file = FeatureFile(saved(names=["0.png"], features=[[1]]))
    file.of(Path("0.png"), WHOLE, SIZE)
    with pytest.raises(GroundlingError, match="fits both"):
        file.of(Path(NAMES[0]), WHOLE, SIZE)
    file = FeatureFile(saved(names=["0.png", NAMES[0]], features=[[1], [2]]))
    assert [file.of(Path(name), WHOLE, SIZE).item() for name in ("0.png", NAMES[0])] == [1, 2]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: saved(), "is empty"),
        (lambda: saved(arr_0=FEATURES), "not a vector"),
        (lambda: saved(a=[1, 2], b=[1]), "'b' has 1 features"),
        (lambda: saved(names=np.array(NAMES, object), features=FEATURES), "pickled"),
        (lambda: listed(NAMES, {"a": 1}), "pickled"),
        (lambda: saved(names=NAMES, a=FEATURES, b=FEATURES), "which array"),
        (lambda: listed(NAMES[1:], FEATURES), "7 names"),
        (lambda: saved(names=["a", "A"], features=np.eye(2)), "rows 1 and 2"),
        (lambda: saved(names=NAMES, features=np.ones((8, 4, 7, 7))), "averaging"),
        (lambda: saved(names=NAMES, features=FEATURES, boxes=np.ones((8, 3))), "`boxes`"),
        (lambda: saved(names=NAMES, features=FEATURES * 1e300), "not all finite"),
        (lambda: saved(names=NAMES[1:], features=FEATURES[1:]), "no features for pictures"),
        (lambda: Path("absent.npz"), "cannot read"),
    ],
)
def test_a_bad_file_is_explained(write, message):
    with pytest.raises(GroundlingError, match=message):
        FeatureFile(write()).of(Path(NAMES[0]), WHOLE, SIZE)


def test_damaged_pickled_and_oversized_files_are_refused(monkeypatch):
    for path in (listed(NAMES, FEATURES), saved(names=NAMES, features=FEATURES)):
        for content in (path.read_bytes()[:-30], b"", pickle.dumps(FEATURES)):
            path.write_bytes(content)
            with pytest.raises(GroundlingError, match="damaged"):
                FeatureFile(path)
    with pytest.raises(GroundlingError, match=r"only from \.npy and \.npz"):
        train("features.pkl")
    np.save("alone.npy", FEATURES)
    with pytest.raises(GroundlingError, match=r"names in .*alone\.txt"):
        train("alone.npy")
    monkeypatch.setattr(arrays, "MAX_ARCHIVE_BYTES", 100)
    with pytest.raises(GroundlingError, match="limit of 100 bytes"):
        FeatureFile(saved(names=NAMES, features=FEATURES))


def test_a_saved_model_finds_features_for_new_pictures(monkeypatch):
    # The pictures are all black, so whatever is learned comes from the file.
    train(saved(names=NAMES, features=FEATURES), steps=60).save("model")
    scene = Scene(images=[NAMES[0], "new.png"])

    def referents(scene=scene):
        grounder = Grounder.load("model")
        return [grounder.find(scene, word).referent for word in ("even", "odd")]

    with pytest.raises(GroundlingError, match=r"no features for new\.png"):
        referents()
    with pytest.raises(GroundlingError, match="give the picture's path"):
        referents(Scene(images=[Image.new("RGB", SIZE)]))
    names, features = [*NAMES, "new.png"], np.vstack([FEATURES, FEATURES[1]])
    saved(names=names, features=features.astype(np.float16))
    assert referents() == [0, 1]
    for other, message in ((features[:, ::-1], "are not those"), (features[:, :5], "has 5")):
        saved(names=names, features=other)
        with pytest.raises(GroundlingError, match=message):
            referents()
    Path("features.npz").unlink()
    with pytest.raises(GroundlingError, match="set GROUNDLING_FEATURES"):
        referents()
    monkeypatch.setenv("GROUNDLING_FEATURES", str(listed(["0", "new"], FEATURES[[1, 0]])))
    assert referents() == [1, 0]
    with pytest.raises(GroundlingError, match="unset GROUNDLING_FEATURES"):
        train(saved(names=NAMES, features=FEATURES))
