"""Mahalanobis distance between rows of codes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import strmm
from scipy.sparse import csr_array

from auditor.method.batching import IN_CACHE, batches
from auditor.method.jit import compiled, copy_into
from auditor.method.space import Codes, Feature, Floats, Ints, Space

Points = NDArray[np.float32]

SHRINKAGE = 0.1
MOST_LEVELS = 24
MOST_LEVEL_AXES = 2000
COVARIANCE_ROWS = 20_000
# A value this many deviations out is simply far; further would overflow single precision.
FURTHEST = 1e4
# A larger number counts as this one, or its square would overflow and make every distance NaN.
LARGEST = 1e100


def standardised(feature: Feature, column: Codes) -> Floats:
    """Each code's number in deviations from the reference mean; a missing one is the median."""
    assert feature.numbers is not None
    finite, numbers = np.isfinite(feature.numbers), feature.numbers.clip(-LARGEST, LARGEST)
    seen = numbers[column[finite[column]]]
    if not len(seen):
        return np.zeros(feature.size)
    numbers = np.where(finite, numbers, np.median(seen))
    filled = numbers[column]
    spread = (np.ptp(filled) and filled.std()) or 1.0
    scaled: Floats = np.clip((numbers - filled.mean()) / spread, -FURTHEST, FURTHEST)
    return scaled


def _number_axes(feature: Feature, column: Codes) -> tuple[Ints, Floats]:
    """A missing number sits on an axis of its own, which serves as its indicator."""
    assert feature.numbers is not None
    missing = ~np.isfinite(feature.numbers)
    share = missing[column].mean()
    indicator = 1 / np.sqrt(share * (1 - share)) if 0 < share < 1 else 1.0
    scaled = standardised(feature, column)
    centred = scaled - scaled[missing][0] if 0 < share < 1 else scaled
    on_own_axis = missing & (share > 0)
    return on_own_axis.astype(np.intp), np.where(on_own_axis, indicator, centred)


def _category_axes(feature: Feature, column: Codes, most_levels: int) -> tuple[Ints, Floats]:
    """One axis for each common level; rare and unseen levels share the last."""
    counts = np.bincount(column, minlength=feature.size)
    common = np.argsort(-counts, kind="stable")[: min(most_levels, np.count_nonzero(counts))]
    axis = np.full(feature.size, len(common))
    axis[common] = np.arange(len(common))
    shares = np.bincount(axis[column]) / len(column)
    variance = float(shares @ (1 - shares))
    return axis, np.full(feature.size, 1 / np.sqrt(variance or 1.0))


class Metric:
    """Maps rows to points between which the Euclidean distance is the Mahalanobis distance."""

    def __init__(self, space: Space) -> None:
        self._space = space
        categories = sum(feature.numbers is None for feature in space.features)
        most_levels = int(np.clip(MOST_LEVEL_AXES // max(categories, 1), 2, MOST_LEVELS))
        axes, lengths, self._dimensions = [], [], 0
        for feature, column in zip(space.features, space.reference.T, strict=True):
            category = feature.numbers is None
            axis, length = (
                _category_axes(feature, column, most_levels)
                if category
                else _number_axes(feature, column)
            )
            axes.append((axis + self._dimensions).astype(np.int32))
            lengths.append(length.astype(np.float32))
            # Counted from the reference alone, so that audited rows cannot change the metric.
            used = int(axis[column].max()) + 1
            self._dimensions += min(used, most_levels) + 1 if category else used
        self._axes, self._lengths = np.concatenate(axes), np.concatenate(lengths)
        self._first_codes = np.cumsum([0, *(feature.size for feature in space.features[:-1])])
        step = -(-len(space.reference) // COVARIANCE_ROWS)
        self._whitening = _whitening(self._dense(space.reference[::step]))

    def locate(self, rows: Codes) -> csr_array:
        """Each row's point before whitening. It lies on one axis for each feature."""
        codes = (self._space.rounded(rows) + self._first_codes).ravel()
        starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
        entries = self._lengths.take(codes), self._axes.take(codes), starts
        return csr_array(entries, shape=(len(rows), self._dimensions))

    def _dense(self, rows: Codes, origin: Points | None = None) -> Points:
        """As `locate`, less the origin, at a fraction of the cost for a few rows."""
        start = np.zeros(self._dimensions, np.float32) if origin is None else -origin
        rows = np.ascontiguousarray(self._space.rounded(rows), np.int32)
        return _points(rows, self._first_codes, self._axes, self._lengths, start)

    def products(self, rows: Codes, weights: Points) -> Points:
        """`locate(rows) @ weights`, in no more room; quickest for rows laid out by column."""
        columns = np.ascontiguousarray(self._space.rounded(rows).T, np.int32)
        return _products(columns, self._first_codes, self._axes, self._lengths, weights)

    def squared_norms(self, rows: Codes, origin: Points | None = None) -> Points:
        norms = np.empty(len(rows), np.float32)
        for part in batches(len(rows), self._dimensions, 4 * IN_CACHE):
            offsets = self._dense(rows[part], origin)
            # `offsets @ whitening`, transposed, at half the cost since that matrix is triangular.
            whitened = strmm(1, self._whitening.T, offsets.T, overwrite_b=True)
            norms[part] = np.einsum("ij,ij->j", whitened, whitened)
        return norms

    def squared_distances(self, rows: Codes, row: Codes) -> Points:
        return self.squared_norms(rows, self._dense(row[None])[0])

    def distance_weights(self, row: Codes) -> Points:
        """A point's squared distance from the row is its squared norm less `point @ weights`,
        plus a constant."""
        weights: Points = 2 * self._whitening @ (self._dense(row[None])[0] @ self._whitening)
        return weights

    def distances_to(self, draws: Codes) -> Callable[[Codes], Points]:
        """A function from rows to their squared distances from the draws, each less a constant.

        Its sums are taken row by row, so that a row's do not depend on the others.
        """
        points = self.locate(draws)
        norms = self.squared_norms(draws)
        weights = np.ascontiguousarray(2 * self._whitening @ (points @ self._whitening).T)
        return lambda rows: norms - self.locate(rows) @ weights


@compiled
def _points(rows: Codes, first_codes: Ints, axes: Codes, lengths: Points, start: Points) -> Points:
    points = np.empty((len(rows), len(start)), np.float32)
    for index in range(len(rows)):
        copy_into(start, points[index])
        for feature, first in enumerate(first_codes):
            place = np.uintp(first + rows[index, feature])
            points[index, np.uintp(axes[place])] += lengths[place]
    return points


@compiled
def _products(
    columns: Codes, first_codes: Ints, axes: Codes, lengths: Points, weights: Points
) -> Points:
    products = np.zeros(columns.shape[1], np.float32)
    for feature, first in enumerate(first_codes):
        for index in range(len(products)):
            place = np.uintp(first + columns[feature, index])
            products[index] += lengths[place] * weights[np.uintp(axes[place])]
    return products


def _whitening(points: Points) -> Points:
    points -= points.mean(axis=0, dtype=float)
    covariance = (points.T @ points).astype(float) / len(points)
    shrunk = (1 - SHRINKAGE) * covariance + SHRINKAGE * np.eye(len(covariance))
    return np.linalg.cholesky(np.linalg.inv(shrunk)).astype(np.float32)
