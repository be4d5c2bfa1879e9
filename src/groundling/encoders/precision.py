"""Whether a frozen encoder is worth running in 16 bits."""

import torch


def has_fast_bfloat16() -> bool:
    """It is several times as fast where the processor has it, and far slower where it has not."""
    abilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(abilities.get("avx512_bf16"))
