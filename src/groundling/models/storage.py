"""A model as a folder: model.json and weights.safetensors."""

import hashlib
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor

from groundling.encoders.regions.specs import ObjectEncoderSpec
from groundling.errors import GroundlingError, first_problem
from groundling.files.outputs import recover
from groundling.files.reading import read_json
from groundling.models.building import build_network, encoder_of
from groundling.models.card import FORMAT_VERSION, ModelCard
from groundling.models.registry import BUILT_IN, READY, recipe_of
from groundling.runtime.network import Network

CARD = "model.json"
WEIGHTS = "weights.safetensors"
READY_FOLDER = Path(__file__).parent / READY / "weights"


def model_folder(path: Path) -> Path:
    """The ready model's for its name, unless the user has saved a model of that name."""
    return READY_FOLDER if path == Path(READY) and not (path / CARD).is_file() else path


def write_model(card: ModelCard, network: Network, folder: Path) -> None:
    weights = safetensors.save({k: v.cpu().contiguous() for k, v in network.state_dict().items()})
    (folder / WEIGHTS).write_bytes(weights)
    card = card.updated(weights_sha256=hashlib.sha256(weights).hexdigest())
    (folder / CARD).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_model(folder: Path, *, trust_code: bool = False) -> tuple[ModelCard, Network]:
    folder = model_folder(folder)
    card = _read_card(folder)
    if card.model not in (*BUILT_IN, READY) and not trust_code:
        raise GroundlingError(
            f"{folder} names the outside code {card.model!r:.80}, which loading would import and "
            "run; if you trust it, pass --trust-code (trust_code=True in Python)"
        )
    path = folder / WEIGHTS
    if not path.is_file():
        raise _damaged(path, "it is missing")
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
        raise _damaged(path, "it is cut off or altered, or belongs to another model")
    mismatch = _damaged(folder / CARD, f"it does not describe the network in {WEIGHTS}")
    try:
        tensors = safetensors.load(weights)
        if not _could_describe(card, tensors):
            raise mismatch
        network = build_network(card)
        network.load_state_dict(tensors)
    except (SafetensorError, RuntimeError, LookupError) as error:
        raise mismatch from error
    return card, network.eval()


def _could_describe(card: ModelCard, tensors: dict[str, Tensor]) -> bool:
    """Checked before anything is built, so that an altered card cannot fill memory."""
    fields = card.encoder.fields if isinstance(card.encoder, ObjectEncoderSpec) else ()
    if sum(field.size for field in fields) > sum(one.numel() for one in tensors.values()):
        return False
    table = tensors["embedding.table.weight"]
    rows, columns = table.shape[0], table.shape[1]
    if rows != card.table_size or columns < card.config.word_size or len(card.answers) > rows:
        return False
    facets = encoder_of(card).facets
    return columns == card.config.word_size + recipe_of(card.model).meaning_size(card, facets)


def _read_card(folder: Path) -> ModelCard:
    recover(folder)
    path = folder / CARD
    if not path.is_file():
        cause = "it is a file, not a folder" if folder.is_file() else "there is no such folder"
        cause = f"it has no {CARD}" if folder.is_dir() else cause
        raise GroundlingError(f"{folder} is not a model: {cause}; give the --out of `train`")
    try:
        values = read_json(path)
    except GroundlingError as error:
        raise _damaged(path, f"it is cut off or altered ({error})") from error
    version = values.get("format_version") if isinstance(values, dict) else None
    if not isinstance(version, int):
        raise _damaged(path, "it has no format_version")
    if version > FORMAT_VERSION:
        raise GroundlingError(
            f"{path} has format version {version}, and this Groundling reads up to "
            f"{FORMAT_VERSION}; upgrade Groundling"
        )
    if values.get("model") == "lstmg":
        raise GroundlingError(f"{folder} is an LSTM-g model; use `evaluate` or `parse` with it")
    try:
        return ModelCard.model_validate(values)
    except ValidationError as error:
        raise _damaged(path, first_problem(error)) from error


def _damaged(path: Path, cause: str) -> GroundlingError:
    return GroundlingError(f"cannot load {path}: {cause}; copy the model again or retrain it")
