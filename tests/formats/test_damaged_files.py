"""Every reader, given a damaged file, either reads it or raises GroundlingError."""

import base64
import io
import json
import random
import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

from groundling import Grounder
from groundling.cli.train import _read_config
from groundling.data.images import load_image
from groundling.data.reading import parse_boxes, read_examples, read_metadata, read_scene
from groundling.data.writing import write_dataset
from groundling.encoders.text.vectors import read_word_vectors
from groundling.errors import GroundlingError
from groundling.formats.boxes.coco import import_coco, read_coco
from groundling.formats.boxes.importer import import_boxes
from groundling.formats.boxes.label_studio import read_label_studio
from groundling.formats.boxes.labelme import read_labelme
from groundling.formats.boxes.voc import read_voc
from groundling.formats.boxes.yolo import read_yolo
from groundling.formats.corpora.colors import read_colors
from groundling.formats.corpora.shapeworld import read_shapeworld
from groundling.formats.table import import_table
from groundling.lstmg.storage import load_lstmg
from groundling.worlds.describe import default_templates_text, read_templates
from groundling.worlds.microworld.export import generate, metadata
from groundling.worlds.microworld.language import Language, read_language
from groundling.worlds.microworld.reading import read_trials, read_world
from groundling.worlds.microworld.world import World
from tests.formats import box_exports as exports
from tests.formats import test_colors as colors
from tests.formats import test_shapeworld_import as shards

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning"
)

TRIALS = 150
ODD_BYTES = [b"\0", b"\xff", b'"', b"'", b"\n", b",", b";", b"[", b"{", b"<", b"&", b"-", b"\\"]
ODD_BYTES += [b"nan", b"1e999", b"9" * 400, b"../", b"\xc2\xb2", b""]
ODD_VALUES = [None, True, -1, 0, 0.5, 1e308, 10**400, "", " ", ".", "\0", "x" * 300, [], [[]], {}]
ODD_VALUES += [[None], {"a": {}}, "/", ["a.jpg"]]

ROW = {"image": "a.jpg", "boxes": [[1, 2, 3, 4]], "names": ["cup"], "text": "a", "target": [0]}
ROW |= {"split": "test", "group": 1, "id": "x", "tags": ["t"], "annotations": {"k": 1}}
OBJECTS = {"objects": [{"kind": "cup", "x": 0.5, "v": [1, 2]}], "text": "a cup", "label": True}
CELLS = [
    ["image", "boxes", "names", "text", "label", "target", "group"],
    ["a.jpg", "[[1, 2, 3, 4]]", "['cup']", "a cup", "yes", "", "1"],
    ["a.jpg", "[[1, 2, 3, 4]]", "cup", "the cup", "", "0", "1"],
]


def delimited(delimiter):
    return "\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in CELLS)


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in CELLS:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def encoded(image_format):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.linear_gradient("L").resize((16, 12)).save(file, image_format, exif=exif)
    return file.getvalue()


def boxes_of(reader):
    return partial(import_boxes, reader)


EMBEDDED = exports.labelme("b.jpg") | {"imageData": base64.b64encode(encoded("PNG")).decode()}
PICTURE_FORMATS = ("png", "jpeg", "tiff", "webp", "bmp", "gif", "ppm", "jpeg2000")
CONFIG = {"steps": 10, "beta": 2.0, "encoder": "cnn", "ablate": ["sparsity"]}
SAVED = Path(__file__).parents[1] / "released" / "saved"
READERS = {
    "rows.jsonl": (ROW, read_examples),
    "objects.jsonl": (OBJECTS, read_examples),
    "scene.json": ({"images": ["a.jpg", "a.jpg"]}, read_scene),
    "boxes.json": ([[1, 2, 3, 4]], parse_boxes),
    "dataset.json": ({"format_version": 1}, read_metadata),
    "rows.csv": (delimited(","), read_examples),
    "rows.tsv": (delimited("\t"), import_table),
    "rows.xlsx": (workbook(), read_examples),
    "splits.csv": (
        "image,split,group\na.jpg,test,1\n",
        lambda path: import_coco(path.with_name("clean.json"), splits=path),
    ),
    "coco.json": (exports.coco("a.jpg"), boxes_of(read_coco)),
    "a.xml": (exports.voc(), boxes_of(read_voc)),
    "a.txt": (exports.yolo() * 2, boxes_of(read_yolo)),
    "data.yaml": ("nc: 2\nnames:\n  0: bowl\n  1: 'cup'\n", boxes_of(read_yolo)),
    "classes.txt": ("bowl\ncup\n", boxes_of(read_yolo)),
    "labelme.json": (exports.labelme(), boxes_of(read_labelme)),
    "embedded.json": (EMBEDDED, boxes_of(read_labelme)),
    "studio.json": (exports.studio(), boxes_of(read_label_studio)),
    **{f"b.{kind}": (encoded(kind), load_image) for kind in PICTURE_FORMATS},
    "colors.csv": (
        "\n".join(",".join(map(str, cells)) for cells in (colors.row(), colors.row().values())),
        read_colors,
    ),
    "vectors.txt": ("2 3\ncup 1 0 .5\nbowl 0 1e-2 1\n", partial(read_word_vectors, words=["cup"])),
    "templates.toml": (default_templates_text(), read_templates),
    "words.json": (Language().model_dump(mode="json"), read_language),
    "config.json": (CONFIG, partial(_read_config, model="nes")),
    "config.toml": ('steps = 10\nablate = ["sparsity"]\n', partial(_read_config, model="nes")),
    "lstmg.json": ({"trials": 200}, partial(_read_config, model="lstmg")),
}


def damage_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 1, 1, 1, 8, len(content)])
        content[start:end] = rng.choice([*ODD_BYTES, rng.randbytes(1), content[start:end] * 2])
    return bytes(content)


def damage_value(document, rng):
    """Valid JSON of the wrong shape, which damaged bytes would seldom give."""
    holder = [json.loads(json.dumps(document))]
    places, waiting = [], [holder]
    for container in waiting:
        for key in container if isinstance(container, dict) else range(len(container)):
            places.append((container, key))
            if isinstance(container[key], dict | list):
                waiting.append(container[key])
    container, key = rng.choice(places)
    if container is not holder and rng.random() < 0.15:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    return json.dumps(holder[0]).encode()


def damage_member(content, rng):
    """A sound archive around damaged XML."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as sound, zipfile.ZipFile(file, "w") as damaged:
        chosen = rng.choice([name for name in sound.namelist() if "docProps" not in name])
        for name in sound.namelist():
            member = sound.read(name)
            damaged.writestr(name, damage_bytes(member, rng) if name == chosen else member)
    return file.getvalue()


def check_damaged(path, read, named, trials=TRIALS):
    """Damage the sound file at `path` in many ways. Each refusal must mention `named`."""
    sound, rng, refusals = path.read_bytes(), random.Random(0), 0
    document = json.loads(sound) if path.suffix in (".json", ".jsonl") else None
    read()
    for trial in range(trials):
        if trial % 2 and document:
            path.write_bytes(damage_value(document, rng))
        elif trial % 2 and path.suffix in (".xlsx", ".zip"):
            path.write_bytes(damage_member(sound, rng))
        else:
            path.write_bytes(damage_bytes(sound, rng))
        try:
            read()
        except GroundlingError as error:
            assert str(named) in str(error)
            refusals += 1
    assert refusals


@pytest.mark.parametrize("name", READERS)
def test_damage_never_gives_a_traceback(tmp_path, name):
    sample, read = READERS[name]
    exports.picture(tmp_path / "a.jpg")
    exports.put(tmp_path / "clean.json", exports.coco("a.jpg"))
    exports.put(tmp_path / "a.txt", exports.yolo())
    path = tmp_path / name
    path.write_bytes(sample) if isinstance(sample, bytes) else exports.put(path, sample)
    check_damaged(path, lambda: read(path), tmp_path)


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.lzma"])
def test_a_damaged_archive(tmp_path, suffix):
    path = shards.write(tmp_path / f"shard0{suffix}", shards.shard_files())
    check_damaged(path, lambda: read_shapeworld(path), path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "name",
    [
        *(f"shard0/{name}" for name in shards.shard_files(pictures=False)),
        "shard0-world.npy",
        "agreement-a.json",
    ],
)
def test_a_damaged_part_of_shapeworld(tmp_path, name):
    shards.write(tmp_path / "shard0", shards.shard_files(pictures=False))
    np.save(tmp_path / "shard0-world.npy", shards.PICTURES[:, :3, :3])
    fields = {"type": "agreement", "relative_directory": "."}
    specification = exports.put(tmp_path / "agreement-a.json", fields)
    check_damaged(tmp_path / name, lambda: read_shapeworld(specification), tmp_path)


@pytest.mark.parametrize("name", ["examples.jsonl", "dataset.json"])
def test_a_damaged_micro_world(tmp_path, name):
    data, counts = tmp_path / "data", {"train": 1}
    write_dataset(generate(World(), counts), data, metadata=metadata(World(), counts))

    def read():
        read_trials(read_examples(data), read_world(data) or World())

    check_damaged(data / name, read, data)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("kind", ["nes-objects-1", "lstmg-1"])
def test_a_damaged_model(tmp_path, kind, name):
    folder = shutil.copytree(SAVED / kind, tmp_path / "model")
    load = load_lstmg if kind.startswith("lstmg") else Grounder.load
    check_damaged(folder / name, lambda: load(folder), folder, 120 if "json" in name else 20)


@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "webp", "bmp", "gif"])
def test_a_damaged_upload(tmp_path, kind):
    from groundling.web.bodies import SceneBody
    from groundling.web.uploads import uploaded_scene

    path = tmp_path / "upload"
    path.write_bytes(encoded(kind))

    def read():
        uploaded_scene(SceneBody(image=base64.b64encode(path.read_bytes()).decode()))

    check_damaged(path, read, "")
