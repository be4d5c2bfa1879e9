"""Which rows train, which validate and which are scored."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from random import Random

from groundling.data.schema import Example, Scene, split_name
from groundling.errors import GroundlingError

logger = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.1


def scene_keys(examples: Sequence[Example]) -> list[Hashable]:
    """For each row, a key that is equal where the pictures or the objects are."""
    keys = {scene: scene_key(scene) for scene in {example.scene for example in examples}}
    return [keys[example.scene] for example in examples]


def group_keys(examples: Sequence[Example]) -> list[Hashable]:
    """For each row, a key for its group or else its scene. The groups 7 and "7" are the same."""
    return [
        scene if row.group is None else ("group", str(row.group))
        for row, scene in zip(examples, scene_keys(examples), strict=True)
    ]


def scene_key(scene: Scene) -> Hashable:
    if scene.objects is not None:
        return repr(scene.objects)
    return _picture_keys(scene)


def unordered_scene_key(scene: Scene) -> Hashable:
    """Equal also where the same objects or pictures come in another order."""
    return frozenset(_picture_keys(scene) if scene.objects is None else map(repr, scene.objects))


def _picture_keys(scene: Scene) -> tuple[Hashable, ...]:
    pictures = [scene.image] if scene.images is None else scene.images
    return tuple(str(p) if isinstance(p, str | PathLike) else id(p) for p in pictures)


def for_training(examples: Sequence[Example], seed: int) -> list[Example]:
    """The supervised rows that are not for testing, each marked `train` or `validation`.

    Without a validation split, one is carved from the training rows, by group or else by scene.
    """
    rows = [example for example in examples if example.supervised and example.split != "test"]
    if all(row.split == "validation" for row in rows):
        if held_out := sorted({str(row.split) for row in examples if row.supervised}):
            raise GroundlingError(
                "there is nothing to train on: every supervised row is in the "
                f"{' or '.join(held_out)} split. Add rows to `train`, or draw new splits with "
                "`groundling split`"
            )
        raise GroundlingError(
            "there is nothing to train on: no row has a `text` with a `label`, `target` or "
            "`answer`. For boxes with names, `groundling describe` writes sentences. For a table "
            "of true sentences, use `groundling import table --all-true`"
        )
    _check_unsplit(examples)
    unanswered = [
        row for row in examples if row.text and not row.supervised and row.split != "test"
    ]
    if unanswered:
        logger.warning(
            f"{len(unanswered):,} sentence(s) have no `label`, `target` or `answer`, "
            f"and are left out. The first: {unanswered[0].source or repr(unanswered[0].text)}"
        )
    splits = [row.split or "train" for row in rows]
    if "validation" not in splits:
        splits = _carve(rows, Random(seed))
    return [
        row if row.split == split else replace(row, split=split)
        for row, split in zip(rows, splits, strict=True)
    ]


def for_scoring(examples: Sequence[Example], split: str | None) -> tuple[str, list[Example]]:
    """`choose_split` among the supervised rows."""
    rows = [example for example in examples if example.supervised]
    if not rows:
        raise GroundlingError("no row has a `label`, `target` or `answer` to score; use `predict`")
    return choose_split(rows, split)


def choose_split(rows: list[Example], split: str | None) -> tuple[str, list[Example]]:
    """The name and rows of a split: by default test, else validation, else all."""
    present = {row.split or "train" for row in rows}
    if split is None:
        split = next((name for name in ("test", "validation") if name in present), "all")
    if split == "all":
        return split, rows
    split = split_name(split)
    if split not in present:
        choices = ", ".join([*sorted(present), "all"])
        raise GroundlingError(f"there are no {split} rows to score; the splits are: {choices}")
    return split, [row for row in rows if (row.split or "train") == split]


def _check_unsplit(examples: Sequence[Example]) -> None:
    """A row without a split is trained on, so its group must not be held out."""
    held_out = {
        str(row.group): row.split
        for row in examples
        if row.group is not None and row.split in ("validation", "test")
    }
    for number, row in enumerate(examples, start=1):
        unsplit = row.split is None and row.group is not None and row.supervised
        if unsplit and (split := held_out.get(str(row.group))):
            raise GroundlingError(
                f"{row.source or f'row {number}'}: the group {row.group!r} crosses splits: it is "
                f"in {split}, but this row has no `split` and would be trained on; give it one"
            )


def _carve(rows: Sequence[Example], random: Random) -> list[str]:
    by_group = "group" if any(row.group is not None for row in rows) else "scene"
    for unit, keys in (
        (by_group, group_keys(rows)),
        ("scene", scene_keys(rows)),
        ("row", range(len(rows))),
    ):
        distinct = list(dict.fromkeys(keys))
        if len(distinct) > 1:
            held = set(random.sample(distinct, max(round(_VALIDATION_SHARE * len(distinct)), 1)))
            logger.info(f"No validation split: holding out {len(held)} of {len(distinct)} {unit}s")
            return ["validation" if key in held else "train" for key in keys]
    raise GroundlingError("one row is too few to train on, since some must validate")
