"""The processes that `torchrun` starts for one command. Without it, there is just one."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import torch
from torch import distributed

from groundling.errors import GroundlingError
from groundling.runtime.devices import choose_device

_DONE, _FAILED = b"+", b"-"
_PATIENCE = timedelta(hours=2)


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def all_gather(self, work: Callable[[], bytes]) -> list[bytes]:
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

    def broadcast(self, work: Callable[[], bytes]) -> bytes:
        """What `work` gives on the main process, which alone runs it."""
        return self.all_gather(work if self.is_main else bytes)[0]

    def agree(self, decide: Callable[..., Any], *arguments: object) -> Any:
        """The main process's result, as JSON data, since unlike machines round differently."""
        return json.loads(self.broadcast(lambda: json.dumps(decide(*arguments)).encode()))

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


SINGLE_PROCESS = ProcessGroup()
_current = ContextVar("group", default=SINGLE_PROCESS)


def current_group() -> ProcessGroup:
    return _current.get()


@contextmanager
def working_as(group: ProcessGroup) -> Iterator[None]:
    token = _current.set(group)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def joined(device_name: str) -> Iterator[ProcessGroup]:
    """Join the other processes, if `torchrun` started any. Only the main one logs."""
    device = choose_device(device_name)
    if os.environ.get("WORLD_SIZE", "1") == "1" or "RANK" not in os.environ:
        yield SINGLE_PROCESS
        return
    if device.type == "mps":
        raise GroundlingError("processes cannot share an MPS device; use one, or --device cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    group = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    if not group.is_main:
        logging.getLogger("groundling").setLevel(logging.ERROR)
    try:
        with working_as(group):
            yield group
    finally:
        distributed.destroy_process_group()
