"""Every reader, given a damaged file, either reads it or raises GroundlingError."""

import base64
import io
import json
import random
import zipfile
from functools import partial

import openpyxl
import pytest
from PIL import Image

from groundling.data.images import load_image
from groundling.data.reading import parse_boxes, read_examples, read_metadata, read_scene
from groundling.errors import GroundlingError
from groundling.formats.box_import import import_boxes
from groundling.formats.coco import import_coco, read_coco
from groundling.formats.label_studio import read_label_studio
from groundling.formats.labelme import read_labelme
from groundling.formats.table import import_table
from groundling.formats.voc import read_voc
from groundling.formats.yolo import read_yolo
from tests.formats import box_exports as exports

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
    **{f"b.{kind}": (encoded(kind), load_image) for kind in ("png", "jpeg", "tiff", "webp")},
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


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", READERS)
def test_damage_never_gives_a_traceback(tmp_path, name):
    sample, read = READERS[name]
    exports.picture(tmp_path / "a.jpg")
    exports.put(tmp_path / "clean.json", exports.coco("a.jpg"))
    exports.put(tmp_path / "a.txt", exports.yolo())
    path = tmp_path / name
    sound = sample if isinstance(sample, bytes) else exports.put(path, sample).read_bytes()
    path.write_bytes(sound)
    read(path)
    rng, refusals = random.Random(0), 0
    for trial in range(TRIALS):
        if trial % 2 and isinstance(sample, dict | list):
            path.write_bytes(damage_value(sample, rng))
        elif trial % 2 and name.endswith(".xlsx"):
            path.write_bytes(damage_member(sound, rng))
        else:
            path.write_bytes(damage_bytes(sound, rng))
        try:
            read(path)
        except GroundlingError as error:
            assert str(tmp_path) in str(error)
            refusals += 1
    assert refusals
