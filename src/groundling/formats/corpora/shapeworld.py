"""Agreement data made by the original ShapeWorld (Kuhnle and Copestake 2017)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundling.data.images import load_image
from groundling.data.schema import Example, Scene, check_text
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.formats.corpora.shapeworld_shards import Shard, find_shards

_INSET_PIXELS = 2
_LABELS = {"1.0": True, "1": True, "0.0": False, "0": False}
# For the values -1 and +1. The generator tags its relations with the same names.
_RELATION_TAGS = {
    "x-rel": ("left", "right"),
    "y-rel": ("above", "below"),
    "z-rel": ("behind", "front"),
    "size-rel": ("smaller", "bigger"),
    "shade-rel": ("darker", "lighter"),
    "shape-rel": ("different-shape", "same-shape"),
    "color-rel": ("different-color", "same-color"),
    "proximity-rel": ("closer", "farther"),
}


def read_shapeworld(path: Path) -> list[Example]:
    """Every caption of a specification, a folder in either layout, or a single shard.

    Boxes and names come from `world_model.json` and tags from `caption_model.json`, where
    those exist. Only the managed layout has splits.
    """
    return list(iter_shapeworld(path))


def iter_shapeworld(path: Path) -> Iterator[Example]:
    """As `read_shapeworld`, with one shard in memory at a time."""
    for shard in find_shards(Path(path)):
        yield from _shard_examples(Shard(shard))


def _shard_examples(shard: Shard) -> Iterator[Example]:
    labels = _labels(shard)
    captions = shard.lines("caption.txt")
    count, label_count = len(labels), sum(map(len, labels))
    if len(captions) not in (count, label_count):
        raise GroundlingError(
            f"{shard.path}: caption.txt has {len(captions)} captions for the {label_count} "
            "labels of agreement.txt; restore the one that is cut off"
        )
    # An instance is one picture with its captions, or one caption with several pictures.
    several_pictures = len(captions) != label_count
    worlds = shard.models("world_model.json", count)
    trees = shard.models("caption_model.json", count)
    unread = iter(captions)
    for index, instance in enumerate(labels):
        for alternative, label in enumerate(instance):
            if alternative == 0 or not several_pictures:
                number, text = next(unread)
            if alternative == 0 or several_pictures:
                picture = shard.picture(index, count, alternative if several_pictures else None)
                where = f"{shard.path / 'world_model.json'}, instance {index}"
                scene = _scene(picture, _pick(worlds[index], alternative, where), where)
            where = f"{shard.path / 'caption_model.json'}, instance {index}"
            source = f"{shard.path / 'caption.txt'}, row {number}"
            with located(source):
                check_text(text)
            yield Example(
                scene,
                text,
                label=label,
                split=shard.split,
                tags=_tags(_pick(trees[index], alternative, where), where),
                source=source,
            )


def _labels(shard: Shard) -> list[list[bool]]:
    labels = []
    for number, line in shard.lines("agreement.txt"):
        try:
            labels.append([_LABELS[value.strip()] for value in line.split(";")])
        except KeyError as error:
            raise GroundlingError(
                f"{shard.path / 'agreement.txt'}, row {number}: {error} is not 1.0 or 0.0"
            ) from error
    if not labels:
        raise GroundlingError(f"{shard.path / 'agreement.txt'} is empty; restore it")
    return labels


def _pick(model: Any, alternative: int, where: str) -> Any:
    if not isinstance(model, list):
        return model
    if alternative >= len(model):
        raise GroundlingError(f"{where}: there are fewer entries than labels in agreement.txt")
    return model[alternative]


def _scene(picture: Path | NDArray[np.uint8], world: Any, where: str) -> Scene:
    if world is None:
        return Scene(image=picture)
    width, height = load_image(picture).size
    try:
        boxes, names = [], []
        for entity in world["entities"]:
            corners = [entity["bounding_box"][corner] for corner in ("topleft", "bottomright")]
            boxes.append(
                [v for c in corners for v in (_pixel(c["x"], width), _pixel(c["y"], height))]
            )
            names.append(f"{entity['color']['name']} {entity['shape']['name']}")
        return Scene(image=picture, boxes=boxes, names=names)
    except (KeyError, TypeError, OverflowError, GroundlingError) as error:
        raise _malformed(where, error) from error


def _pixel(coordinate: float, size: int) -> float:
    """The unit square is inset: the outermost pixels sample two pixels' width beyond it."""
    index = (coordinate * size + _INSET_PIXELS) * (size - 1) / (size + 2 * _INSET_PIXELS)
    return round(min(max(index + 0.5, 0.0), float(size)), 2)


def _tags(tree: Any, where: str) -> list[str]:
    if tree is None:
        return []
    try:
        if tree["component"] == "EntityType":
            return ["existential"]
        if tree["component"] != "Existential":
            return [str(tree["component"]).lower()]
        body, negated = tree["body"], False
        while body["predtype"] == "negation":  # +1 is a wrapper that does nothing
            body, negated = body["reference"], negated ^ (body["value"] == -1)
        predtype = body["predtype"]
        if predtype in ("attribute", "type"):
            tags = ["existential"]
        else:
            names = _RELATION_TAGS.get(predtype, (str(predtype),) * 2)
            tags = ["relational", names[body["value"] > 0]]
    except (KeyError, TypeError) as error:
        raise _malformed(where, error) from error
    return [*tags, "negated-relation"] if negated else tags


def _malformed(where: str, error: Exception) -> GroundlingError:
    cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
    return GroundlingError(f"{where}: {cause}; restore the file, or remove it to import without it")
