"""SQOOP (Bahdanau et al. 2019): is one glyph left of, right of, above or below another?"""

import string
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel, ConfigDict, Field

from groundling.data.schema import Example, Scene
from groundling.logic.evaluation import Evaluator, SymbolicScene, Truth
from groundling.logic.formulas import ANYTHING, SOME, Is, Quantified, Related, Things

GLYPHS = string.ascii_uppercase + string.digits
_SIZE = 64
_GLYPHS_PER_SCENE = 5
_FONT_SIZES = range(12, 17)


class SqoopOptions(BaseModel):
    """Training pairs each glyph with `k` right-hand glyphs. The test asks about the other pairs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(default=0, ge=0)
    k: int = Field(default=1, ge=1, le=len(GLYPHS) - 2)
    scenes: int = Field(default=30000, ge=1)
    validation_scenes: int = Field(default=2000, ge=0)
    test_scenes: int = Field(default=4000, ge=0)


_RELATIONS = {"left of": (0, -1), "right of": (0, 1), "above": (1, -1), "below": (1, 1)}
"""The axis of each relation, and the sign of its subject's lead."""


class _Placed(NamedTuple):
    glyph: str
    ink: NDArray[np.uint8]
    box: tuple[int, int, int, int]


def generate(options: SqoopOptions) -> Iterator[Example]:
    """One question for each picture. Validation asks about the training pairs."""
    rng = Random(f"sqoop {options.seed} pairs")
    seen = [(x, y) for x in GLYPHS for y in rng.sample(GLYPHS.replace(x, ""), options.k)]
    unseen = sorted(set(permutations(GLYPHS, 2)) - set(seen))
    for split, count, pairs in (
        ("train", options.scenes, seen),
        ("validation", options.validation_scenes, seen),
        ("test", options.test_scenes, unseen),
    ):
        rng = Random(f"sqoop {options.seed} {split}")
        for index in range(count):
            yield _example(rng, rng.choice(pairs), rng.choice([*_RELATIONS]), index % 2 == 0, split)


def _example(rng: Random, pair: Sequence[str], relation: str, label: bool, split: str) -> Example:
    others = rng.sample([glyph for glyph in GLYPHS if glyph not in pair], _GLYPHS_PER_SCENE - 2)
    placed = _arrange(rng, [*pair, *others])
    while not _answers(placed, relation, label):
        placed = _arrange(rng, [*pair, *others])
    rng.shuffle(placed)
    image = np.zeros((_SIZE, _SIZE, 3), dtype=np.uint8)
    for _, ink, (left, top, right, bottom) in placed:
        image[top:bottom, left:right, 1] = ink
    head, *rest = relation.split()
    return Example(
        Scene(image=image, boxes=[p.box for p in placed], names=[p.glyph for p in placed]),
        f"{pair[0]} {relation} {pair[1]}",
        label=label,
        split=split,
        tags=[head],
        annotations={"routing": [[0], [0, 1], *([] for _ in rest), [1]]},
    )


class _Facts(SymbolicScene):
    """Glyphs, related by their centres. Two that are level are neither way round."""

    def __init__(self, placed: Sequence[_Placed]) -> None:
        self._placed = placed
        self.parents = [None] * len(placed)

    def has(self, name: str, thing: int) -> Truth:
        return self._placed[thing].glyph == name

    def related(self, relation: str, thing: int, other: int) -> Truth:
        axis, sign = _RELATIONS[relation]
        ours, theirs = self._placed[thing].box, self._placed[other].box
        lead = sign * (ours[axis] + ours[axis + 2] - theirs[axis] - theirs[axis + 2])
        return lead > 0 if lead else None


def _answers(placed: Sequence[_Placed], relation: str, label: bool) -> bool:
    """Whether the first two glyphs give the label. If false, each holds with another glyph."""
    evaluator = Evaluator(_Facts(placed))
    x, y = Is(placed[0].glyph), Is(placed[1].glyph)

    def truth(subject: Things, other: Things) -> Truth:
        return evaluator.truth(Quantified(SOME, subject, Related(relation, SOME, other)))

    return truth(x, y) is label and (label or bool(truth(x, ANYTHING) and truth(ANYTHING, y)))


def _arrange(rng: Random, glyphs: Sequence[str]) -> list[_Placed]:
    """Glyphs at random places, at least a pixel apart."""
    placed: list[_Placed] = []
    while len(placed) < len(glyphs):
        glyph = glyphs[len(placed)]
        ink = _ink(glyph, rng.choice(_FONT_SIZES))
        height, width = ink.shape
        left, top = rng.randint(0, _SIZE - width), rng.randint(0, _SIZE - height)
        right, bottom = left + width, top + height
        if all(
            right < box[0] or box[2] < left or bottom < box[1] or box[3] < top
            for _, _, box in placed
        ):
            placed.append(_Placed(glyph, ink, (left, top, right, bottom)))
    return placed


@cache
def _ink(glyph: str, font_size: int) -> NDArray[np.uint8]:
    sheet = Image.new("L", (3 * font_size, 3 * font_size))
    font = ImageFont.load_default(font_size)
    ImageDraw.Draw(sheet).text((font_size, font_size), glyph, fill=255, font=font)
    return np.asarray(sheet.crop(sheet.getbbox()))
