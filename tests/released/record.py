"""Saves tiny models and datasets with a release's code, and records what that code says of them.

    PYTHONPATH=RELEASE/src python -m tests.released.record NEW_FOLDER

What is in saved/ came from version 0.1.0 (commit 863083c). Never record it again: a later release
gets a folder of its own.
"""

import contextlib
import io
import json
import os
import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import torch

from groundling import Example, Grounder, Scene
from groundling.cli.app import main
from groundling.data.reading import read_examples
from groundling.data.writing import write_dataset
from groundling.models.registry import BUILT_IN
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from tests import tiny_models
from tests.released import surface
from tests.released.answers import COMMANDS, SAVED, answers_of, fields_of, json_values

BRIEF = {"steps": 30, "attempts": 1, "batch_size": 16, "word_size": 8, "learning_rate": 0.01}


def shapes(form):
    options = ShapeWorldOptions(
        scenes=30,
        validation_scenes=3,
        test_scenes=2,
        max_objects=4,
        kinds="existential,relational,referring",
        input=form,
    )
    rows = list(generate(options))
    choices = [replace(row, target=row.target[0]) for row in rows if row.target]
    return rows + choices


def save_questions(rows, name):
    """A test row of each kind of supervision, each about its own scene of several things."""
    kinds = {}
    for row in rows:
        if row.scene.region_count > 2 and all(row.scene is not k.scene for k in kinds.values()):
            kinds[type(row.target), row.label, len(row.text.split()) > 5] = row
    chosen = sorted(kinds.values(), key=lambda row: row.label is None)
    write_dataset([replace(row, split="test") for row in chosen], Path("datasets", name))


def save_every_field():
    picture = np.arange(12 * 16 * 3, dtype=np.uint8).reshape(12, 16, 3)
    boxed = Scene(image=picture, boxes=[[1, 2, 8, 9.5], [6, 0, 16, 12]], names=["cup", "kâse"])
    things = [{"kind": "cup", "full": True, "x": 0.25, "y": 1, "rgb": [1, 0, 0.5]}, {"kind": "7"}]
    notes = {"routing": [[], [0]], "remark": {"nested": None}}
    rows = [
        Example(boxed, "a cup", True, None, "train", "g", "first", ["one", "two"], notes),
        Example(boxed, "kırmızı 碗", target=1, split="train", group="g", id=2),
        Example(boxed, "both", target=[0, 1], split="train"),
        Example(Scene(image=picture[::-1].copy()), "no boxes", label=False, split="validation"),
        Example(Scene(image=picture[:6].copy(), boxes=[]), "nothing", target=[], split="test"),
        Example(Scene(images=[picture[:4].copy(), picture[4:].copy()]), "this", target=0, group=7),
        Example(Scene(objects=things, names=["a", "b"]), "full", label=True),
        Example(Scene(objects=[])),
    ]
    for name, part in {"boxes": rows[:5], "images": rows[5:6], "objects": rows[6:]}.items():
        folder = Path("datasets", f"every-field-{name}")
        write_dataset(part, folder, metadata={"made_by": {"options": [1, "two"]}})
        write(Path("recorded", f"{folder.name}.json"), [*map(fields_of, read_examples(folder))])


def save_model(name, rows, data, model="nes", **config):
    folder = Path("models", name)
    # Early in its training, `nes` scores all regions nearly alike.
    steps = {"steps": 90} if model in ("nes", "nes-plus") else {}
    grounder = Grounder.train(rows, model=model, config=BRIEF | steps | config)
    with torch.no_grad():  # Weights with fewer digits take half the room in the repository.
        for weights in grounder._network.parameters():
            weights.copy_(weights.bfloat16())
    grounder.save(folder)
    # A card names its network or feature file in full. Relative names let the folder move.
    card = folder / "model.json"
    card.write_text(card.read_text().replace(f"{Path.cwd()}/", ""))
    answers = answers_of(Grounder.load(folder, trust_code=True), Path("datasets", data))
    write(Path("recorded", f"{name}.json"), {"data": data, "answers": answers})


def save_models():
    objects, pixels = shapes("objects"), shapes("pixels")
    save_questions(objects, "objects")
    save_questions(pixels, "pixels")
    for name in sorted(BUILT_IN.keys() - {"nes-plus"}):
        save_model(name, objects, "objects", name)
    save_model("outside", objects, "objects", "tests.released.outside_model:Matcher")
    save_model("three-variables", objects, "objects", variables=3, slots=3)
    save_model("ablated", objects, "objects", ablate=["polarity", "neighbours"], beta=1.0)
    save_model("labels-only", [row for row in objects if row.target is None], "objects")

    choices = [row for row in objects if isinstance(row.target, int)]
    save_questions(choices, "choices")
    save_model("forced-choices", choices, "choices")
    rare = map("".join, product("bdgkmt", "aeiou", "lnrs", ["a", "es", "are"]))
    wordy = [
        replace(row, text=f"{row.text} {w}") for row, w in zip(objects * 9, rare, strict=False)
    ]
    save_model("open-vocabulary", [replace(row, split=None) for row in wordy], "objects")

    random = np.random.default_rng(0)
    words = sorted({word for row in objects for word in row.text.split()})
    vectors = {word: random.normal(size=6) for word in words}
    vectors["crimson"] = vectors["red"] + 0.01
    lines = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items())
    Path("vectors.txt").write_text("".join(lines))
    save_model("word-vectors", objects, "objects", word_vectors="vectors.txt")
    Path("vectors.txt").unlink()

    save_model("cnn", pixels, "pixels", encoder="cnn")
    tiny_models.dinov2(Path("networks/dinov2"))
    tiny_models.resnet(Path("networks/resnet"))
    save_model("pretrained-resnet", pixels, "pixels", encoder="networks/resnet")
    save_model("pretrained-dinov2", pixels, "pixels", encoder="networks/dinov2")
    save_model("nes-plus", pixels, "pixels", "nes-plus", encoder="networks/resnet", grid=2)

    pictures = sorted(Path("datasets/pixels/images").iterdir())
    np.savez("features.npz", **{path.name: random.normal(size=5) for path in pictures})
    games = [
        Example(Scene(images=[pictures[target], other]), f"the {word} one", target=0)
        for target, word in enumerate(["red", "square"])
        for other in pictures
        if other != pictures[target]
    ]
    write_dataset(games, Path("datasets/pictures"))
    save_model("feature-file", games * 8, "pictures", encoder="features.npz")


def output_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(shlex.split(command))
    return out.getvalue()


def write(path, value):
    def short(number):
        return round(float(number), 6)

    rounded = json.loads(json.dumps(value), parse_float=short)
    indent = 1 if path.name == "surface.json" else None
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(rounded, indent=indent, ensure_ascii=False) + "\n", "utf-8")


def record():
    save_every_field()
    save_models()
    shutil.copytree(SAVED / "lstmg-1", "lstmg-1")
    sizes = "--scenes 1 --validation-scenes 1 --test-scenes 30"
    output_of(f"generate microworld --out datasets/microworld {sizes}")
    outputs = {name: output_of(command) for name, command in COMMANDS.items()}
    write(Path("recorded/commands.json"), {k: json_values(v) for k, v in outputs.items()})
    write(Path("recorded/surface.json"), {name: part() for name, part in surface.PARTS.items()})


if __name__ == "__main__":
    torch.set_num_threads(1)
    Path(sys.argv[1]).mkdir()
    with tempfile.TemporaryDirectory() as cache, contextlib.chdir(sys.argv[1]):
        os.environ["GROUNDLING_CACHE"] = cache
        record()
