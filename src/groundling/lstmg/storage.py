"""LSTM-g models on disk. Importing this module needs neither Numba nor PyTorch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from groundling.errors import GroundlingError, first_problem
from groundling.files.outputs import recover
from groundling.files.reading import read_bytes, read_json
from groundling.worlds.microworld.world import World

if TYPE_CHECKING:
    from groundling.lstmg.listener import Listener
    from groundling.lstmg.network import Array

FORMAT_VERSION = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"


def is_lstmg(folder: Path) -> bool:
    recover(Path(folder))
    try:
        card = read_json(Path(folder) / CARD)
    except GroundlingError:
        return False
    return isinstance(card, dict) and card.get("model") == "lstmg"


def write_lstmg(listener: "Listener", folder: Path, facts: Mapping[str, Any]) -> None:
    """Write into a staged folder. `facts` are about training: the seed, the validation figures."""
    card = {
        "format_version": FORMAT_VERSION,
        "model": "lstmg",
        "config": listener.config.model_dump(mode="json"),
        "world": listener.world.model_dump(mode="json"),
        "weight_count": listener.network.weight_count,
        **facts,
    }
    (folder / WEIGHTS).write_bytes(save(listener.network.arrays()))
    (folder / CARD).write_text(json.dumps(card, ensure_ascii=False, indent=2) + "\n", "utf-8")


def load_lstmg(folder: Path) -> "Listener":
    from groundling.lstmg.config import Config
    from groundling.lstmg.listener import Listener

    recover(Path(folder))
    path = Path(folder) / CARD
    card = read_json(path)
    if not isinstance(card, dict) or card.get("model") != "lstmg":
        raise GroundlingError(f"{folder} is not an LSTM-g model; train one with --model lstmg")
    version = card.get("format_version")
    if version != FORMAT_VERSION:
        newer = isinstance(version, int) and version > FORMAT_VERSION
        raise GroundlingError(
            f"{path} has format version {version!r:.20}, but this Groundling reads version "
            f"{FORMAT_VERSION}; {'upgrade Groundling' if newer else 'restore the file'}"
        )
    try:
        world = World.model_validate(card.get("world"))
        config = Config.model_validate(card.get("config"))
    except ValidationError as error:
        raise damaged(path, first_problem(error)) from error
    listener = Listener.untrained(world, config, seed=0)
    restore(listener.network.arrays(), Path(folder) / WEIGHTS)
    return listener


def restore(arrays: Mapping[str, "Array"], path: Path) -> None:
    """Overwrite `arrays` with the finite arrays of the same names and shapes in a file."""
    try:
        saved = load(read_bytes(path))
    except (SafetensorError, KeyError) as error:
        raise damaged(path, str(error)) from error
    for name, array in arrays.items():
        if name not in saved or saved[name].shape != array.shape:
            raise damaged(path, f"`{name}` is missing, or does not have the shape {array.shape}")
        if not np.isfinite(saved[name]).all():
            raise damaged(path, f"`{name}` is not finite")
        array[...] = saved[name]


def damaged(path: Path, cause: str) -> GroundlingError:
    return GroundlingError(f"{path} is damaged ({cause}); restore it, or train again")
