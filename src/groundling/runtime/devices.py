"""Where a network runs, and at what precision."""

import os
from contextlib import AbstractContextManager, nullcontext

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
