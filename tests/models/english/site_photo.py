"""A drawn building site with named boxes, and an encoder that sees only colours."""

import torch
from PIL import Image, ImageDraw, ImageStat
from torch.nn import functional

from groundling import Scene

COLOURS = {"red": (220, 0, 0), "green": (0, 200, 0), "blue": (0, 0, 220)}
SITE = [
    ("person", (40, 150, 110, 380), "red"),
    ("helmet", (55, 150, 95, 180), "red"),
    ("person", (200, 140, 280, 390), "blue"),
    ("person", (330, 170, 385, 370), "green"),
    ("helmet", (340, 170, 375, 195), "green"),
    ("truck", (430, 200, 640, 380), "blue"),
    ("traffic_cone", (500, 160, 530, 202), "red"),
]


def drawn(path, things=SITE, **fields):
    picture = Image.new("RGB", (640, 480), "gray")
    for _, box, colour in things:
        ImageDraw.Draw(picture).rectangle(box, COLOURS[colour])
    picture.save(path)
    names, boxes, _ = zip(*things, strict=True)
    return Scene(**{"image": path, "boxes": boxes, "names": names, **fields})


def see_colours(monkeypatch):
    def crops(_, picture, boxes):
        means = [ImageStat.Stat(picture.crop(tuple(box))).mean for box in boxes]
        return functional.normalize(functional.pad(torch.tensor(means), (0, 1), value=200.0))

    def texts(_, texts):
        said = [[0.3 * (colour in text.split()) for colour in COLOURS] for text in texts]
        return functional.normalize(functional.pad(torch.tensor(said), (0, 1), value=1.0))

    monkeypatch.setattr("groundling.encoders.siglip.Siglip.crops", crops)
    monkeypatch.setattr("groundling.encoders.siglip.Siglip.texts", texts)
