"""Compiles the loops that NumPy would take many small steps over."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiled on first use, and kept beside the source or else in the user's cache.

    It divides by 0 as NumPy does, and does not check its indices. Each layout or dtype of an
    argument is compiled anew, so callers keep to one.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither can be written to, so each process compiles it afresh.
        return cast(Function, numba.njit(**options)(function))


def compilable(function: Function) -> Function:
    """Still plain Python, but compiled code may call it too."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def _count_bits(_: Any, word: Any) -> Any:
    return numba.intp(word), lambda _context, builder, _signature, words: builder.ctpop(*words)


bit_count = cast(Callable[[Any], int], intrinsic(_count_bits))
"""Of a 64-bit word, in compiled code, where `np.bitwise_count` is not to be had."""


@compilable
def copy_into(source: NDArray[Any], target: NDArray[Any]) -> None:
    """numba takes seconds to compile `target[:] = source`, and runs it slowly."""
    for place in range(len(target)):
        target[place] = source[place]


@compilable
def pick_next(items: NDArray[np.intp], taken: int, uniform: float) -> int:
    """One step of a shuffle: any but the first `taken` items, which it then joins."""
    place = taken + int(uniform * (len(items) - taken))
    items[taken], items[place] = items[place], items[taken]
    return int(items[taken])
