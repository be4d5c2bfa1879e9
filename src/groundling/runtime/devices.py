"""Where a network runs, at what precision, and with which random numbers."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from groundling.errors import GroundlingError


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA or MPS where present. A bare `cuda` gives each process its own card."""
    if name == "auto":
        has_mps = torch.backends.mps.is_available()
        name = "cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present += ["mps"] * torch.backends.mps.is_available()
    if name not in present:
        raise GroundlingError(
            f"there is no device {name!r:.40} here; use auto or one of {', '.join(present)}"
        )
    return torch.device(name)


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on a GPU that has it. Its range is float32's, so no gradient needs scaling."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    if device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0):
        return torch.autocast("mps", torch.bfloat16)
    return nullcontext()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The caller's random numbers go on afterwards as if untouched, on every device."""
    with torch.random.fork_rng(devices=[]), _seeded_gpu(seed, device):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _seeded_gpu(seed: int, device: torch.device) -> Iterator[None]:
    if device.type == "cpu":
        yield
        return
    with torch.random.fork_rng([device], device_type=device.type):
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)
        yield
