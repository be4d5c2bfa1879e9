"""Everything that a saved model says, as JSON data. Recording and testing both ask through here.

Paths are relative to the folder of saved files, which must be the current one.
"""

import json
from dataclasses import fields
from pathlib import Path

from groundling import Example, Grounder, GroundlingError, Scene

SAVED = Path(__file__).parent / "saved"
UNSEEN_TEXT = "a crimson squares is above a zyx"
COMMANDS = {
    "predict": "predict models/nes datasets/objects",
    "evaluate": "evaluate models/nes datasets/objects --json",
    "verify": "verify models/cnn datasets/pixels/images/000000.png 'a red square' --json",
    "find": "find models/cnn datasets/pixels/images/000000.png red --boxes [[2,2,30,30]] --json",
    "search": "search models/nes datasets/objects 'a red square' --top 2 --json",
    "lexicon": "lexicon models/nes datasets/objects red square --json",
    "lstmg-evaluate": "evaluate lstmg-1 datasets/microworld --json",
}


def answers_of(grounder: Grounder, data: Path) -> dict:
    rows = [json.loads(line) for line in (data / "examples.jsonl").read_text().splitlines()]
    asked = [(_scene(row, data), row["text"]) for row in (rows[0], rows[-1])]
    scene, text = asked[-1]

    def answer(ask, *arguments):
        return _unless_refused(lambda: ask(*arguments).to_dict())

    return as_json(
        {
            "words": grounder.words,
            "tokenize": grounder.tokenize("A red-ish Square, isn't it?"),
            "predict": [one.to_dict() for one in grounder.predict(data)],
            "evaluate": grounder.evaluate(data).to_dict(),
            "verify": answer(grounder.verify, *asked[0]),
            "find": answer(grounder.find, scene, text),
            "unseen_words": answer(grounder.find, grounder.prepare(scene), UNSEEN_TEXT),
            "word_scores": {
                word: grounder.word_scores(scene, word)
                for word in (*grounder.tokenize(text), "crimson", "squares")
            },
            "pragmatic": answer(lambda: grounder.pragmatic(2.0).find(scene, text)),
        }
    )


def fields_of(example: Example) -> dict:
    scene = {field.name: getattr(example.scene, field.name) for field in fields(Scene)}
    row = {field.name: getattr(example, field.name) for field in fields(Example)}
    return as_json(row | {"scene": scene, "source": None})


def as_json(value):
    def relative(path):
        return Path(path).resolve().relative_to(Path.cwd().resolve()).as_posix()

    return json.loads(json.dumps(value, default=relative))


def _scene(row, data):
    if "image" in row:
        return Scene(image=data / row["image"], boxes=row["boxes"])
    if "images" in row:
        return Scene(images=[data / name for name in row["images"]])
    return Scene(objects=row["objects"])


def _unless_refused(ask):
    try:
        return ask()
    except GroundlingError:
        return "refused"


def json_values(output: str) -> list:
    """A command's output: one JSON value, or one on each line."""
    return json.loads("[" + output.replace("}\n{", "},{") + "]")
