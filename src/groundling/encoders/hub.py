"""Pretrained vision models on disk, by hub name or local folder."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError

from groundling.errors import GroundlingError, require

logger = logging.getLogger(__name__)

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
_PREPROCESSING = "preprocessor_config.json"
_PROCESSOR = "processor_config.json"  # where transformers 5 saves the same for a whole processor
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
# transformers changes process-wide state while it builds a model.
_LOADING = threading.Lock()


class HubModel:
    """A model's files in transformers' layout. Only safetensors weights are read, and no code.

    A hub model that has been downloaded is used as it is, so that it works offline and a new
    upload cannot change the features under a trained model. `revision` is the hub's commit;
    a folder has none.
    """

    def __init__(self, name: str | Path, revision: str | None = None) -> None:
        self.name = str(name)
        self._local = Path(name).expanduser().is_dir()
        self.folder = (
            Path(name).expanduser() if self._local else self._download(CONFIG, revision).parent
        )
        self.revision = None if self._local else self.folder.name
        self.config = self._read_json(CONFIG)
        self.model_type = self.config.get("model_type")

    def file(self, filename: str) -> Path:
        path = self.folder / filename
        if path.is_file():
            return path
        if self._local and filename == "tokenizer.json":
            # SigLIP's, for one, is saved only in a form that would need sentencepiece.
            raise GroundlingError(
                f"{self.folder} has no {filename}, which `save_pretrained` does not write for "
                "every tokenizer; copy it from the model's files on the hub, or give a hub name"
            )
        if self._local:
            raise GroundlingError(
                f"{self.folder} has no {filename}; give a folder written by transformers' "
                "`save_pretrained`, or a hub name"
            )
        return self._download(filename, self.revision)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides the outputs: weights, configuration and normalisation."""
        with self.file(WEIGHTS).open("rb") as weights:
            digest = hashlib.file_digest(weights, "sha256")
        digest.update(json.dumps([self.config, self._mean_and_std], sort_keys=True).encode())
        return digest.hexdigest()[:20]

    def pixels(self, image: Image.Image) -> torch.Tensor:
        """An RGB picture as [channel, height, width], normalised as in the model's training."""
        mean, std = (torch.tensor(values) for values in self._mean_and_std)
        return ((torch.from_numpy(np.array(image)) / 255 - mean) / std).permute(2, 0, 1)

    def load(self, class_name: str, *, unused: tuple[str, ...] = (), **options: Any) -> Any:
        """The frozen model. Missing weights are an error, where transformers would invent them.

        Those whose names contain one of `unused` may be missing.
        """
        model_class = getattr(require("transformers", "photos"), class_name)
        self.file(WEIGHTS)
        with _LOADING, _quiet_transformers():
            try:
                model, report = model_class.from_pretrained(
                    None if "state_dict" in options else self.folder,
                    output_loading_info=True,
                    use_safetensors=True,
                    ignore_mismatched_sizes=True,
                    **options,
                )
            except (OSError, RuntimeError, ValueError, SafetensorError) as error:
                raise self.unreadable(error) from error
        misshapen = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
        # Batch norm's step counter plays no part in a frozen model.
        unused = (*unused, "num_batches_tracked")
        missing = [key for key in report["missing_keys"] if not any(one in key for one in unused)]
        if absent := sorted(missing + misshapen):
            raise GroundlingError(
                f"{self.name}: {len(absent)} weights are missing or have the wrong shape, such as "
                f"{absent[0]}, so its outputs would be noise; use a complete checkpoint"
            )
        return model.float().eval().requires_grad_(False)

    def unreadable(self, error: Exception) -> GroundlingError:
        return GroundlingError(
            f"cannot load {self.name} from {self.folder}: {error}; download or save it again"
        )

    @cached_property
    def _mean_and_std(self) -> tuple[Any, Any]:
        settings = {}
        if not self._local or (self.folder / _PREPROCESSING).is_file():
            settings = self._read_json(_PREPROCESSING)
        elif (self.folder / _PROCESSOR).is_file():
            settings = self._read_json(_PROCESSOR).get("image_processor", {})
        return settings.get("image_mean", _IMAGENET_MEAN), settings.get("image_std", _IMAGENET_STD)

    def _read_json(self, filename: str) -> dict[str, Any]:
        content = self.file(filename).read_bytes()
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError) as error:
            raise self.unreadable(ValueError(f"{filename} is damaged ({error})")) from error

    def _download(self, filename: str, revision: str | None = None) -> Path:
        hub = require("huggingface_hub", "photos")
        try:
            cached = hub.try_to_load_from_cache(self.name, filename, revision=revision)
            if isinstance(cached, str):
                return Path(cached)
            if filename == WEIGHTS:
                logger.info(f"Downloading {self.name}")
            return Path(hub.hf_hub_download(self.name, filename, revision=revision))
        # The hub's client raises its HTTP library's errors, and that library varies by version.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise GroundlingError(
                f"{self.name!r} is not a folder, and its {filename} could not be fetched from the "
                f"Hugging Face hub ({cause}); check the name and the connection, or give a folder"
            ) from error


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """Hide the loading report, which calls an unused classification head a problem."""
    log = require("transformers.utils.logging", "photos")
    verbosity, had_progress_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if had_progress_bar:
            log.enable_progress_bar()
