"""Functions compiled by Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from groundling.errors import require

Function = TypeVar("Function", bound=Callable[..., Any])


def compile_cached(function: Function, **options: Any) -> Function:
    """Kept on disk if any of Numba's cache folders is writable, and else compiled in each run."""
    numba = require("numba", "lstmg")
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # "no locator available"
        return cast(Function, numba.njit(nogil=True, **options)(function))
