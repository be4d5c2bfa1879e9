"""A model, as the commands' options describe it."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from groundling.grounder import Grounder


def load_model(
    path: Path, device: str, trust_code: bool, pragmatic: float | None = None
) -> "Grounder":
    """Imports PyTorch, which takes seconds, so check the other arguments first."""
    from groundling.grounder import Grounder

    grounder = Grounder.load(path, device=device, trust_code=trust_code)
    return grounder if pragmatic is None else grounder.pragmatic(pragmatic)
