"""The reference values other than a row's own, which fill one span of each sorted column."""

from typing import NamedTuple, Self

import numpy as np

from auditor.method.jit import compilable, compiled
from auditor.method.space import Bools, Codes, Floats, Ints, Space


class Alternatives(NamedTuple):
    """A *cell* is a place in the flattened rows, and so for one row a feature."""

    sorted_columns: Codes
    span_start: Ints
    span_length: Ints

    @classmethod
    def to(cls, space: Space, rows: Codes) -> Self:
        """One row, or each of several."""
        starts, lengths = np.empty((2, *rows.shape), np.intp)
        _find_spans(space.sorted_columns, rows.ravel(), starts.ravel(), lengths.ravel())
        return cls(space.sorted_columns, starts, lengths)

    @property
    def exist(self) -> Bools:
        """For each feature, whether it can be changed at all."""
        return np.asarray(self.span_length < self.sorted_columns.shape[1])

    @property
    def shares(self) -> Floats:
        """For each feature, the share of the reference that holds another value."""
        return np.asarray(1 - self.span_length / self.sorted_columns.shape[1])

    def draw(self, cells: Ints, rng: np.random.Generator) -> Codes:
        """One other value for each of the `cells`."""
        width, rows = self.sorted_columns.shape
        spans = self.span_start.take(cells), self.span_length.take(cells)
        places = _place_outside(*spans, rows, rng.random(cells.shape)).astype(np.intp)
        return np.asarray(self.sorted_columns.take(cells % width * rows + places))


@compilable
def other_value(others: Alternatives, feature: int, uniform: float) -> int:
    """For one row: the alternative that a random number from 0 to 1 picks."""
    columns, start, length = others
    place = _place_outside(start[feature], length[feature], columns.shape[1], uniform)
    return int(columns[feature, int(place)])


@compilable
def _place_outside(start: Ints, length: Ints, rows: int, uniform: Floats | float) -> Floats:
    place = uniform * (rows - length)
    return np.floor(place) + length * (place >= start)


@compiled
def _find_spans(columns: Codes, codes: Codes, starts: Ints, lengths: Ints) -> None:
    for cell, code in enumerate(codes):
        column = columns[cell % len(columns)]
        starts[cell] = _count_below(column, code)
        lengths[cell] = _count_below(column, code + 1) - starts[cell]


@compilable
def _count_below(column: Codes, code: int) -> int:
    low, high = 0, len(column)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if column[middle] < code else (low, middle)
    return low
