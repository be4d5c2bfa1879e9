"""A second reading of ShapeWorld sentences, from the text and the scene's fields alone.

It shares no code with the generator. Each relation has a strict reading, which a true sentence
must meet, and a lenient one, which a false sentence must still fail.
"""

import math
import re
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

COLOR = "(?:red|green|blue|yellow|magenta|cyan|gray)"
SHAPE = "(?:square|rectangle|triangle|pentagon|cross|circle|semicircle|ellipse)"
RELATION = (
    "to the left of|to the right of|above|below|behind|in front of|smaller than|bigger than|"
    "darker than|lighter than|the same shape as|the same color as|a different shape from|"
    "a different color from|closer to|farther from"
)


class Parse(NamedTuple):
    phrases: list[str]
    relations: list[str]


def parse(text):
    parts = re.split(f" ({RELATION}) ", text)
    phrases, relations = parts[::2], parts[1::2]
    if relations[:1] in (["closer to"], ["farther from"]):
        phrases[1:] = phrases[1].split(" than ")
    return Parse(phrases, relations)


def parse_invented(text, lexicon):
    """Relations come last, the innermost first, and an article starts each noun phrase."""
    english = {invented: word for word, invented in lexicon.items()}
    text = " ".join(english[word] for word in text.removesuffix(" .").split())
    assert not re.search(f"{COLOR} (?:{SHAPE}|shape)", text)
    relations = []
    while last := re.search(f" ({RELATION})$", text):
        relations.append(last[1])
        text = text[: last.start()]
    return Parse(re.split(" (?=(?:a|the) )", text) if relations else [text], relations)


def fits(phrase, name):
    color, shape = name.split()
    named_colors = re.findall(rf"\b(not )?({COLOR})\b", phrase)
    return all((word == color) != bool(negated) for negated, word in named_colors) and all(
        word == shape for word in re.findall(rf"\b{SHAPE}\b", phrase)
    )


def subjects(parsed, scene, *, strict):
    """The indices of the objects that the subject can be."""
    fitting = [{i for i, n in enumerate(scene.names) if fits(p, n)} for p in parsed.phrases]
    return related(parsed.relations, fitting, scene, strict=strict)


def related(relations, fitting, scene, *, strict):
    """The same, given the objects that fit each noun phrase."""
    things = [
        fields | {"color": name.split()[0]}
        for fields, name in zip(scene.objects, scene.names, strict=True)
    ]
    three_place = len(fitting) == 3 and len(relations) == 1
    assert not three_place or len(fitting[2]) == 1
    found = set()
    for chosen in permutations(range(len(things)), len(fitting)):
        if all(index in allowed for index, allowed in zip(chosen, fitting, strict=True)):
            group = [things[index] for index in chosen]
            if three_place:
                holds = _proximity(relations[0], *group, strict)
            else:
                links = zip(relations, group, group[1:], strict=False)
                holds = all(_related(*link, strict) for link in links)
            if holds:
                found.add(chosen[0])
    return found


def _proximity(words, subject, landmark, rival, strict):
    ours, theirs = (
        math.dist((t["x"], t["y"]), (landmark["x"], landmark["y"])) for t in (subject, rival)
    )
    return (theirs - ours if words == "closer to" else ours - theirs) > (
        0.149 if strict else -0.149
    )


def _related(words, a, b, strict):
    if "same" in words or "different" in words:
        attribute = words.split()[2]
        return (a[attribute] == b[attribute]) == ("same" in words)
    converse = {
        "to the right of": "to the left of",
        "below": "above",
        "behind": "in front of",
        "smaller than": "bigger than",
        "darker than": "lighter than",
    }
    if words in converse:
        return _related(converse[words], b, a, strict)
    if words in ("to the left of", "above"):
        along, across = "yx" if words == "above" else "xy"
        needed = max(0.05, abs(a[across] - b[across])) - 1e-6 if strict else -0.0499
        return b[along] - a[along] > needed
    if words == "bigger than":
        gap = (_mask(a).sum() - _mask(b).sum()) / _SIDE**2
        return a["shape"] == b["shape"] and gap > 0.004 if strict else gap > -0.003
    if words == "lighter than":
        gap = sum(f(a["rgb"]) - f(b["rgb"]) for f in (max, min))  # the shades, plus noise
        return a["color"] == b["color"] and gap > 0.08 if strict else gap > -0.08
    shared = (_mask(a) & _mask(b)).sum() / max(_mask(a).sum(), _mask(b).sum())
    return a["depth"] < b["depth"] and shared > (0.07 if strict else 0.04)


_SIDE = 400


def _mask(thing):
    return _outline(*(thing[name] for name in ("shape", "x", "y", "width", "height")))


@lru_cache(maxsize=32)
def _outline(shape, x, y, width, height):
    sheet = Image.new("1", (2 * _SIDE, 2 * _SIDE))
    pen = ImageDraw.Draw(sheet)
    x, y, w, h = (x + 0.5) * _SIDE, (y + 0.5) * _SIDE, width * _SIDE / 2, height * _SIDE / 2
    w, h = w - 0.5, h - 0.5  # Pillow fills both ends of a span
    if shape in ("square", "rectangle"):
        pen.rectangle([x - w, y - h, x + w, y + h], 1)
    elif shape in ("circle", "ellipse"):
        pen.ellipse([x - w, y - h, x + w, y + h], 1)
    elif shape == "semicircle":
        pen.pieslice([x - w, y - 3 * h, x + w, y + h], 0, 180, 1)
    elif shape == "cross":
        pen.rectangle([x - w, y - h / 3, x + w, y + h / 3], 1)
        pen.rectangle([x - w / 3, y - h, x + w / 3, y + h], 1)
    else:
        sides = 3 if shape == "triangle" else 5
        radius = 2 * h / (1 + math.cos(math.pi / sides))
        angles = [math.tau * corner / sides for corner in range(sides)]
        centre = y + h - radius
        pen.polygon([(x + radius * math.sin(t), centre + radius * math.cos(t)) for t in angles], 1)
    return np.asarray(sheet)
