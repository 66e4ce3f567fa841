"""Rows as integer codes, and the reference that synthetic values are drawn from.

Each distinct value of a feature has a code, and missing is a value like any other. The values
of the reference come first, in rising order; those that only audited rows hold follow. No result
may depend on the code of such a value, which changes with the rows that are audited together.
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


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    size: int
    numbers: Floats | None = None
    """The number behind each code, NaN where it is missing; None for a category."""


@dataclass(frozen=True, eq=False)
class Space:
    features: tuple[Feature, ...]
    reference: Codes
    """One row for each reference row, one column for each feature."""

    @property
    def width(self) -> int:
        return len(self.features)

    @cached_property
    def sorted_columns(self) -> Codes:
        return np.sort(np.ascontiguousarray(self.reference.T), axis=1)

    def alternatives(self, row: Codes) -> "Alternatives":
        spans = np.array(
            [
                column.searchsorted(np.array([code, code + 1], np.int32))
                for column, code in zip(self.sorted_columns, row, strict=True)
            ]
        )
        return Alternatives(self.sorted_columns, spans[:, 0], spans[:, 1] - spans[:, 0])


@dataclass(frozen=True, eq=False)
class Alternatives:
    """The reference values other than one row's, which fill one span of each sorted column."""

    sorted_columns: Codes
    span_start: Ints
    span_length: Ints

    @property
    def exist(self) -> Bools:
        """For each feature, whether it can be changed at all."""
        return np.asarray(self.span_length < self.sorted_columns.shape[1])

    def draw(self, features: Ints, rng: np.random.Generator) -> Codes:
        """One other value for each entry of `features`."""
        rows = self.sorted_columns.shape[1]
        skipped = self.span_length[features]
        picks = (rng.random(len(features)) * (rows - skipped)).astype(np.intp)
        picks += skipped * (picks >= self.span_start[features])
        return np.asarray(self.sorted_columns.take(features * rows + picks))
