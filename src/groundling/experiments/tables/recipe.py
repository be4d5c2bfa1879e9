"""Tables 1 and 2 of Buch, Fei-Fei and Goodman (section 4.2), on the user's Chairs-in-Context."""

import hashlib
import logging
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from groundling.data.metadata import ROWS_FILE
from groundling.encoders.regions.pretrained import RESNET
from groundling.errors import GroundlingError
from groundling.experiments.furniture.games import TOPICS_FILE, write_furniture
from groundling.experiments.routing.tasks import FIRST_SEED
from groundling.experiments.runs import CONJUNCTIVE, Result, Settings, Table, run_all
from groundling.experiments.tables.runs import (
    QUICK_CONFIG,
    QUICK_SIZES,
    mean,
    prefix,
    train_and_mark,
    untrained_resnet,
)
from groundling.formats.corpora.chairs.importer import VGG, ZERO_SHOT, import_chairs
from groundling.formats.corpora.chairs.release import Release

logger = logging.getLogger(__name__)

RESNET_101 = "microsoft/resnet-101"
OWN_VGG = "vgg16.npz"
"""ImageNet's VGG16 features, which the release lacks. The user may put them in its folder."""
_VGG_SN, _VGG, _RESNET = "VGG16-SN", "VGG16", "Res101"
_FEWEST_REAL_TRIALS = 70_000
"""The corpus has 78,782 trials, of which people got about 96% right."""
_CLASSES = ("lamp", "bed", "table", "sofa")


@dataclass(frozen=True)
class Row:
    model: str
    features: str
    paper: tuple[float, ...] = ()
    listener: str = "literal"


TABLE_1 = {
    "shapeglot": Row("shapeglot", _VGG_SN, (0.812, 0.008)),
    "shapeglot-attention": Row("shapeglot-attention", _VGG_SN, (0.817, 0.008)),
    "lstm-attention": Row("lstm-attention", _VGG_SN, (0.731, 0.012)),
    "poe": Row("poe", _VGG_SN, (0.752, 0.009)),
    "nmn": Row("nmn", _VGG_SN, (0.763, 0.023)),
    "mac": Row("mac", _VGG_SN, (0.818, 0.013)),
    "nes-vgg16": Row("nes", _VGG, (0.842, 0.005)),
    "nes-vgg16-sn": Row("nes", _VGG_SN, (0.856, 0.005)),
    "nes-res101": Row("nes", _RESNET, (0.853, 0.011)),
    "nes-plus": Row("nes-plus", _RESNET, (0.870, 0.009)),
    "nes-pragmatic": Row("nes", _RESNET, listener="pragmatic"),
}
"""The paper gives an accuracy and its ±."""
TABLE_2 = {
    "shapeglot-attention": Row("shapeglot-attention", _RESNET, (0.501, 0.564, 0.637, 0.536, 0.560)),
    "poe": Row("poe", _RESNET, (0.422, 0.466, 0.587, 0.483, 0.490)),
    "nmn": Row("nmn", _RESNET, (0.462, 0.492, 0.572, 0.532, 0.515)),
    "mac": Row("mac", _RESNET, (0.533, 0.531, 0.632, 0.551, 0.567)),
    "nes-vgg16": Row("nes", _VGG, (0.544, 0.578, 0.693, 0.588, 0.601)),
    "nes-res101": Row("nes", _RESNET, (0.573, 0.589, 0.715, 0.610, 0.622)),
    "nes-plus": Row("nes-plus", _RESNET),
    "nes-pragmatic": Row("nes", _RESNET, listener="pragmatic"),
}
"""The paper gives each of `_CLASSES` and their mean. The release has no features for them."""


@dataclass(frozen=True)
class _Measured:
    """`marks[row]` holds each seed's marks, and is empty for a row that could not be run."""

    marks: Mapping[str, list[dict[str, bool]]]
    inputs: Mapping[str, str]
    beside_paper: bool

    def title(self, subject: str) -> str:
        caveat = (
            "" if self.beside_paper else ". A stand-in run, so the paper's figures are left out"
        )
        return f"{subject}: accuracy ± its standard deviation over seeds; chance is 0.333{caveat}"


def table_1(settings: Settings) -> Result:
    measured = _measure(TABLE_1, "chairs", settings)
    rows, data = [], {}
    for name, seeds in measured.marks.items():
        row = TABLE_1[name]
        data[name] = [mean([*marks.values()]) for marks in seeds]
        paper = "{:.3f} ± {:.3f}".format(*row.paper) if row.paper else None
        cells = [name, measured.inputs[row.features], len(seeds), _spread(data[name])]
        rows.append(cells + [paper] * measured.beside_paper)
    columns = ["Listener", "Input", "Seeds", "Accuracy"] + ["Paper"] * measured.beside_paper
    return Result([Table(measured.title("Held-out games"), columns, rows)], data)


def table_2(settings: Settings) -> Result:
    measured = _measure(TABLE_2, ZERO_SHOT, settings)
    rows: list[list[Any]] = []
    data = {}
    for name, seeds in measured.marks.items():
        row = TABLE_2[name]
        by_seed = [_by_class(marks) for marks in seeds]
        data[name] = {k: [one[k] for one in by_seed if k in one] for k in (*_CLASSES, "all")}
        cells = map(_spread, data[name].values())
        rows.append([name, measured.inputs[row.features], len(seeds), *cells])
        if measured.beside_paper and row.paper:
            features = row.features if row.model == "nes" else "not stated"
            rows.append(["  paper", features, None, *(f"{one:.3f}" for one in row.paper)])
    columns = ["Listener", "Input", "Seeds", *map(str.capitalize, _CLASSES), "All"]
    return Result([Table(measured.title("Classes never seen in training"), columns, rows)], data)


def _measure(table: Mapping[str, Row], part: str, settings: Settings) -> _Measured:
    rows = {name: table[name] for name in settings.chosen(table)}
    folder, release = settings.out.resolve(), _release(settings)
    data = folder / "data"
    imported = import_chairs(release.folder, data, seed=FIRST_SEED, force=True)
    if part == ZERO_SHOT and not imported.zero_shot_trials:
        raise GroundlingError(f"this table needs the trials in {release.zero_shot}; unzip them")
    generated = (release.folder / TOPICS_FILE).is_file()
    beside_paper = not settings.quick and not generated and imported.trials >= _FEWEST_REAL_TRIALS

    files = {_VGG_SN: data / VGG} if VGG in imported.feature_files else {}
    if (release.folder / OWN_VGG).is_file():
        files[_VGG] = release.folder / OWN_VGG
    encoders = {name: str(path) for name, path in files.items()}
    inputs = {_VGG_SN: "thumbnails" if generated else _VGG_SN, _VGG: _VGG, _RESNET: _RESNET}
    encoders[_RESNET] = RESNET_101
    if settings.quick and any(row.features == _RESNET for row in rows.values()):
        encoders[_RESNET], inputs[_RESNET] = untrained_resnet(folder / "resnet"), "untrained"
    elif generated:
        encoders[_RESNET], inputs[_RESNET] = RESNET, "Res50"
    config: dict[str, Any] = dict(QUICK_CONFIG) if settings.quick else {}
    if glove := sorted(release.folder.glob("glove*.txt")):
        config["word_vectors"] = str(glove[0])
        logger.info(f"Words start from {glove[0]}")

    runs: dict[str, dict[str, Any]] = {}
    runs_of_row: dict[str, list[str]] = {name: [] for name in rows}
    pragmatic = {(row.model, row.features) for row in table.values() if row.listener != "literal"}
    tables = [path for path in (data / ROWS_FILE, data / ZERO_SHOT / ROWS_FILE) if path.is_file()]
    for name, row in rows.items():
        if row.features not in encoders:
            needed = release.folder / OWN_VGG if row.features == _VGG else release.vgg
            logger.warning(f"{name} is not run, since there is no {needed}")
            continue
        version = _digest([*tables, *filter(None, [files.get(row.features)])])
        count = settings.seeds or (3 if row.model.startswith("nes") and not settings.quick else 1)
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            key = f"{row.model}-{row.features.lower()}-{seed}"
            runs_of_row[name].append(key)
            runs[key] = {
                "data": str(data),
                "model": row.model,
                "seed": seed,
                "config": config | CONJUNCTIVE | {"encoder": encoders[row.features]},
                "out": str(folder / key),
                "zero_shot": bool(imported.zero_shot_trials) and row.features != _VGG_SN,
                "pragmatic": (row.model, row.features) in pragmatic,
                "version": version,
            }
    results = run_all(train_and_mark, runs, settings)
    marks = {
        name: [results[key]["marks"][rows[name].listener][part] for key in keys]
        for name, keys in runs_of_row.items()
    }
    return _Measured(marks, inputs, beside_paper)


def _release(settings: Settings) -> Release:
    if settings.data is not None:
        return Release.find(settings.data)
    if not settings.quick:
        raise GroundlingError(
            "this needs --data FOLDER, with the unzipped Chairs-in-Context release, which its "
            "authors give out through a form: see github.com/optas/shapeglot"
        )
    return write_furniture(settings.out.resolve() / "release", **QUICK_SIZES)


def _digest(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _by_class(marks: Mapping[str, bool]) -> dict[str, float]:
    """As in the paper, `all` is the mean over the classes."""
    hits: dict[str, list[bool]] = {}
    for key, hit in marks.items():
        hits.setdefault(prefix(key), []).append(hit)
    accuracies = {kind: mean(of_class) for kind, of_class in hits.items()}
    return accuracies | {"all": mean([*accuracies.values()])}


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.3f}" if values else "not run"
    return f"{mean(values):.3f} ± {statistics.stdev(values):.3f}"
