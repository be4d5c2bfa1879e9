"""How far each attempt has come, kept on disk so that an interrupted run can go on."""

import hashlib
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor

from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.runtime.processes import ProcessGroup
from groundling.training.checkpoint_file import read_run, remove_checkpoint, run_metadata
from groundling.training.validation import ValidationCheck

logger = logging.getLogger(__name__)


@dataclass
class AttemptState:
    """An attempt as of its latest check. `tensors` come in groups, such as the best weights."""

    history: list[ValidationCheck] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)


class Checkpoint:
    """The state of every attempt. The main process keeps it in `path`, if there is one."""

    def __init__(self, path: Path | None, identity: str, group: ProcessGroup) -> None:
        self._path, self._group = path, group
        self._identity = hashlib.sha256(identity.encode()).hexdigest()
        self._states: dict[int, AttemptState] = {}
        self._warned = False
        if path and (content := group.broadcast(path.read_bytes if path.exists() else bytes)):
            self._restore(content)

    def state(self, attempt: int) -> AttemptState:
        return self._states.setdefault(attempt, AttemptState())

    def save(self) -> None:
        if self._path is None or not self._group.is_main:
            return
        checks = {
            attempt: [[check.model_dump() for check in one.history], one.objectives]
            for attempt, one in self._states.items()
        }
        tensors = {
            f"{attempt}/{group}/{name}": tensor.detach().cpu().contiguous().clone()
            for attempt, one in self._states.items()
            for group, named in one.tensors.items()
            for name, tensor in named.items()
        }
        metadata = run_metadata([self._identity, checks, _digest(checks, tensors)])
        try:
            with staged_file(self._path, force=True) as staged:
                staged.write_bytes(safetensors.save(tensors, metadata))
        except (OSError, GroundlingError) as error:
            if not self._warned:
                logger.warning(f"training goes on, but cannot keep {self._path} current: {error}")
            self._warned = True

    def discard(self) -> None:
        if self._path is not None and self._group.is_main:
            remove_checkpoint(self._path)

    def _restore(self, content: bytes) -> None:
        remedy = "delete it to start afresh"
        damaged = GroundlingError(f"{self._path} is damaged, or is not a checkpoint; {remedy}")
        try:
            tensors = safetensors.load(content)
            identity, checks, digest = read_run(content)
        except (SafetensorError, ValueError, LookupError, TypeError) as error:
            raise damaged from error
        if digest != _digest(checks, tensors):
            raise damaged
        if identity != self._identity:
            raise GroundlingError(
                f"{self._path} is from a run with another model, seed, configuration, dataset or "
                f"number of processes; repeat that run's command, or {remedy}"
            )
        for attempt, (history, objectives) in checks.items():
            history = [ValidationCheck(**check) for check in history]
            self._states[int(attempt)] = AttemptState(history, objectives)
        for key, tensor in tensors.items():
            attempt, group, name = key.split("/", 2)
            self.state(int(attempt)).tensors.setdefault(group, {})[name] = tensor
        logger.info(f"Resuming from {self._path}")


def _digest(checks: object, tensors: dict[str, Tensor]) -> str:
    """safetensors notices a file that is cut off, but not one that is altered."""
    return hashlib.sha256(json.dumps(checks).encode() + safetensors.save(tensors)).hexdigest()
