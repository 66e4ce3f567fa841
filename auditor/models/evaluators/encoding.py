"""An encoder's output for every value of every feature, from which any row can be put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.method.batching import FOR_A_MODEL, IN_CACHE, ask, batches
from auditor.method.draws import IndependentDraws
from auditor.method.jit import compiled
from auditor.method.space import RECOMPUTED, Codes, Derived, Floats, Ints, Space
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.recomputed import Arithmetic, RecomputedColumns, find_shortcuts
from auditor.models.evaluators.recomputed import Matrix as Matrix
from auditor.models.evaluators.unseen import EncodedFeature, UnseenValues

MOST_BYTES = 250_000_000
SPOT_CHECK_ROWS = 1024


class Extension(NamedTuple):
    """What an encoding table lacks for a space with more values."""

    columns: dict[int, Matrix]
    """For each column whose feature has more codes, its numbers for them."""
    recomputed: Sequence[RecomputedColumns]


@dataclass(frozen=True)
class EncodingTable:
    values: Matrix
    """Each encoded column's value for each code of its feature, one column after another."""
    features: Ints
    """The feature behind each encoded column."""
    starts: Ints
    recomputed: Sequence[RecomputedColumns] = ()
    unseen: UnseenValues | None = None

    @classmethod
    def of(cls, columns: list[Matrix], features: Ints) -> "EncodingTable":
        starts = np.cumsum([0, *map(len, columns[:-1])])
        return cls(np.concatenate(columns), features, starts)

    @cached_property
    def columns(self) -> list[Matrix]:
        return np.split(self.values, self.starts[1:])

    def extension(self, whole: WholeModel, space: Space) -> Extension:
        """For a space with more values, whose codes `whole` takes."""
        if (unseen := self.unseen) is None:
            raise UnsupportedError("it holds only the values that it was built for")
        new, formulas = unseen(whole, space), {each.feature: each for each in space.derived}

        def extended(own: RecomputedColumns) -> RecomputedColumns:
            added = np.transpose([new.get(column, []) for column in own.columns.tolist()])
            return replace(
                own,
                derived=formulas[own.derived.feature],
                by_code=np.concatenate([own.by_code, added], dtype=own.by_code.dtype),
                encode=lambda rows: unseen.encode(whole.prepare(rows)),
            )

        return Extension(new, list(map(extended, self.recomputed)))

    def including(self, whole: WholeModel, space: Space) -> "EncodingTable":
        new, recomputed = self.extension(whole, space)
        columns = [np.append(own, new.get(c, own[:0])) for c, own in enumerate(self.columns)]
        return replace(EncodingTable.of(columns, self.features), recomputed=recomputed)

    def matrix(self, rows: Codes) -> Matrix:
        matrix = np.empty((len(rows), len(self.features)), self.values.dtype)
        for part in batches(*matrix.shape, IN_CACHE):
            places = rows[part].take(self.features, axis=1) + self.starts
            self.values.take(places, out=matrix[part], mode="clip")  # Unchecked, and so faster.
        for each in self.recomputed:
            matrix[:, each.columns] = each(rows)
        return matrix

    def largest_sum(self, weights: Floats) -> float:
        """A bound on `abs(matrix(rows)) @ abs(weights)` for any rows."""
        return float(np.maximum.reduceat(np.abs(self.values), self.starts) @ np.abs(weights))

    def weighted_sum(self, weights: Floats, space: Space) -> Callable[[Codes], Floats]:
        """`matrix(rows) @ weights`, at one look-up for each feature however many columns it has."""
        points = [np.zeros(feature.size) for feature in space.features]
        for feature, start, weight in zip(self.features, self.starts, weights, strict=True):
            column = self.values[start : start + len(points[feature])]
            points[feature] += weight * column.astype(float)
        folded = EncodingTable.of(points, np.arange(space.width))
        looked_up = np.flatnonzero(~space.is_derived).astype(np.uintp)  # Unsigned is faster.

        def total(rows: Codes) -> Floats:
            sums = _look_up(
                np.ascontiguousarray(rows, np.int32), looked_up, folded.starts, folded.values
            )
            for each in self.recomputed:
                sums += each(rows) @ weights[each.columns]
            return sums

        return total


@compiled
def _look_up(rows: Codes, features: NDArray[np.uintp], starts: Ints, points: Floats) -> Floats:
    sums = np.empty(len(rows))
    for index in range(len(rows)):
        total = 0.0
        for feature in features:
            total += points[np.uintp(starts[feature] + rows[index, feature])]
        sums[index] = total
    return sums


class EncodingMismatchError(Exception):
    """Rows put together from the table are not those that the encoder gives."""


def spot_check_rows(space: Space) -> Codes:
    rng, half = np.random.default_rng(0), SPOT_CHECK_ROWS // 2
    # Half are uniform over the codes, so that rare and unseen values are tried too.
    uniform = rng.integers([f.size for f in space.features], size=(half, space.width))
    return np.concatenate([uniform.astype(np.int32), IndependentDraws(space).sample(half, rng)])


def tabulate(
    space: Space, encode: Callable[[Codes], Matrix], arithmetic: Sequence[Arithmetic]
) -> EncodingTable:
    """Only for an encoder none of whose columns depends on two features."""
    sizes = np.array([feature.size for feature in space.features])
    base = space.reference[:1]
    constant = encode(base)[0]
    _check_size(sizes.max() * constant.nbytes)

    # Row `code` holds that code of every feature, so one pass encodes every value.
    every_code = np.minimum(np.arange(sizes.max())[:, None], sizes - 1).astype(np.int32)
    cells = FOR_A_MODEL * space.width // len(constant)  # An encoder may widen rows a hundredfold.
    whole = ask(encode, every_code, cells)
    varies = _differs(whole, constant)

    # A column belongs to the feature that moves it when one value alone is put in the base row.
    telling = np.unique(varies.argmax(axis=0)[varies.any(axis=0)])
    trials = [(j, code) for j in range(space.width) for code in np.unique(every_code[telling, j])]
    _check_size(len(trials) * len(constant))
    features, codes = np.array(trials).T
    rows = base.repeat(len(trials), axis=0)
    rows[np.arange(len(trials)), features] = codes
    moved = ask(lambda part: _differs(encode(part), constant), rows, cells)
    # A column that nothing moves is constant, so any feature can carry it.
    owners = np.where(moved.any(axis=0), features[moved.argmax(axis=0)], sizes.argmin())
    table = EncodingTable.of([whole[: sizes[j], column] for column, j in enumerate(owners)], owners)

    rows = spot_check_rows(space)
    encoded = encode(rows)

    def recomputed(derived: Derived) -> RecomputedColumns:
        j, columns = derived.feature, np.flatnonzero(owners == derived.feature)
        by_code, pending = whole[: sizes[j], columns], rows[:, j] == RECOMPUTED
        numbers = np.append(np.asarray(space.features[j].numbers), derived.formula(rows[pending]))
        known = np.concatenate([by_code, encoded[pending][:, columns]])
        shortcuts = find_shortcuts(numbers, known, arithmetic)
        return RecomputedColumns(derived, columns, by_code, encode, shortcuts)

    read = [each for each in space.derived if each.feature in owners]
    unseen = UnseenValues(
        [
            EncodedFeature(feature, _columns_of(table, j), arithmetic)
            for j, feature in enumerate(space.features)
        ],
        {column: constant[column] for column in np.flatnonzero(~moved.any(axis=0)).tolist()},
        encode,
    )
    table = replace(table, recomputed=list(map(recomputed, read)), unseen=unseen)
    if not np.array_equal(table.matrix(rows), encoded, equal_nan=True):
        raise EncodingMismatchError
    return table


def _columns_of(table: EncodingTable, feature: int) -> dict[int, Matrix]:
    return {c: table.columns[c] for c in np.flatnonzero(table.features == feature).tolist()}


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise UnsupportedError("its encoded values would take too much memory")


def _differs(matrix: Matrix, row: Matrix) -> NDArray[np.bool_]:
    return np.asarray((matrix != row) & ~(np.isnan(matrix) & np.isnan(row)))
