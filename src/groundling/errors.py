"""The error that a user can put right."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class GroundlingError(ValueError):
    """Bad input or a missing requirement. The message gives the place, the cause and the remedy."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GroundlingError(
            f"this needs {module}, which cannot be imported ({error}). "
            f'In a clone of Groundling, run: pip install ".[{extra}]"'
        ) from error


def first_problem(error: "ValidationError") -> str:
    problem = error.errors()[0]
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause += "; check the spelling"
    return f"`{'.'.join(map(str, problem['loc']))}`: {cause}" if problem["loc"] else cause
