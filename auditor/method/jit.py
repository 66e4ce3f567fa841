"""Compiles the loops that NumPy would take many small steps over."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiled on first use, and kept beside the source or else in the user's cache.

    It divides by 0 as NumPy does, and does not check its indices.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither can be written to, so each process compiles it afresh.
        return cast(Function, numba.njit(**options)(function))


def compilable(function: Function) -> Function:
    """Still plain Python, but compiled code may call it too."""
    return cast(Function, register_jitable(error_model="numpy")(function))
