"""From codes to bins: the values of a feature that no split tells apart share one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.jit import compiled
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import Integers, Matrix

SHORT_BLOCK, LONGEST_BLOCK = 6, 128

# Unsigned, so that compiled code need not allow for places counted from the end.
Places = NDArray[np.uint32]
Columns = Mapping[int, Matrix]
"""Some encoded columns, each with its number for some values of its feature."""


class Reading(NamedTuple):
    """One way in which splits read an encoded column."""

    column: int
    thresholds: Floats | None
    """Rising. None where its numbers stand for categories."""
    missing_left: bool

    def keys(self, columns: Columns) -> Ints:
        """For each value, a number that it shares with those that these splits treat alike."""
        numbers = columns[self.column]
        if self.thresholds is None:
            return np.where(np.isnan(numbers), np.nan, numbers.astype(float) + 0).view(np.intp)
        ranks = self.thresholds.searchsorted(numbers)  # NumPy sorts NaN last.
        return np.where(np.isnan(numbers), 0, ranks) if self.missing_left else ranks


@dataclass(frozen=True)
class FeatureBins:
    readings: Sequence[Reading]
    examples: Columns
    """A value of each bin."""
    count: int

    @classmethod
    def of(cls, readings: Sequence[Reading], columns: Columns) -> tuple["FeatureBins", Ints]:
        """The bins that these values fall in, and the bin of each."""
        bins, *others = (pd.factorize(each.keys(columns))[0] for each in readings)
        for keys in others:
            bins = pd.factorize(bins * (keys.max() + 1) + keys)[0]
        examples = np.empty(bins.max() + 1, np.intp)
        examples[bins] = np.arange(len(bins))
        return cls(readings, {c: own[examples] for c, own in columns.items()}, len(examples)), bins

    def find(self, columns: Columns) -> list[int]:
        try:
            return [self._by_keys[keys] for keys in self._keys(columns)]
        except KeyError:
            raise UnsupportedError("a value is like none that it was built for") from None

    @cached_property
    def _by_keys(self) -> dict[tuple[int, ...], int]:
        return {keys: place for place, keys in enumerate(self._keys(self.examples))}

    def _keys(self, columns: Columns) -> "zip[tuple[int, ...]]":
        return zip(*(each.keys(columns).tolist() for each in self.readings), strict=True)


class BinnedRows(NamedTuple):
    """Probes that come together often share most of their values. They then make a *block*."""

    bins: Places
    """By row and binned feature."""
    starts: Places
    """Each block's first row, and where the last one ends."""
    varies: Bools
    """By block and binned feature. If not, all rows of the block have one bin."""


@dataclass(frozen=True)
class Bins:
    """Only the features that some split reads have bins."""

    features: Places
    each: Sequence[FeatureBins]
    of_codes: Sequence[Integers]
    """By binned feature, the bin of each code."""

    @cached_property
    def counts(self) -> Ints:
        return np.array([each.count for each in self.each], np.intp)

    def including(self, new: Columns) -> "Bins":
        """With further codes, for which the columns of their features hold these numbers."""
        of_codes = [
            np.concatenate([known, own.find(new)], dtype=np.uint32, casting="unsafe")
            if own.readings[0].column in new
            else known
            for own, known in zip(self.each, self.of_codes, strict=True)
        ]
        return replace(self, of_codes=of_codes)

    def of(self, rows: Codes) -> BinnedRows:
        if rows.shape[1] <= self.features.max(initial=0):
            raise IndexError("The rows have too few features.")
        bins = np.empty((len(rows), len(self.features)), np.uint32)
        starts, varies = np.zeros(len(rows) + 1, np.uint32), np.empty(bins.shape, bool)
        codes = np.ascontiguousarray(rows, np.int32).view(np.uint32)
        blocks = _look_up(codes, self.features, *self._table, bins, starts, varies)
        return BinnedRows(bins, starts[: blocks + 1], varies[:blocks])

    @cached_property
    def _table(self) -> tuple[Places, Places]:
        """The bin of each code, one feature after another; and where each feature's codes begin."""
        return in_one_array(self.of_codes), np.cumsum(
            [0, *map(len, self.of_codes)], dtype=np.uint32
        )


def in_one_array(parts: Sequence[Integers]) -> Places:
    return np.concatenate([np.empty(0, np.uint32), *parts], dtype=np.uint32, casting="unsafe")


@compiled
def _look_up(
    codes: Places,
    features: Places,
    of_code: Places,
    edges: Places,
    bins: Places,
    starts: Places,
    varies: Bools,
) -> int:
    """Returns the number of blocks."""
    differences, varying = np.empty(codes.shape[1], np.uint32), np.empty(len(features), np.uint32)
    block, first, was = 0, 0, LONGEST_BLOCK
    while first < len(codes):
        length = _block_length(codes[first : first + LONGEST_BLOCK], differences)
        if max(length, was) < SHORT_BLOCK:  # Such rows share too little to be worth comparing.
            length, differences[:] = min(LONGEST_BLOCK, len(codes) - first), 1
        rows, found = codes[first : first + length], bins[first : first + length]
        count = 0
        for index in range(len(features)):
            found[0, index] = _bin(of_code, edges, index, rows[0, features[index]])
            varies[block, index], varying[count] = differences[features[index]] != 0, index
            count += varies[block, index]
        for row in range(1, length):
            if count == len(features):
                for index in range(len(features)):
                    found[row, index] = _bin(of_code, edges, index, rows[row, features[index]])
                continue
            for index in range(len(features)):
                found[row, index] = found[0, index]
            for place in range(count):
                own = varying[place]
                found[row, own] = _bin(of_code, edges, own, rows[row, features[own]])
        block, first, was = block + 1, first + length, length
        starts[block] = first
    return block


@compiled
def _block_length(rows: Places, differences: Places) -> int:
    """It grows for as long as that is cheaper than a new one. Marks the features that vary."""
    width, varying = rows.shape[1], 0
    differences[:] = 0
    for row in range(1, len(rows)):
        more = np.uint32(0)
        for feature in range(width):
            is_new = (rows[row, feature] != rows[0, feature]) & (differences[feature] == 0)
            more = np.uint32(more + is_new)
        if row * more + varying > width / 3:
            return row
        if more:
            varying += int(more)
            for feature in range(width):
                differences[feature] |= rows[row, feature] ^ rows[0, feature]
    return len(rows)


@compiled
def _bin(of_code: Places, edges: Places, index: int, code: np.uint32) -> np.uint32:
    place = np.uint64(edges[index]) + code
    if place >= edges[np.uint64(index + 1)]:
        raise IndexError("A code is not in the codebook.")
    return of_code[place]  # type: ignore[no-any-return]
