"""Where the release keeps its files, and what its pickles hold."""

import logging
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from groundling.errors import GroundlingError
from groundling.formats.arrays import read_npz
from groundling.formats.plain_pickle import read_pickles

logger = logging.getLogger(__name__)

CHAIR_CLASS = "03001627"
_MAIN = "main_data_for_chairs"
_ZERO_SHOT = "zero_shot_data_non_chairs"
_MAX_FEATURES = 8192


@dataclass(frozen=True)
class Release:
    """`folder` is the `data` folder that the release unzips to."""

    folder: Path

    @classmethod
    def find(cls, source: Path) -> Self:
        """From `data`, the folder above it, or anything inside it."""
        source = source.resolve()
        if not source.exists():
            raise GroundlingError(f"{source} does not exist; give the unzipped release's folder")
        if source.suffix.lower() == ".zip":
            raise GroundlingError(f"{source} is an archive; unzip it, and give its folder")
        for folder in (source, source / "data", *source.parents[:3]):
            if cls(folder).messages.is_file():
                return cls(folder)
        raise GroundlingError(
            f"{source} holds no {cls(Path()).messages}; give the unzipped release's folder"
        )

    @property
    def messages(self) -> Path:
        return self.folder / _MAIN / "language/shapenet_chairs.csv"

    @property
    def spellings(self) -> Path:
        return self.folder / _MAIN / "language/word_spell_manual_corrector_chairs.pkl"

    @property
    def vgg(self) -> Path:
        return self.folder / _MAIN / "pretrained_features/shapenet_chair_vgg_fc7_embedding.pkl"

    @property
    def point_clouds(self) -> Path:
        return self.vgg.with_name("shapenet_chair_pcae_128bneck_chamfer_embedding.npz")

    @property
    def zero_shot(self) -> Path:
        return self.folder / _ZERO_SHOT / "zsl_annotated_triplets.csv"

    def chair_picture(self, chair: str) -> Path:
        pictures = self.folder / _MAIN / "images/shapenet" / CHAIR_CLASS
        return pictures / chair / "image_p020_t337_r005.png"

    def zero_shot_picture(self, kind: str, piece: str) -> Path:
        return self.folder / _ZERO_SHOT / "images" / kind / piece / "model.png"


def bare_id(written: str) -> str:
    """A ShapeNet id, without a prefix such as `03001627_` or `far_980_a_`."""
    return written.rpartition("_")[2]


def read_spellings(path: Path) -> dict[str, str]:
    if not path.is_file():
        logger.warning(f"there is no {path}, so spellings are left as they are")
        return {}
    spellings = _dictionary(path)
    if not all(isinstance(meant, str | bytes) for meant in spellings.values()):
        raise GroundlingError(f"{path} must map words to words; use the release's own file")
    return {word: _text(meant) for word, meant in spellings.items()}


def read_features(path: Path, chairs: Collection[str]) -> NDArray[np.float32]:
    """[chair, feature], from the VGG pickle or the point clouds' .npz."""
    named = _latent_codes(path) if path.suffix == ".npz" else _dictionary(path)
    by_chair = {bare_id(name): vector for name, vector in named.items()}
    vectors: list[NDArray[Any]] = []
    for chair in chairs:
        vector = by_chair.get(chair)
        if isinstance(vector, list) and all(type(value) is float for value in vector):
            vector = np.array(vector)
        if not (
            isinstance(vector, np.ndarray)
            and vector.dtype.kind in "uif"
            and 1 <= vector.size <= _MAX_FEATURES
            and vector.size == (vectors[0] if vectors else vector).size
        ):
            raise GroundlingError(
                f"{path} has no vector of numbers, as long as the others, for the chair {chair}; "
                "download it again, or remove the file to do without its features"
            )
        vectors.append(vector.ravel())
    return np.array(vectors, np.float32)


def _dictionary(path: Path) -> dict[str, Any]:
    """The release's pickles hold a count, and then that many objects."""
    found = next((one for one in read_pickles(path) if isinstance(one, dict)), None)
    if found is None:
        raise GroundlingError(f"{path} holds no dictionary; use the release's own file")
    return {_text(key): value for key, value in found.items()}


def _latent_codes(path: Path) -> Mapping[str, Any]:
    arrays = read_npz(path)
    ids, codes = (arrays.get(name, np.empty(())) for name in ("model_ids", "latent_codes"))
    if ids.dtype.kind not in "US" or ids.ndim != 1 or codes.shape[:1] != ids.shape:
        raise GroundlingError(
            f"{path} must hold `model_ids` and as many `latent_codes`; use the release's own file"
        )
    return dict(zip(map(os.fsdecode, ids.tolist()), codes, strict=True))


def _text(value: str | bytes | int) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
