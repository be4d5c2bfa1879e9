"""Finds the original ShapeWorld's example sets and NLVR's files, anywhere under a folder."""

from contextlib import suppress
from pathlib import Path

from groundling.errors import GroundlingError
from groundling.files.reading import read_json_lines

ORIGINAL_SETS = (
    "quantification-count",
    "quantification-ratio",
    "selection-positive",
    "selection-superlative",
    "logical-existential",
    "relational-full",
)
NEEDS = {
    "shapeworld": "the example sets of github.com/AlexKuhnle/ShapeWorld",
    "nlvr": "train.json and dev.json of github.com/lil-lab/nlvr",
}


def find_files(task: str, data: Path | None) -> dict[str, str]:
    """The places of the task's parts, by name. Empty if what it needs is not there."""
    if data is None:
        return {}
    return _original_sets(data.resolve()) if task == "shapeworld" else _nlvr(data.resolve())


def _original_sets(data: Path) -> dict[str, str]:
    folders = {path.parent.name: path.parent for path in sorted(data.rglob("agreement.txt"))}
    return {name: str(folders[name]) for name in ORIGINAL_SETS if name in folders}


def _nlvr(data: Path) -> dict[str, str]:
    found = {
        part: str(path)
        for part in ("train", "dev")
        for path in sorted(data.rglob(f"{part}.json*"), reverse=True)
        if _is_nlvr(path)
    }
    return found if len(found) == 2 else {}


def _is_nlvr(path: Path) -> bool:
    """Other corpora have files of the same names."""
    with suppress(GroundlingError):
        for _, row in read_json_lines(path):
            return isinstance(row, dict) and "structured_rep" in row
    return False
