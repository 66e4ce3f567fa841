"""Which combinations of values the reference holds, and which it never did."""

import math
from itertools import combinations

import numpy as np

from auditor.method.bitset import intersection_sizes, size
from auditor.method.rules.miner import Miner, Terms
from auditor.method.rules.results import Condition, Coverage, Unseen
from auditor.method.space import Codes, Ints

CELL_BUDGET = 50_000_000
"""Reference rows times combinations of features that one coverage figure may read."""
COMBINATIONS = range(100, 5000)
SIEVE_WORDS = 16


def coverage(miner: Miner, strength: int) -> Coverage:
    """How many of the possible combinations of `strength` reference values the reference holds."""
    width, rows = miner.space.width, len(miner.space.reference)
    columns = [_levels(miner, feature) for feature in range(width)]
    sizes = [int(column.max()) + 1 for column in columns]
    most = min(max(CELL_BUDGET // rows, COMBINATIONS.start), COMBINATIONS.stop)
    groups = _feature_groups(width, strength, most)
    held = sum(_distinct_rows([(columns[f], sizes[f]) for f in group]) for group in groups)
    possible = sum(math.prod(sizes[feature] for feature in group) for group in groups)
    return Coverage(strength, held, possible, len(groups) < math.comb(width, strength))


def unseen_combinations(miner: Miner, row: Codes, *, limit: int = 3) -> tuple[Unseen, ...]:
    """The row's values that no reference row holds, then such pairs, most expected first."""
    terms = Terms(miner, row)
    counts = size(terms.bitsets[: len(row)])
    singles = {
        feature: condition
        for feature in range(len(row))
        if (condition := _unseen_value(terms, feature, counts[feature]))
    }
    pairs = _disjoint_pairs(terms, np.delete(np.arange(len(row)), list(singles)))
    expected = counts[pairs].prod(axis=1) / len(miner.space.reference)
    unseen = [Unseen((condition,), 0.0) for condition in singles.values()]
    for place in np.argsort(-expected, stable=True)[:limit]:
        conditions = tuple(map(terms.starting_condition, pairs[place].tolist()))
        unseen.append(Unseen(conditions, float(expected[place])))
    return tuple(unseen[:limit])


def _unseen_value(terms: Terms, feature: int, count: int) -> Condition | None:
    number = terms.miner.number(feature, terms.codes[feature])
    if number is not None:
        values = terms.miner.scales[feature].values
        if number < values[0]:
            return Condition(feature, high=number)
        if number > values[-1]:
            return Condition(feature, low=number)
    return None if count else terms.starting_condition(feature)


def _disjoint_pairs(terms: Terms, features: Ints) -> Ints:
    pairs = np.argwhere(features[:, None] < features)
    # Most pairs meet within a few words, and need no full count.
    sieve = terms.bitsets[:, :: max(terms.bitsets.shape[1] // SIEVE_WORDS, 1)]
    suspects = features[pairs[intersection_sizes(sieve, features[pairs]) == 0]]
    disjoint: Ints = suspects[intersection_sizes(terms.bitsets, suspects) == 0]
    return disjoint


def _levels(miner: Miner, feature: int) -> Codes:
    """A reference column as levels from 0, a number cut at every second cut point."""
    level_of = np.arange(len(miner.code_counts[feature]))
    if scale := miner.scales.get(feature):
        level_of[scale.codes] = -1 - np.searchsorted(scale.cut_points[1::2], scale.values)
    held = np.unique(level_of[miner.code_counts[feature] > 0])
    return held.searchsorted(level_of).astype(np.int32)[miner.space.reference[:, feature]]


def _feature_groups(width: int, strength: int, most: int) -> list[tuple[int, ...]]:
    if math.comb(width, strength) <= most:
        return list(combinations(range(width), strength))
    rng = np.random.default_rng(0)
    groups: set[tuple[int, ...]] = set()
    while len(groups) < most:
        groups.add(tuple(sorted(rng.choice(width, strength, replace=False).tolist())))
    return sorted(groups)


def _distinct_rows(columns: list[tuple[Codes, int]]) -> int:
    keys, span = np.zeros(len(columns[0][0]), np.intp), 1
    for column, levels in columns:
        keys *= levels
        keys += column
        span *= levels
        if span > 8 * len(keys):
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
    return int(np.count_nonzero(np.bincount(keys)))
