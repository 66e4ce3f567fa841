"""The reference as bitsets, shared by every audited row."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from auditor.method.bitset import Bitset, pack, size
from auditor.method.rules.cut_points import round_cut_points
from auditor.method.rules.results import Condition
from auditor.method.space import Codes, Floats, Ints, Space

MAX_EXACT_VALUES = 10
"""A number with more distinct values than this gives an interval."""
START_SHARE = 0.2
"""A starting interval takes in its neighbouring bins while it holds at most this share."""
CACHED_CODES = 256
NO_BOUND = 0


@dataclass(frozen=True, eq=False)
class NumericScale:
    """A number's reference values, and the bounds that an interval on it may have."""

    codes: Ints
    values: Floats
    rows_below: Ints
    """Reference rows below each value, and last the number of rows that have a value."""
    cut_points: list[float]
    lows: range
    """Its lower bounds in `Miner.bounds`, from the tightest to the open one."""
    highs: range


class Miner:
    """Rows are ordered by class and each class fills whole words, so it is a slice of any set."""

    def __init__(self, space: Space, classes: Ints) -> None:
        self.space = space
        self.class_sizes = np.bincount(classes)
        self._word_starts = np.concatenate([[0], (-(-self.class_sizes // 64)).cumsum()])
        self._order = np.full(self._word_starts[-1] * 64, -1)
        for index, count in enumerate(self.class_sizes):
            start = self._word_starts[index] * 64
            self._order[start : start + count] = np.flatnonzero(classes == index)
        self.everything = pack(self._order >= 0)
        self.code_counts = [np.bincount(column) for column in space.reference.T]
        self._code_bitsets: dict[tuple[int, int], Bitset] = {}

        self.bound_values = [np.nan]
        self.scales: dict[int, NumericScale] = {}
        bound_tables = [self.everything[None]]
        for feature in range(space.width):
            bound_tables += self._add_scale(feature)
        self.bounds = np.concatenate(bound_tables)
        """The rows within each one-sided bound; the first, `NO_BOUND`, holds every row."""
        self.bound_sizes: list[int] = size(self.bounds).tolist()
        lengths = np.array([len(table) for table in bound_tables])
        self.steps_to_open = np.repeat(lengths.cumsum() - 1, lengths) - np.arange(lengths.sum())
        """For each bound, how many looser ones follow it."""

        counts = np.arange(len(classes) + 2)
        logs: Floats = np.log(np.maximum(counts, 1))
        self.log_factorial: Floats = logs.cumsum()
        self.n_log_n: Floats = logs * counts

    def words_of(self, index: int) -> slice:
        """The words that hold one class; none for a class that the reference lacks."""
        if index >= len(self.class_sizes):
            return slice(0, 0)
        return slice(int(self._word_starts[index]), int(self._word_starts[index + 1]))

    def rows_with(self, feature: int, code: int) -> Bitset:
        counts = self.code_counts[feature]
        if code >= len(counts):
            return np.zeros_like(self.everything)
        bitset = self._code_bitsets.get((feature, code))
        if bitset is None:
            bitset = pack(self.space.reference[self._order, feature] == code) & self.everything
            if counts[code] * CACHED_CODES >= len(self.space.reference):
                self._code_bitsets[feature, code] = bitset
        return bitset

    def number(self, feature: int, code: int) -> float | None:
        """The number behind a value that gives an interval; None for one that is matched."""
        numbers = self.space.features[feature].numbers
        if numbers is None or feature not in self.scales or np.isnan(numbers[code]):
            return None
        return float(numbers[code])

    def bounds_around(self, feature: int, number: float) -> tuple[tuple[int, int], int]:
        """The interval that a search starts from, and how many intervals hold the number."""
        scale, values = self.scales[feature], self.bound_values
        lows = scale.lows[bisect_left(scale.lows, -number, key=lambda bound: -values[bound]) :]
        highs = scale.highs[bisect_left(scale.highs, number, key=values.__getitem__) :]
        most = START_SHARE * len(self.space.reference) + scale.rows_below[-1]
        small = (
            (low, high)
            for low in reversed(lows[:2])
            for high in reversed(highs[:2])
            if self.bound_sizes[low] + self.bound_sizes[high] <= most
        )
        return next(small, (lows[0], highs[0])), len(lows) * len(highs)

    def interval(self, feature: int, low: int, high: int) -> Condition:
        ends = [self.bound_values[end] if self.steps_to_open[end] else None for end in (low, high)]
        return Condition(feature, None, *ends)

    def _add_scale(self, feature: int) -> list[Bitset]:
        """The rows within each of its lower bounds and each of its upper bounds, if it has any."""
        numbers, counts = self.space.features[feature].numbers, self.code_counts[feature]
        if numbers is None:
            return []
        codes = np.flatnonzero((counts > 0) & ~np.isnan(numbers[: len(counts)]))
        if len(codes) <= MAX_EXACT_VALUES:
            return []
        codes = codes[numbers[codes].argsort()]
        values = numbers[codes]
        cut_points = round_cut_points(values, counts[codes])
        lows = [*(cut for cut in reversed(cut_points) if cut > values[0]), -np.inf]
        highs = [*(cut for cut in cut_points if cut < values[-1]), np.inf]
        first, middle = len(self.bound_values), len(self.bound_values) + len(lows)
        self.bound_values += lows + highs
        rows_below = np.concatenate([[0], counts[codes].cumsum()])
        bound_tables = range(first, middle), range(middle, middle + len(highs))
        self.scales[feature] = NumericScale(codes, values, rows_below, cut_points, *bound_tables)
        column = numbers[self.space.reference[self._order, feature]]
        return [
            pack(column >= np.array(lows)[:, None]) & self.everything,
            pack(column <= np.array(highs)[:, None]) & self.everything,
        ]


class Terms:
    """One row's values as conditions. A last term, `blank`, pads a rule and holds every row."""

    def __init__(self, miner: Miner, row: Codes) -> None:
        self.miner = miner
        self.codes: list[int] = row.tolist()
        self.blank = len(row)
        self.matched = np.tile(miner.everything, (len(row) + 1, 1))
        """The rows that match each term's code; every row for an interval."""
        self.ends = np.full((len(row) + 1, 2), NO_BOUND)
        self.choices = np.ones(len(row) + 1)
        """The number of forms that widening could give each term."""
        for feature, code in enumerate(self.codes):
            number = miner.number(feature, code)
            if number is None:
                self.matched[feature] = miner.rows_with(feature, code)
            else:
                self.ends[feature], self.choices[feature] = miner.bounds_around(feature, number)
        self.bitsets = self.rows(np.arange(len(row) + 1), self.ends)

    def rows(self, features: Ints, ends: Ints) -> Bitset:
        """The rows that meet each condition."""
        bounds = self.miner.bounds
        return self.matched[features] & bounds[ends[..., 0]] & bounds[ends[..., 1]]

    def starting_condition(self, feature: int) -> Condition:
        return self.condition(feature, *self.ends[feature].tolist())

    def condition(self, feature: int, low: int, high: int) -> Condition:
        number = self.miner.number(feature, self.codes[feature])
        if number is None:
            return Condition(feature, self.codes[feature])
        interval = self.miner.interval(feature, low, high)
        if interval.low is None and interval.high is None:
            # All that is left is "not missing", which reads best as a bound that every value meets.
            return Condition(feature, low=min(number, float(self.miner.scales[feature].values[0])))
        return interval
