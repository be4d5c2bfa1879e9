"""The release as a dataset folder, with its zero-shot classes and its features inside."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groundling.data.metadata import METADATA_FILE, read_metadata
from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.files.outputs import staged_folder
from groundling.formats.corpora.chairs.release import Release, read_features, read_spellings
from groundling.formats.corpora.chairs.splits import Split, chair_ids, split_trials
from groundling.formats.corpora.chairs.trials import read_trials, read_zero_shot

logger = logging.getLogger(__name__)

ZERO_SHOT = "zero-shot"
VGG = "vgg16-shapenet.npz"
POINT_CLOUDS = "point-clouds.npz"


@dataclass(frozen=True)
class Imported:
    trials: int
    zero_shot_trials: int
    feature_files: list[str]


def import_chairs(
    source: Path,
    out: Path,
    *,
    split: Split = Split.GAME,
    seed: int = 0,
    all_trials: bool = False,
    force: bool = False,
) -> Imported:
    """Rows point to the release's pictures. Each chair's features are stored once, by name."""
    metadata = {"imported_from": "chairs", "split": split, "seed": seed, "all_trials": all_trials}
    with staged_folder(out, marker=METADATA_FILE, force=force) as stage:
        if (out / METADATA_FILE).exists() and "format_version" not in read_metadata(out):
            raise GroundlingError(f"{out} is not an earlier output; choose another path")
        release = Release.find(source)
        spellings = read_spellings(release.spellings)
        trials = split_trials(read_trials(release, spellings, all_trials=all_trials), split, seed)
        write_dataset(trials, stage, metadata=metadata)
        zero_shot = read_zero_shot(release, spellings) if _has(release.zero_shot) else []
        if zero_shot:
            write_dataset(zero_shot, stage / ZERO_SHOT, metadata={"imported_from": "chairs"})
        one_for_each_scene = {trial.scene: trial for trial in trials}.values()
        chairs = sorted({chair for trial in one_for_each_scene for chair in chair_ids(trial)})
        names = [f"{chair}/{release.chair_picture(chair).name}" for chair in chairs]
        files = {VGG: release.vgg, POINT_CLOUDS: release.point_clouds}
        files = {name: path for name, path in files.items() if _has(path)}
        for name, path in files.items():
            np.savez(stage / name, names=names, features=read_features(path, chairs))
    return Imported(len(trials), len(zero_shot), list(files))


def _has(path: Path) -> bool:
    if not path.is_file():
        logger.warning(f"there is no {path}, so the import does without it")
    return path.is_file()
