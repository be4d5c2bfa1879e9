"""Which format a file or a folder is in, judged by its content."""

from pathlib import Path

from groundling.data.metadata import METADATA_FILE, ROWS_FILE
from groundling.errors import GroundlingError
from groundling.files.reading import read_json
from groundling.formats.boxes.coco import is_results
from groundling.formats.boxes.cvat import CVAT_ROOT
from groundling.formats.boxes.export_folder import files_under
from groundling.formats.boxes.picture_index import IMAGE_SUFFIXES
from groundling.formats.boxes.readers import READERS
from groundling.formats.boxes.yolo import first_line, is_label_row
from groundling.formats.coco_output import is_our_output
from groundling.formats.documents import read_xml

DATASET, PICTURES = "dataset", "pictures"
FORMATS = (*READERS, PICTURES, DATASET)
_BY_XML_ROOT = {"annotation": "voc", CVAT_ROOT: "cvat"}
_YOLO_SETTINGS = (".yaml", ".yml", ".names")


def format_of(source: Path) -> str:
    """One of `FORMATS`. Any other file is a dataset, whose reader says what it lacks."""
    if source.is_dir():
        is_dataset = (source / ROWS_FILE).exists()
        return DATASET if is_dataset else _format_of_folder(source)
    suffix = source.suffix.lower()
    if not source.is_file() or source.name == METADATA_FILE:
        return DATASET
    if suffix in IMAGE_SUFFIXES:
        return PICTURES
    if suffix in _YOLO_SETTINGS or source.name.lower() == "classes.txt":
        return "yolo"
    try:
        return annotation_format(source) or DATASET
    except GroundlingError:
        if suffix == ".json" and first_line(source).endswith("}"):  # JSON Lines by another name
            return DATASET
        raise


def annotation_format(path: Path) -> str | None:
    """The name of the reader for one file, if any reads it."""
    match path.name.lower().removesuffix(".gz").rpartition(".")[2]:
        case "xml":
            return _BY_XML_ROOT.get(read_xml(path).tag)
        case "json":
            return json_format(read_json(path))
        case "txt" if is_label_row(first_line(path)):
            return "yolo"
    return None


def json_format(document: object) -> str | None:
    if is_results(document):
        return "coco"
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return None
    if "shapes" in first:
        return "labelme"
    if "data" in first and first.keys() & {"annotations", "completions", "predictions"}:
        return "label-studio"
    return "coco" if {"images", "categories"} <= first.keys() else None


def _format_of_folder(folder: Path) -> str:
    first_files: dict[str, Path] = {}
    damage = None
    for path in files_under(folder, (".json", ".xml", ".txt")):
        try:
            name = annotation_format(path)
        except GroundlingError as error:
            damage = damage or error
            continue
        if name is not None and not (name == "coco" and is_our_output(path)):
            first_files.setdefault(name, path)
    if len(first_files) > 1:
        seen = ", ".join(f"{name} ({path})" for name, path in first_files.items())
        raise GroundlingError(
            f"{folder} holds more than one format: {seen}; choose one, "
            f"as in --format {next(iter(first_files))}"
        )
    if not first_files and damage is not None:
        raise GroundlingError(f"{damage}. If it holds no boxes, pass --format {PICTURES}")
    return next(iter(first_files), PICTURES)
