"""Runs the examples in the README and the docs, at a small size and on stand-in files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from openpyxl import Workbook
from typer.main import get_command

from groundling.cli import app
from groundling.experiments.chess.stand_in import write_stand_in
from tests import tiny_models
from tests.formats.box_exports import voc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FEW_SCENES = ["--scenes", "40", "--validation-scenes", "8", "--test-scenes", "8"]
DETECTOR = "google/owlvit-base-patch32"


def blocks(page, *languages):
    pattern = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    for block in blocks(page, "sh", "console"):
        lines = re.findall(r"(?:'[^']*'|[^\n'])+", block)  # A quoted string may span lines.
        for line in lines:
            words = shlex.split(line.removeprefix("$ "), comments=True)
            if words and Path(words[0]).name in ("groundling", "echo"):
                yield words


def shrunk(words):
    if words[:1] == ["generate"] and words[1] != "microworld":
        return words + FEW_SCENES
    if words[0] == "train":
        return [*words, "--config", "lstmg.json" if "lstmg" in words else "nes.json"]
    if words[0] == "describe" and "--out" in words:
        return [*words, "--per-scene", "20", "--force"]
    if words[0] == "demo":
        return [*words, "--quick"]
    return ["detector" if word == DETECTOR else word for word in words]


def only_parsed(words):
    """These run for long, or need a published dataset. Other tests run each of them."""
    return words[0] in ("serve", "reproduce") or any(word.startswith("path/to/") for word in words)


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    """A folder with the files that the examples suppose a reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    chess = write_stand_in(tmp_path / "chess")
    shutil.copytree(chess, "export")
    shutil.copy(chess / "0.png", "board.jpg")
    shutil.copy(chess / "0.png", "site.jpg")
    Path("site.xml").write_text(voc("site.jpg"))
    Path("boxes.json").write_text("[[0, 0, 20, 20], [30, 30, 50, 50]]")
    Path("nes.json").write_text('{"steps": 3, "attempts": 1}')
    Path("lstmg.json").write_text('{"trials": 200}')
    book = Workbook()
    book.active.append(["Image", "Description"])
    book.active.append(["0.png", "a white rook"])
    book.save("sentences.xlsx")


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.name)
def test_commands(page, cli, workshop):
    unavailable = set()
    for program, *words in commands(page):
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        if program == "echo":
            Path(target).write_text(" ".join(words))
            continue
        if only_parsed(words) or unavailable & set(words):
            check_flags(words)
            unavailable |= {words[words.index("--out") + 1]} if "--out" in words else set()
            continue
        if DETECTOR in words:
            tiny_models.owl_vit(Path("detector"))
        done = cli(*shrunk(words))
        assert done.code == 0, (words, done.err)
        if target:
            Path(target).write_text(done.out, encoding="utf-8")


def check_flags(words):
    command = get_command(app.application())
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("groundling", words)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = "\n".join(blocks(page, "python"))
    assert "assert " in program
    exec(compile(program, page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = {re.sub(r"[^\w\- ]", "", one).lower().replace(" ", "-") for one in headings}
            assert anchor in slugs, link
