"""Learn what words mean from scenes and sentences.

The names in `__all__` are public. Every submodule is private, and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.inference.answer import Answer
from groundling.runtime.explanation import Explanation

if TYPE_CHECKING:
    from groundling.grounder import Grounder
    from groundling.runtime.interface import Model, ModelInput, ModelOutput, Sizes

__all__ = [
    "Answer",
    "Example",
    "Explanation",
    "Grounder",
    "GroundlingError",
    "Model",
    "ModelInput",
    "ModelOutput",
    "Scene",
    "Sizes",
]


def __getattr__(name: str) -> Any:
    """Names that need PyTorch, which takes seconds to import, wait until asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "grounder" if name == "Grounder" else "runtime.interface"
    return getattr(importlib.import_module(f"groundling.{module}"), name)
