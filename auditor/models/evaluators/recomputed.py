"""The encoded columns of a derived feature, whose numbers need not be among its codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.errors import RowsRejectedError
from auditor.method.space import RECOMPUTED, Codes, Derived, Floats, Ints

Matrix = NDArray[Any]
Arithmetic = Callable[[Matrix], Matrix]
"""What an encoder may do to one column of numbers, rounded as the encoder rounds it."""
PRECISIONS = ("f8", "f8"), ("f4", "f4"), ("f4", "f8")
"""That in which the model is given a number, and that in which its encoder works."""


@dataclass(frozen=True)
class RecomputedColumns:
    derived: Derived
    columns: Ints
    by_code: Matrix
    encode: Callable[[Codes], Matrix]
    """The model's own encoder. It is always right, but a call takes milliseconds."""
    shortcuts: Sequence[Arithmetic] = ()
    """One for each column, or none."""

    def __call__(self, rows: Codes) -> Matrix:
        codes = rows[:, self.derived.feature]
        values = self.by_code.take(codes, axis=0)
        if len(pending := np.flatnonzero(codes == RECOMPUTED)):
            values[pending] = self._encoded(rows.take(pending, axis=0))
        return values

    def _encoded(self, rows: Codes) -> Matrix:
        numbers = self.derived.formula(rows)
        if self.shortcuts:
            with np.errstate(all="ignore"):
                values = np.column_stack([each(numbers) for each in self.shortcuts])
            if np.isfinite(values[~np.isnan(numbers)]).all():
                return values
        _, first, places = np.unique(numbers, return_index=True, return_inverse=True)
        try:
            return np.asarray(self.encode(rows[first])[:, self.columns][places])
        except Exception as error:  # Without its message, in which a library may quote a record.
            raise RowsRejectedError(
                f"The model rejected the result of a formula ({type(error).__name__})."
            ) from error


def find_shortcuts(
    numbers: Floats, encoded: Matrix, candidates: Sequence[Arithmetic]
) -> list[Arithmetic]:
    """For each column, the arithmetic that gives it to the last bit; none unless all have one."""
    found = []
    for column in encoded.T:
        if_present, if_missing = column[~np.isnan(numbers)][:1], column[np.isnan(numbers)][:1]
        for arithmetic, precision in product([*candidates, _constant(if_present)], PRECISIONS):
            shortcut = _Shortcut(arithmetic, precision, if_missing)
            with np.errstate(all="ignore"):
                if all(  # Nearly all fail on the first few.
                    np.array_equal(shortcut(numbers[:end]), column[:end], equal_nan=True)
                    for end in (8, None)
                ):
                    found.append(shortcut)
                    break
    return list(found) if len(found) == encoded.shape[1] else []


def _constant(value: Matrix) -> Arithmetic:
    return lambda numbers: np.resize(value, len(numbers))


@dataclass(frozen=True)
class _Shortcut:
    arithmetic: Arithmetic
    precision: tuple[str, str]
    if_missing: Matrix
    """Empty where the number is never missing. Its dtype is the encoder's."""

    def __call__(self, numbers: Matrix) -> Matrix:
        given, used = self.precision
        values = self.arithmetic(numbers.astype(given).astype(used)).astype(self.if_missing.dtype)
        if len(self.if_missing):
            values[np.isnan(numbers)] = self.if_missing
        return values
