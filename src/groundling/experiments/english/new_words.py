"""Ten invented words, each taught to `english` in twenty sentences about named boxes."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib.resources import files
from random import Random
from typing import Any

from groundling.data.schema import Example
from groundling.experiments.english.exact.cases import SIZES, Value, as_scene, draw_answered
from groundling.experiments.english.exact.layouts import plan_of
from groundling.experiments.english.exact.meanings import read_meaning
from groundling.experiments.english.exact.nouns import draw_cast
from groundling.experiments.english.exact.scoring import is_right
from groundling.experiments.english.exact.wordings import fill
from groundling.grounder import Grounder

TAUGHT, TESTED = 20, 60
NEW_FRAME = "new-frame"


def read_words() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "new_words.toml").read_text(encoding="utf-8"))


def draw_rows(seed: int, tested: int = TESTED) -> tuple[list[Example], list[Example]]:
    """Rows to teach and to test, tagged with their word. The two share no sentence or scene."""
    lessons, tests = [], []
    for word, entry in read_words().items():
        random = Random(f"{word} {seed}")
        frames: list[tuple[str, str]] = list(entry["frames"].items())
        classes, own = entry.get("classes", ()), []
        for row in range(TAUGHT):
            turn, frame = divmod(row, len(frames) - 1)
            example = _draw(*frames[frame], classes, turn + frame, (), random)
            own.append(replace(example, tags=[word]))
        lessons += own
        taught = {example.text for example in own}
        for row in range(tested):
            turn, frame = divmod(row, len(frames))
            example = _draw(*frames[frame], classes, turn + frame, taught, random)
            tests.append(replace(example, tags=[word, *[NEW_FRAME] * (frame == len(frames) - 1)]))
    return lessons, tests


def _draw(
    frame: str,
    meant: str,
    classes: Sequence[str],
    turn: int,
    taught: Collection[str | None],
    random: Random,
) -> Example:
    """Names are plain, as in one user's own data."""
    meaning, size = read_meaning(meant, 0), random.choice(SIZES)
    while True:
        cast = draw_cast(plan_of(meaning), False, random)
        text = fill(frame, {slot: noun.said for slot, noun in cast.named.items()}, 0, random)
        nouns = [*cast.named.values(), *cast.others]
        if text not in taught and not any(noun.name in classes for noun in nouns):
            break
    layout, value = draw_answered(meaning, size, turn, random)
    options = {slot: [noun.name] for slot, noun in cast.named.items()}
    options |= {"A": list(classes)} if classes else {}
    others = [noun.name for noun in cast.others]
    scene = as_scene(layout, size, [random.choice(options.get(c, others)) for c in layout.classes])
    if isinstance(value, bool):
        return Example(scene, text, label=value)
    if isinstance(value, int):
        return Example(scene, text, answer=value)
    return Example(scene, text, target=value)


def expected(row: Example) -> Value:
    if row.label is not None:
        return row.label
    if isinstance(row.answer, int):
        return row.answer
    assert isinstance(row.target, tuple)
    return list(row.target)


def mark(grounder: Grounder, tests: Sequence[Example]) -> list[dict[str, Any]]:
    answers = grounder.predict(Example(row.scene, row.text) for row in tests)
    return [
        {
            "word": row.tags[0],
            "new_frame": NEW_FRAME in row.tags,
            "right": is_right(answer, expected(row)),
        }
        for row, answer in zip(tests, answers, strict=True)
    ]
