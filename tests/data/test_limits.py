"""Small files that claim to be vast are refused by name, and in little memory."""

import gzip
import io
import json
import os
import struct
import tarfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import openpyxl
import pytest

from groundling.data.reading import read_examples
from groundling.errors import GroundlingError
from groundling.files import limits
from groundling.files.reading import read_json, read_toml
from groundling.formats.boxes.importer import import_boxes
from groundling.formats.boxes.voc import read_voc
from groundling.formats.boxes.yolo import read_yolo
from groundling.formats.corpora.shapeworld import read_shapeworld
from tests.formats import box_exports as exports

MEGABYTE = 10**6
CAPTIONS = {"agreement.txt": b"1.0", "caption.txt": b"a square"}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=9) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook_with(content):
    file = io.BytesIO()
    openpyxl.Workbook().save(file)
    with zipfile.ZipFile(file) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return zipped(files | {"xl/worksheets/sheet1.xml": content})


def understated_zip():
    """Its one member claims to be the first ten of its 20 million bytes."""
    content = bytearray(zipped({"a.xml": bytes(20 * MEGABYTE)}))
    entry = content.rindex(b"PK\x01\x02")
    struct.pack_into("<I", content, entry + 16, zlib.crc32(bytes(10)))
    struct.pack_into("<I", content, entry + 24, 10)
    return content


def tar_claiming(size, kind=tarfile.REGTYPE):
    header = tarfile.TarInfo("a")
    header.size, header.type = size, kind
    return gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(20 * MEGABYTE), 1)


def vast_bitmap():
    return b"BM" + struct.pack("<IIIIiiHH", 0, 0, 54, 40, 20_000, 20_000, 1, 24) + bytes(24)


def yolo(path):
    exports.picture(path.with_name("a.jpg"))
    exports.put(path.with_name("a.txt"), exports.yolo())
    return import_boxes(read_yolo, path)


def voc(path):
    return import_boxes(read_voc, path)


DEEP, ENTITIES = "limit of 100 levels", "not expanded"
CASES = {
    "deep.json": (lambda: "[" * MEGABYTE, read_json, DEEP),
    "deep.toml": (lambda: "a = " + "[" * 10_000, read_toml, DEEP),
    "nested.toml": (lambda: "a = " + "[" * 101 + "]" * 101, read_toml, DEEP),
    "dotted.toml": (lambda: "a . 'b.'.\"c\"." * 100_000 + "d = 1", read_toml, DEEP),
    "digits.toml": (lambda: "a = " + "9" * 5000, read_toml, "not valid TOML"),
    "large.toml": (lambda: "#\n" * 2 * MEGABYTE, read_toml, "limit of 2,000,000 bytes"),
    "deep.yaml": (lambda: "names:\n" + "- " * 500_000, yolo, DEEP),
    "escape.yaml": (lambda: r'names: ["\UFFFFFFFF"]', yolo, "not valid YAML"),
    "deep.xml": (lambda: "<a>" * MEGABYTE, voc, DEEP),
    "outside.xml": (lambda: '<!DOCTYPE a [<!ENTITY e SYSTEM "a.txt">]><a>&e;</a>', voc, ENTITIES),
    "defaults.xml": (
        lambda: f'<!DOCTYPE a [<!ATTLIST b c CDATA "{"x" * 10**5}">]><a>{"<b/>" * 1000}</a>',
        voc,
        ENTITIES,
    ),
    "word.jsonl": (
        lambda: json.dumps({"objects": [], "text": "a" * MEGABYTE}),
        read_examples,
        "row 1: .* limit is 20,000",
    ),
    "deep.xlsx": (lambda: workbook_with(b"<a>" * MEGABYTE), read_examples, DEEP),
    "wide.xlsx": (lambda: workbook_with(b"<c/>" * 2 * MEGABYTE), read_examples, "unpacks to more"),
    "understated.xlsx": (understated_zip, read_examples, "damaged"),
    "understated.zip": (understated_zip, read_shapeworld, "Bad CRC"),
    "bzip2.zip": (lambda: zipped(CAPTIONS, zipfile.ZIP_BZIP2), read_shapeworld, "unpack it first"),
    "vast.tar.gz": (lambda: tar_claiming(10**12), read_shapeworld, "limit of 2,000,000,000 bytes"),
    "header.tar.gz": (lambda: tar_claiming(10**9, tarfile.XHDTYPE), read_shapeworld, "too long"),
    "picture.zip": (
        lambda: zipped(CAPTIONS | {"world-0.bmp": vast_bitmap()}),
        read_shapeworld,
        "limit of 150,000,000 pixels",
    ),
    "deep.zip": (
        lambda: zipped(CAPTIONS | {"world_model.json": "[" * 101 + "]" * 101}),
        read_shapeworld,
        DEEP,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(tmp_path, name):
    make, read, cause = CASES[name]
    content = make()
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    tracemalloc.start()
    try:
        with pytest.raises(GroundlingError, match=cause) as refusal:
            read(tmp_path / name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert name in str(refusal.value) and peak < 15 * MEGABYTE


def test_yaml_aliases_are_not_expanded(tmp_path):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    (tmp_path / "data.yaml").write_text("\n".join(["a0: &a0 [x]", *levels, "names: *a29"]))
    with pytest.raises(GroundlingError, match="`names` must list"):
        yolo(tmp_path / "data.yaml")


def test_an_archive_of_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 1)
    (tmp_path / "a.zip").write_bytes(zipped(CAPTIONS))
    (tmp_path / "a.tar").write_bytes(tarfile.TarInfo("a").tobuf() * 2)
    for name in ("a.zip", "a.tar"):
        with pytest.raises(GroundlingError, match="limit of 1 files"):
            read_shapeworld(tmp_path / name)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs pipes by name")
def test_a_pipe_is_held_to_the_limit_too(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100)
    source, sink = os.pipe()
    os.write(sink, b" " * 200 + b"{}")
    os.close(sink)
    with os.fdopen(source), pytest.raises(GroundlingError, match="limit of 100 bytes"):
        read_json(Path(f"/dev/fd/{source}"))
