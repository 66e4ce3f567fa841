"""Rows as integer codes, and the reference that synthetic values are drawn from.

Each distinct value of a feature has a code, and missing is a value like any other. The values
of the reference come first, in rising order; those that only audited rows hold follow. No result
may depend on the code of such a value, which changes with the rows that are audited together.

A derived feature has one more code, `RECOMPUTED`. Any other code of it means just that value.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

Decide = Callable[[Codes], Ints]
"""The deployed decision, as a class index, for each row of codes."""

Inside = Callable[[Codes], Bools]
"""Whether each row of codes gets the audited row's decision."""

RECOMPUTED = -1
"""In a derived feature's place: whatever its formula gives for the rest of this row."""


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    size: int
    numbers: Floats | None = None
    """The number behind each code, NaN where it is missing; None for a category."""
    is_tied: bool = False
    """Whether it has several columns. Its number is then only that of the first."""


@dataclass(frozen=True, eq=False)
class Derived:
    """A numeric feature that is computed from others, its parts."""

    feature: int
    parts: tuple[int, ...]
    formula: Callable[[Codes], Floats]
    """Its number for each row, as the model is given it where the code is `RECOMPUTED`."""


@dataclass(frozen=True, eq=False)
class Space:
    features: tuple[Feature, ...]
    reference: Codes
    """One row for each reference row, one column for each feature."""
    derived: tuple[Derived, ...] = ()
    """Each comes after any that is among its parts."""

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def sorted_columns(self) -> Codes:
        return np.sort(np.ascontiguousarray(self.reference.T), axis=1)

    @cached_property
    def is_derived(self) -> Bools:
        return np.isin(np.arange(self.width), [each.feature for each in self.derived])

    def numbers_of(self, features: Ints | int, codes: Codes | Ints) -> Floats:
        """The number behind each code of its feature; NaN for a category."""
        numbers, starts = self.flat_numbers
        return np.asarray(numbers[starts[features] + codes])

    @cached_property
    def flat_numbers(self) -> tuple[Floats, Ints]:
        """Those of all features, one after another, and where each feature's start."""
        each = [np.full(f.size, np.nan) if f.numbers is None else f.numbers for f in self.features]
        return np.concatenate(each), np.cumsum([0, *map(len, each[:-1])])

    def recomputing(self, rows: Codes) -> Codes:
        """The rows with each derived feature left to its formula."""
        return np.where(self.is_derived, np.int32(RECOMPUTED), rows) if self.derived else rows

    def rounded(self, rows: Codes) -> Codes:
        """The rows with the nearest reference value for each `RECOMPUTED`, to look up in tables."""
        result = rows.copy(order="K") if self.derived else rows
        for each, (codes, midpoints, missing) in zip(self.derived, self._grids, strict=True):
            pending = rows[:, each.feature] == RECOMPUTED
            numbers = each.formula(rows[pending])
            nearest = codes[midpoints.searchsorted(numbers)]
            result[pending, each.feature] = np.where(np.isnan(numbers), missing, nearest)
        return result

    @cached_property
    def _grids(self) -> list[tuple[Codes, Floats, int]]:
        """For each derived feature: its codes, the numbers between them, and that of missing."""
        grids = []
        for each in self.derived:
            codes = np.unique(self.reference[:, each.feature])
            numbers = np.asarray(self.features[each.feature].numbers)[codes]
            known = numbers[~np.isnan(numbers)]  # A missing value has the last code.
            grids.append((codes, known[:-1] / 2 + known[1:] / 2, int(codes[-1])))
        return grids

    def settled(self, rows: Codes, origins: Codes) -> Codes:
        """The rows with their origin's own derived values, wherever their parts are its own too.

        A record need not obey a formula, and must stay the record that was decided.
        """
        rows, origins = rows.copy(), np.broadcast_to(origins, rows.shape)
        for each in self.derived:
            unchanged = (rows[:, each.parts] == origins[:, each.parts]).all(axis=1)
            own = unchanged & (rows[:, each.feature] == RECOMPUTED)
            rows[own, each.feature] = origins[own, each.feature]
        return rows
