import numpy as np
import pytest
from PIL import Image

from groundling.data.images import load_image
from groundling.data.reading import iter_examples, read_examples, read_metadata
from groundling.data.schema import Example, Scene
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError


def greys(*levels):
    return [Example(Scene(image=np.full((4, 4), n, np.uint8)), f"word {n}", True) for n in levels]


def levels(folder):
    return [load_image(e.scene.image).getpixel((0, 0))[0] for e in read_examples(folder)]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def out(tmp_path):
    write_dataset(greys(10, 20, 30), tmp_path / "out", metadata={"seed": 1})
    return tmp_path / "out"


def test_every_field_survives(tmp_path):
    scene = Scene(objects=[{"kind": "杯", "v": np.ones(2)}], names=["cup"])
    fields = {"target": (0,), "split": "test", "group": 3, "id": "x", "tags": ("a",)}
    write_dataset([Example(scene, "杯", **fields, annotations={"n": np.int64(2)})], tmp_path / "d")
    [read] = read_examples(tmp_path / "d")
    assert {name: getattr(read, name) for name in fields} == fields
    assert (read.scene.objects, read.annotations) == (scene.objects, {"n": 2})


def test_a_shared_scene_is_saved_once(tmp_path):
    first, second = greys(1, 2)
    assert write_dataset([first, second, first], tmp_path / "d") == 3
    assert len(list((tmp_path / "d/images").iterdir())) == 2


def test_replacing_needs_force_and_equals_a_fresh_write(out, tmp_path):
    assert read_metadata(out) == {"format_version": 1, "seed": 1}
    with pytest.raises(GroundlingError, match="--force"):
        write_dataset(greys(5), out)
    write_dataset(greys(5), out, force=True)
    write_dataset(greys(5), tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_rewriting_in_place_keeps_the_pictures(out, tmp_path):
    write_dataset(read_examples(out), tmp_path / "derived")
    write_dataset((e for e in iter_examples(out) if e.text != "word 10"), out, force=True)
    assert levels(tmp_path / "derived") == [10, 20, 30]
    assert levels(out.rename(tmp_path / "moved")) == [20, 30]


def test_force_keeps_a_users_own_files(out):
    (out / "notes.txt").write_text("mine")
    (out / "link").symlink_to("notes.txt")
    Image.new("L", (4, 4), 99).save(out / "images/000007.png")
    write_dataset(greys(5), out, force=True)
    assert (out / "link").read_text() == "mine"
    assert sorted(p.name for p in (out / "images").iterdir()) == ["000000.png", "000007.png"]


def test_a_failed_write_changes_nothing(out, tmp_path):
    before = contents(tmp_path)
    unsavable = Example(Scene(objects=[]), annotations={"a": float("nan")})
    for examples, cause in [
        ([*greys(5), unsavable], "row 2: a value cannot be saved"),
        ([*greys(5), *read_examples(out)], "would overwrite"),
    ]:
        with pytest.raises(GroundlingError, match=cause):
            write_dataset(examples, out, force=True)
        assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["photo.jpg", "dataset.json"])
def test_force_does_not_replace_a_folder_of_something_else(tmp_path, name):
    (tmp_path / name).write_text('{"images": []}')
    with pytest.raises(GroundlingError, match="not an earlier output"):
        write_dataset(greys(5), tmp_path, force=True)


def test_unwanted_annotations_are_dropped_on_reading(tmp_path):
    write_dataset([Example(Scene(objects=[]), annotations={"a": 1, "b": 2})], tmp_path / "d")
    assert read_examples(tmp_path / "d", annotations=["b", "c"])[0].annotations == {"b": 2}
    assert read_examples(tmp_path / "d", annotations=())[0].annotations == {}
