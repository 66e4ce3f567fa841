"""Compiles loops with numba. Importing it takes a while, so only a run that gains by it does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiled on first use, and kept beside the source or else in the user's cache."""
    try:
        return cast(Function, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # Neither can be written to, so each process compiles it afresh.
        return cast(Function, numba.njit(nogil=True)(function))
