"""Learn what words mean from scenes and sentences.

The names in `__all__` are public. Every submodule is private, and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

from groundling.errors import GroundlingError

if TYPE_CHECKING:
    from groundling.data.schema import Example, Scene
    from groundling.grounder import Grounder
    from groundling.inference.answer import Answer
    from groundling.runtime.explanation import Explanation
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
_MODULES = {
    "Answer": "inference.answer",
    "Example": "data.schema",
    "Explanation": "runtime.explanation",
    "Grounder": "grounder",
    "Scene": "data.schema",
}


def __getattr__(name: str) -> Any:
    """Each name waits until asked for, so that `--help` imports neither NumPy nor PyTorch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(name, "runtime.interface")
    return getattr(importlib.import_module(f"groundling.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
