"""Learn what words mean from scenes and sentences.

The names in `__all__` are public. Every submodule is private, and may change in any release.
"""

from typing import TYPE_CHECKING

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.explain.answer import Answer
from groundling.explain.tree import Explanation

if TYPE_CHECKING:
    from groundling.grounder import Grounder

__all__ = ["Answer", "Example", "Explanation", "Grounder", "GroundlingError", "Scene"]


def __getattr__(name: str) -> "type[Grounder]":
    """`Grounder` needs PyTorch, which takes seconds to import, so it waits until asked for."""
    if name != "Grounder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from groundling.grounder import Grounder

    return Grounder
