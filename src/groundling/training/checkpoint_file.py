"""The file that a `train` command keeps beside its output. Needs no PyTorch.

It is a safetensors file, with the run's progress as JSON in its metadata.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from groundling.errors import GroundlingError
from groundling.files.outputs import staged_folder

logger = logging.getLogger(__name__)

_LENGTH_BYTES = 8
_HEADER_OPENING = b'{"__metadata__":{"run":'


def run_metadata(run: Any) -> dict[str, str]:
    return {"run": json.dumps(run)}


def read_run(content: bytes) -> Any:
    """What `run_metadata` was given. safetensors reads metadata only from a path."""
    length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    header = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + length])
    return json.loads(header["__metadata__"]["run"])


@contextmanager
def training_output(out: Path, checkpoint: Path, *, resume: bool, force: bool) -> Iterator[Path]:
    """Yield the folder that becomes `out`, and then remove the checkpoint."""
    if checkpoint.exists() and not (resume or force):
        raise GroundlingError(
            f"{checkpoint} holds an unfinished run; pass --resume to go on, or --force to restart"
        )
    with staged_folder(out, marker="model.json", force=force) as folder:
        if not resume:
            remove_checkpoint(checkpoint)
        elif not checkpoint.exists():
            logger.info(f"There is no {checkpoint}, so training starts from the beginning")
        yield folder
    remove_checkpoint(checkpoint)


def remove_checkpoint(path: Path) -> None:
    """Delete the file, unless it is a user's that only shares the name."""
    if path.exists() and path.read_bytes().startswith(_HEADER_OPENING, _LENGTH_BYTES):
        path.unlink()
