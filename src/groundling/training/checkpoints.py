"""How far each attempt has come, kept on disk so that an interrupted run can go on."""

import hashlib
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import torch as safetensors
from torch import Tensor

from groundling.errors import GroundlingError
from groundling.files.outputs import staged_file
from groundling.models.card import Checkpoint
from groundling.runtime.processes import Team

logger = logging.getLogger(__name__)

_SIGNATURE = b"groundling checkpoint 1\n"
_DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass
class Standing:
    """An attempt as of its latest check. `tensors` come in groups, such as the best weights."""

    history: list[Checkpoint] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)


class Journal:
    """With no path it keeps nothing. Only the team's leader touches the file."""

    def __init__(self, path: Path | None, identity: str, team: Team) -> None:
        self._path, self._team = path, team
        self._identity = hashlib.sha256(identity.encode()).hexdigest()
        self._standings: dict[int, Standing] = {}
        self._warned = False
        if path is not None and (content := team.from_leader(lambda: _content(path))):
            self._restore(content)

    def standing(self, attempt: int) -> Standing:
        return self._standings.setdefault(attempt, Standing())

    def save(self) -> None:
        if self._path is None or not self._team.leads:
            return
        checks = {
            attempt: [[check.model_dump() for check in one.history], one.objectives]
            for attempt, one in self._standings.items()
        }
        tensors = {
            f"{attempt}/{group}/{name}": tensor.detach().cpu().contiguous().clone()
            for attempt, one in self._standings.items()
            for group, named in one.tensors.items()
            for name, tensor in named.items()
        }
        body = json.dumps([self._identity, checks]).encode() + b"\n" + safetensors.save(tensors)
        try:
            with staged_file(self._path, force=True, opening=_SIGNATURE) as staged:
                staged.write_bytes(_SIGNATURE + hashlib.sha256(body).digest() + body)
        except (OSError, GroundlingError) as error:
            if not self._warned:
                logger.warning(f"training goes on, but cannot keep {self._path} current: {error}")
            self._warned = True

    def discard(self) -> None:
        if self._path is not None and self._team.leads:
            remove_checkpoint(self._path)

    def _restore(self, content: bytes) -> None:
        remedy = "delete it to start afresh"
        rest = content.removeprefix(_SIGNATURE)
        digest, body = rest[:_DIGEST_BYTES], rest[_DIGEST_BYTES:]
        if not content.startswith(_SIGNATURE) or digest != hashlib.sha256(body).digest():
            raise GroundlingError(f"{self._path} is damaged, or is not a checkpoint; {remedy}")
        header, _, tensors = body.partition(b"\n")
        identity, checks = json.loads(header)
        if identity != self._identity:
            raise GroundlingError(
                f"{self._path} is from a run with another model, seed, configuration, dataset or "
                f"number of processes; repeat that run's command, or {remedy}"
            )
        for attempt, (history, objectives) in checks.items():
            self._standings[int(attempt)] = Standing([Checkpoint(**c) for c in history], objectives)
        for key, tensor in safetensors.load(tensors).items():
            attempt, group, name = key.split("/", 2)
            self.standing(int(attempt)).tensors.setdefault(group, {})[name] = tensor
        logger.info(f"Resuming from {self._path}")


def remove_checkpoint(path: Path) -> None:
    """A user's file that only shares its name is left alone."""
    if _content(path).startswith(_SIGNATURE):
        path.unlink()


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
