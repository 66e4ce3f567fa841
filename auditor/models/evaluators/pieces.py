"""An encoder's output for every value of every feature, from which any row can be put together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.method.batching import FOR_A_MODEL, IN_CACHE, ask, batches
from auditor.method.space import Codes, Floats, Ints, Space

MOST_BYTES = 250_000_000

Matrix = NDArray[Any]


@dataclass(frozen=True)
class Pieces:
    values: Matrix
    """Each encoded column's value for each code of its feature, one column after another."""
    features: Ints
    """The feature behind each encoded column."""
    starts: Ints

    @classmethod
    def of(cls, columns: list[Matrix], features: Ints) -> "Pieces":
        starts = np.cumsum([0, *map(len, columns[:-1])])
        return cls(np.concatenate(columns), features, starts)

    def matrix(self, rows: Codes) -> Matrix:
        matrix = np.empty((len(rows), len(self.features)), self.values.dtype)
        for part in batches(*matrix.shape, IN_CACHE):
            places = rows[part].take(self.features, axis=1) + self.starts
            self.values.take(places, out=matrix[part], mode="clip")  # Unchecked, and so faster.
        return matrix

    def largest_sum(self, weights: Floats) -> float:
        """A bound on `abs(matrix(rows)) @ abs(weights)` for any rows."""
        return float(np.maximum.reduceat(np.abs(self.values), self.starts) @ np.abs(weights))

    def weighted_sum(self, weights: Floats, space: Space) -> Callable[[Codes], Floats]:
        """`matrix(rows) @ weights`, at one look-up for each feature however many columns it has."""
        points = [np.zeros(feature.size) for feature in space.features]
        for feature, start, weight in zip(self.features, self.starts, weights, strict=True):
            points[feature] += weight * self.values[start : start + len(points[feature])].astype(
                float
            )
        folded, ones = Pieces.of(points, np.arange(space.width)), np.ones(space.width)

        def total(rows: Codes) -> Floats:
            return folded.values.take(rows + folded.starts, mode="clip") @ ones

        return lambda rows: ask(total, rows, IN_CACHE)


def cut(space: Space, encode: Callable[[Codes], Matrix]) -> Pieces | None:
    """Right only if no encoded column depends on two features. None if too large to be held."""
    sizes = np.array([feature.size for feature in space.features])
    base = space.reference[:1]
    constant = encode(base)[0]
    if sizes.max() * constant.nbytes > MOST_BYTES:
        return None

    # Row `code` holds that code of every feature, so one pass encodes every value.
    every_code = np.minimum(np.arange(sizes.max())[:, None], sizes - 1).astype(np.int32)
    cells = FOR_A_MODEL * space.width // len(constant)  # An encoder may widen rows a hundredfold.
    whole = ask(encode, every_code, cells)
    varies = _differs(whole, constant)

    # A column belongs to the feature that moves it when one value alone is put in the base row.
    telling = np.unique(varies.argmax(axis=0)[varies.any(axis=0)])
    trials = [(j, code) for j in range(space.width) for code in np.unique(every_code[telling, j])]
    if len(trials) * len(constant) > MOST_BYTES:
        return None
    features, codes = np.array(trials).T
    rows = base.repeat(len(trials), axis=0)
    rows[np.arange(len(trials)), features] = codes
    moved = ask(lambda part: _differs(encode(part), constant), rows, cells)
    # A column that nothing moves is constant, so any feature can carry it.
    owners = np.where(moved.any(axis=0), features[moved.argmax(axis=0)], sizes.argmin())
    return Pieces.of([whole[: sizes[j], column] for column, j in enumerate(owners)], owners)


def _differs(matrix: Matrix, row: Matrix) -> NDArray[np.bool_]:
    return np.asarray((matrix != row) & ~(np.isnan(matrix) & np.isnan(row)))
