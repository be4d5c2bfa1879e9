"""The processes that `torchrun` starts for one command. Without it, the team is one process."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
from torch import distributed

from groundling.errors import GroundlingError
from groundling.runtime.devices import choose_device

_DONE, _FAILED = b"+", b"-"
_PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gather(self, work: Callable[[], bytes]) -> list[bytes]:
        """What `work` gives on each process, by rank. A mistake on one is raised on all."""
        if self.size == 1:
            return [work()]
        try:
            own = _DONE + work()
        except (GroundlingError, OSError) as error:
            own = _FAILED + str(error).encode(errors="backslashreplace")
        replies = self._exchange(own)
        for reply in replies:
            if reply.startswith(_FAILED):
                raise GroundlingError(reply[1:].decode())
        return [reply[1:] for reply in replies]

    def from_leader(self, work: Callable[[], bytes]) -> bytes:
        return self.gather(work if self.leads else bytes)[0]

    def _exchange(self, own: bytes) -> list[bytes]:
        """As plain bytes, since `all_gather_object` would unpickle what the network sends."""
        lengths = [torch.tensor(0) for _ in range(self.size)]
        distributed.all_gather(lengths, torch.tensor(len(own)))
        padded = np.frombuffer(bytearray(own.ljust(int(max(lengths)))), np.uint8)
        replies = [torch.empty(len(padded), dtype=torch.uint8) for _ in lengths]
        distributed.all_gather(replies, torch.from_numpy(padded))
        return [
            one[:length].numpy().tobytes() for one, length in zip(replies, lengths, strict=True)
        ]


ALONE = Team()
_current = ContextVar("team", default=ALONE)


def current_team() -> Team:
    return _current.get()


@contextmanager
def working_as(team: Team) -> Iterator[None]:
    token = _current.set(team)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def joined(device_name: str) -> Iterator[Team]:
    """Join the other processes, if `torchrun` started any. Only the leader speaks."""
    device = choose_device(device_name)
    if os.environ.get("WORLD_SIZE", "1") == "1" or "RANK" not in os.environ:
        yield ALONE
        return
    if device.type == "mps":
        raise GroundlingError("processes cannot share an MPS device; use one, or --device cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    team = Team(distributed.get_rank(), distributed.get_world_size())
    if not team.leads:
        logging.getLogger("groundling").setLevel(logging.ERROR)
    try:
        with working_as(team):
            yield team
    finally:
        distributed.destroy_process_group()
