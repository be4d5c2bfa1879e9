"""Examples from the rows of the data format."""

import difflib
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from groundling.data.schema import SUPERVISION_FIELDS, Example, Scene, tidy_name, whole_number
from groundling.errors import GroundlingError
from groundling.files.paths import locate

SCENE_FIELDS = ("image", "boxes", "images", "objects", "names", "parents", "scores")
EXAMPLE_FIELDS = ("text", *SUPERVISION_FIELDS, "split", "group", "id", "tags", "annotations")
FIELDS = SCENE_FIELDS + EXAMPLE_FIELDS
_FIELD_SET = frozenset(FIELDS)

# Spreadsheets save TRUE and FALSE in the language of their menus.
_TRUE = "true t yes y 1 wahr vrai verdadero verdadeiro vero waar sant prawda doğru истина"
_FALSE = "false f no n 0 falsch faux falso onwaar falskt fałsz yanliş yanlış ложь"
_LABELS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def field_name(written: str) -> str:
    """A key or a column heading, with case, spacing and punctuation settled."""
    return re.sub(r"[\W_]+", "_", _plain(written)).strip("_") or _plain(written)


def canonical_row(row: object) -> Mapping[str, Any]:
    """`row` under the format's own field names. An unknown field is an error."""
    if not isinstance(row, dict | Mapping):
        raise GroundlingError(
            f'expected one JSON object, such as {{"image": ..., "text": ...}}, not {row!r:.40}'
        )
    if row.keys() <= _FIELD_SET:
        return row
    renamed: dict[str, Any] = {}
    for written, value in row.items():
        name = field_name(written)
        if name not in FIELDS:
            close = difflib.get_close_matches(name, FIELDS, n=1)
            hint = f"did you mean `{close[0]}`?" if close else "put extras under `annotations`"
            raise GroundlingError(f"unknown field `{written:.60}`; {hint}")
        if name in renamed:
            raise GroundlingError(f"the field `{name}` is repeated; keep one")
        renamed[name] = value
    return renamed


def scene_from_row(row: Mapping[str, Any], folder: Path) -> Scene:
    """The scene in a row whose paths are relative to `folder`."""
    row = canonical_row(row)
    fields = {name: row.get(name) for name in SCENE_FIELDS}
    fields["image"] = _image(fields["image"], folder)
    if isinstance(fields["images"], list):
        fields["images"] = [_image(image, folder) for image in fields["images"]]
    if isinstance(fields["names"], list):
        fields["names"] = [tidy_name(one) if type(one) is str else one for one in fields["names"]]
    if isinstance(fields["parents"], list):
        fields["parents"] = [*map(_index, fields["parents"])]
    return Scene(**fields)


def example_from_row(row: Mapping[str, Any], scene: Scene, source: str) -> Example:
    fields = {name: row[name] for name in EXAMPLE_FIELDS if row.get(name) is not None}
    if type(text := fields.get("text")) is str:
        fields["text"] = text.replace("\N{NO-BREAK SPACE}", " ")
    for name in ("group", "id"):
        # Data frames write whole numbers as 7.0.
        if type(key := fields.get(name)) is float and key.is_integer():
            fields[name] = int(key)
    if type(group := fields.get("group")) is str:
        fields["group"] = unicodedata.normalize("NFC", group)
    if type(fields.get("label", True)) is not bool:
        fields["label"] = _label(fields["label"])
    if type(target := fields.get("target", 0)) is not int:
        fields["target"] = [*map(_index, target)] if isinstance(target, list) else _index(target)
    return Example(scene, **fields, source=source)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _image(image: object, folder: Path) -> object:
    return locate(image, folder) if isinstance(image, str) and image.strip() else image


def _label(value: object) -> bool:
    text = re.sub(r"(?<=^[01])[.,]0+$", "", _plain(str(value)))
    label = _LABELS.get(text, _LABELS.get(str(whole_number(text))))
    if label is None:
        raise GroundlingError(
            f"`label` must be true or false (or yes or no, 1 or 0), not {value!r:.60}"
        )
    return label


def _index(value: object) -> object:
    """A whole number however it is spelt. Anything else is left for `Example` to refuse."""
    if not isinstance(value, str | float):
        return value
    text = _plain(str(value))
    if match := re.fullmatch(r"(-?\d{1,9})(\.0+|,00+)?", text):
        return int(match[1])
    if "e" in text and (index := whole_number(text)) is not None:
        return index
    if re.fullmatch(r"\d+( *[,; ] *\d+)+", text):
        raise GroundlingError(
            f"the target {value!r:.60} could be one number or several; "
            "write one index as 2, and a set of referents in brackets, as [2, 0]"
        )
    return value
