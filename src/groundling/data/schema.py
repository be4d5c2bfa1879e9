"""`Scene` and `Example`, checked when they are made."""

import math
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from groundling.errors import GroundlingError
from groundling.files import limits

ImageSource: TypeAlias = str | os.PathLike[str] | Image.Image | NDArray[Any]
Box: TypeAlias = Sequence[float]
"""x0, y0, x1, y1 in pixels from the top left, after EXIF rotation."""
Attributes: TypeAlias = Mapping[str, str | bool | float | Sequence[float]]

SPLITS = ("train", "validation", "test")
SUPERVISION_FIELDS = ("label", "target", "answer")
_NO_TAGS = ()
_LONGEST_ANSWER = 200
_NUMERAL = re.compile(r"[-+−]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_SPLIT_ALIASES = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


@dataclass(frozen=True, eq=False, kw_only=True, slots=True, weakref_slot=True)
class Scene:
    """What a sentence is about: one `image` with `boxes`, several `images`, or `objects`.

    `names` gives a class name for each region, and `scores` a detector's confidence from 0 to 1.
    Only `english`, and models trained from it, read these two.
    `parents` gives, for each region, the index of the region that holds it, or None.
    """

    image: ImageSource | None = None
    boxes: Sequence[Box] | None = None
    images: Sequence[ImageSource] | None = None
    objects: Sequence[Attributes] | None = None
    names: Sequence[str] | None = None
    parents: Sequence[int | None] | None = None
    scores: Sequence[float] | None = None

    def __post_init__(self) -> None:
        given = [name for name in ("image", "images", "objects") if getattr(self, name) is not None]
        if len(given) != 1:
            raise GroundlingError(
                "a scene needs exactly one of `image`, `images` and `objects`, "
                f"but has {' and '.join(given) or 'none'}"
            )
        if self.image is not None:
            _check_image(self.image, "image")
        if self.boxes is not None:
            if self.image is None:
                raise GroundlingError("`boxes` needs an `image`")
            object.__setattr__(self, "boxes", check_boxes(self.boxes))
        if self.images is not None:
            object.__setattr__(self, "images", tuple(_as_list(self.images, "`images`")))
            for image in self.images:
                _check_image(image, "images")
        if self.objects is not None:
            objects = _as_list(self.objects, "`objects`")
            object.__setattr__(self, "objects", tuple(_object(o, i) for i, o in enumerate(objects)))
        if self.names is not None:
            self._check_names(_as_list(self.names, "`names`"))
        if self.parents is not None:
            object.__setattr__(self, "parents", _parents(self.parents, self.region_count))
        if self.scores is not None:
            object.__setattr__(self, "scores", _scores(self.scores, self.region_count))

    def _check_names(self, names: list[Any]) -> None:
        if not all(isinstance(name, str) for name in names):
            raise GroundlingError("`names` must be a list of strings")
        if len(names) != self.region_count:
            raise GroundlingError(
                f"`names` has {len(names)} entries for {self.region_count or 0} boxes or objects; "
                "give one name for each"
            )
        object.__setattr__(self, "names", tuple(names))

    @property
    def region_count(self) -> int | None:
        """The number of candidates, or None for a picture whose regions are yet to be found."""
        for regions in (self.boxes, self.images, self.objects):
            if regions is not None:
                return len(regions)
        return None


@runtime_checkable
class Prepared(Protocol):
    """What `Grounder.prepare` returns, as far as the data needs to know it."""

    @property
    def scene(self) -> Scene: ...
    @property
    def box_source(self) -> str | None: ...


@dataclass(frozen=True, eq=False, slots=True)
class Example:
    """One sentence about one scene, with a `label`, `target` or `answer` if it is for learning.

    An integer `target` is a forced choice. A list is the complete set of referents.
    An `answer` is a count or a word; digits, such as "3", mean the count.
    `source` says where the example came from, for error messages.
    A prepared scene may be given: it is kept as `prepared`, and `scene` is the scene in it.
    """

    scene: Scene
    text: str | None = None
    label: bool | None = None
    target: int | Sequence[int] | None = None
    split: str | None = None
    group: str | int | None = None
    id: str | int | None = None
    tags: Sequence[str] = _NO_TAGS
    annotations: Mapping[str, Any] = field(default_factory=dict)
    source: str | None = field(default=None, repr=False)
    answer: int | str | None = None
    prepared: Prepared | None = field(default=None, init=False, repr=False)

    if TYPE_CHECKING:  # The first argument takes more types than its field holds.

        def __init__(self, scene: Scene | Prepared, *values: Any, **named: Any) -> None: ...

    def __post_init__(self) -> None:
        given: object = self.scene
        if not isinstance(given, Scene):
            if not (isinstance(given, Prepared) and isinstance(given.scene, Scene)):
                raise GroundlingError(f"`scene` must be a Scene, not {type(given).__name__}")
            object.__setattr__(self, "prepared", given)
            object.__setattr__(self, "scene", given.scene)
        if self.text is not None:
            check_text(self.text)
        self._check_supervision()
        if self.split is not None:
            object.__setattr__(self, "split", split_name(self.split))
        for name in ("group", "id"):
            value = getattr(self, name)
            if value is None or type(value) is int or isinstance(value, str):
                continue
            if isinstance(value, bool) or not isinstance(value, int | np.integer):
                raise GroundlingError(f"`{name}` must be a string or an integer, not {value!r:.60}")
            object.__setattr__(self, name, int(value))
        if self.tags is not _NO_TAGS:
            object.__setattr__(self, "tags", _tags(self.tags))
        if type(self.annotations) is not dict and not isinstance(self.annotations, Mapping):
            raise GroundlingError("`annotations` must map names to values")

    def _check_supervision(self) -> None:
        if (self.label is None) + (self.target is None) + (self.answer is None) < 2:
            given = [f"`{name}`" for name in SUPERVISION_FIELDS if getattr(self, name) is not None]
            raise GroundlingError(f"give {given[0]} or {given[1]}, not both")
        if self.supervised and self.text is None:
            raise GroundlingError(
                "the sentence is empty or missing; a `label`, `target` or `answer` needs a `text`"
            )
        if self.label is not None and type(self.label) is not bool:
            if not isinstance(self.label, np.bool_):
                raise GroundlingError(f"`label` must be true or false, not {self.label!r}")
            object.__setattr__(self, "label", bool(self.label))
        if self.target is not None:
            object.__setattr__(self, "target", _target(self.target, self.scene.region_count))
        if self.answer is not None:
            object.__setattr__(self, "answer", check_answer(self.answer))

    @property
    def supervised(self) -> bool:
        return self.label is not None or self.target is not None or self.answer is not None


def check_boxes(boxes: object) -> tuple[Box, ...]:
    listed = _as_list(boxes, "`boxes`")
    if listed and isinstance(listed[0], Real):
        raise GroundlingError(
            "`boxes` must be a list of boxes; write even one as [[x0, y0, x1, y1]]"
        )
    return tuple(_box(box, index) for index, box in enumerate(listed))


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise GroundlingError(f"`text` must be a string, not {text!r:.60}")
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise GroundlingError(
            f"the sentence has {len(text):,} characters, and the limit is "
            f"{limits.MAX_TEXT_CHARACTERS:,}; give one sentence in each row"
        )
    if not text.strip():
        raise GroundlingError("the sentence is empty; give `text` at least one word")
    if not text.isascii() and _UNDECODED_BYTE.search(text):
        raise GroundlingError(
            f"the sentence {text!r:.60} has bytes that are not text; set the terminal to UTF-8"
        )


def check_answer(answer: object) -> int | str:
    """An answer as a count, however that is written, or else as a word with tidy spaces."""
    if isinstance(answer, bool | np.bool_):
        raise GroundlingError("`answer` is a count or a word; give true or false as `label`")
    if isinstance(answer, str):
        word = tidy_name(answer)
        if not 0 < len(word) <= _LONGEST_ANSWER:
            raise GroundlingError(f"`answer` must have 1 to {_LONGEST_ANSWER} characters")
        if not _NUMERAL.fullmatch(word):
            return word
        if (count := whole_number(word)) is not None and count >= 0:
            return count
    elif isinstance(answer, Real) and not answer < 0 and answer < 1e9 and answer % 1 == 0:
        return int(float(answer))
    raise GroundlingError(
        f"`answer` must be a word, or a whole number from 0 to 999999999, not {answer!r:.60}"
    )


def tidy_name(name: str) -> str:
    """One spelling for names that differ only in spaces or in how accents are coded."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def whole_number(text: str) -> int | None:
    """The integer in text such as 2, 2.0, 2,00 or 2E+00. None if 1.000 could be a thousand."""
    text = unicodedata.normalize("NFKC", text).strip().replace(",", ".")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.000", text):
        return None
    if re.fullmatch(r"[-+]?\d{1,9}(\.\d*)?([eE][-+]?0*\d)?", text) and float(text).is_integer():
        return int(float(text))
    return None


def split_name(name: object) -> str:
    """The canonical name of a split."""
    if isinstance(name, str) and name in SPLITS:
        return name
    folded = unicodedata.normalize("NFKC", str(name)).strip().lower()
    folded = _SPLIT_ALIASES.get(folded, folded)
    if folded not in SPLITS:
        raise GroundlingError(f"unknown split {name!r:.60}; use train, validation or test")
    return folded


def _as_list(value: object, what: str) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, np.ndarray) and value.ndim:
        return list(value)
    raise GroundlingError(f"{what} must be a list, not {value!r:.60}")


def _tags(tags: object) -> tuple[str, ...]:
    listed = [tags] if isinstance(tags, str) else _as_list(tags, "`tags`")
    if not all(isinstance(tag, str) for tag in listed):
        raise GroundlingError("`tags` must be a list of strings")
    return tuple(listed)


def _check_image(image: object, name: str) -> None:
    if not isinstance(image, str | os.PathLike | Image.Image | np.ndarray) or (
        isinstance(image, str) and not image.strip()
    ):
        raise GroundlingError(f"`{name}` takes a path, a PIL image or an array, not {image!r:.60}")


def _number(value: Any, what: str) -> float:
    if type(value) not in (float, int) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise GroundlingError(f"{what} must be a number, not {value!r:.60}")
    # Models compute in 32 bits, where anything larger is infinite.
    if not -1e38 < value < 1e38:
        kind = "too large" if isinstance(value, int) or math.isfinite(value) else "not finite"
        raise GroundlingError(f"{what} is {kind} ({value!r:.30}); give a finite number")
    return float(value)


def _box(box: object, index: int) -> tuple[float, ...]:
    what = f"box {index}"
    corner = f"a corner of {what}"
    corners = tuple([_number(value, corner) for value in _as_list(box, what)])
    if len(corners) != 4:
        raise GroundlingError(f"{what} has {len(corners)} numbers; give x0, y0, x1, y1")
    if corners[2] <= corners[0] or corners[3] <= corners[1]:
        raise GroundlingError(
            f"{what} {list(corners)} is empty or has reversed corners; "
            "give x0, y0, x1, y1 with x0 < x1 and y0 < y1"
        )
    return corners


def _object(attributes: object, index: int) -> dict[str, Any]:
    if not isinstance(attributes, Mapping):
        raise GroundlingError(f"object {index} must map attribute names to values")
    checked: dict[str, Any] = {}
    for name, value in attributes.items():
        what = f"`{name}` of object {index}"
        if isinstance(value, str | bool):
            checked[str(name)] = value
        elif isinstance(value, np.bool_):
            checked[str(name)] = bool(value)
        elif isinstance(value, list | tuple | np.ndarray):
            checked[str(name)] = tuple(_number(item, what) for item in _as_list(value, what))
        elif value is not None:
            checked[str(name)] = _number(value, what)
    return checked


def _scores(scores: object, region_count: int | None) -> tuple[float, ...]:
    listed = [_number(score, "each of `scores`") for score in _as_list(scores, "`scores`")]
    if len(listed) != region_count:
        raise GroundlingError(
            f"`scores` has {len(listed)} entries for {region_count or 0} boxes or objects; "
            "give one confidence for each"
        )
    for region, score in enumerate(listed):
        if not 0 <= score <= 1:
            raise GroundlingError(
                f"`scores` gives region {region} the confidence {score:g}; give a number from "
                "0 to 1, and divide a percentage by 100"
            )
    return tuple(listed)


def _parents(parents: object, region_count: int | None) -> tuple[int | None, ...]:
    listed = _as_list(parents, "`parents`")
    if len(listed) != region_count:
        raise GroundlingError(
            f"`parents` has {len(listed)} entries for {region_count or 0} boxes or objects; "
            "give one for each, with null where nothing holds it"
        )
    for region, parent in enumerate(listed):
        is_index = isinstance(parent, int | np.integer) and not isinstance(parent, bool)
        if parent is not None and not (is_index and 0 <= parent < len(listed)):
            raise GroundlingError(
                f"`parents` gives region {region} the holder {parent!r:.40}; give an index from "
                f"0 to {len(listed) - 1}, or null where nothing holds it"
            )
    reaches_the_top: set[int | None] = {None}
    for region in range(len(listed)):
        chain = set()
        while region not in reaches_the_top:
            if region in chain:
                raise GroundlingError(
                    f"`parents` has a cycle: region {region} holds itself, directly or through "
                    "others; give the outermost holder null"
                )
            chain.add(region)
            region = listed[region]
        reaches_the_top |= chain
    return tuple(None if parent is None else int(parent) for parent in listed)


def _target(target: object, region_count: int | None) -> int | tuple[int, ...]:
    forced_choice = isinstance(target, Integral)
    listed = isinstance(target, list | tuple | np.ndarray)
    indices: list[Any] = _as_list(target, "`target`") if listed else [target]
    for index in indices:
        if isinstance(index, bool) or not isinstance(index, Integral):
            raise GroundlingError(
                f"`target` must be an index or a list of them, not {target!r:.60}"
            )
        if region_count is None:
            raise GroundlingError("a `target` needs `boxes` to point into")
        if not 0 <= int(index) < region_count:
            raise GroundlingError(
                f"target {index} is out of range: the scene has {region_count} candidates, "
                "counted from 0"
            )
    return int(indices[0]) if forced_choice else tuple(sorted({int(i) for i in indices}))
