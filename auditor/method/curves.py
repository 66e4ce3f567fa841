"""How the score moves with one feature: over many rows, and for one.

Over many rows a number gets its accumulated local effects (Apley and Zhu, 2020). Each row is moved
only to the two ends of its own bin, so the model is not asked about people unlike any real one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import mannwhitneyu

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import split_like
from auditor.method.points import with_each
from auditor.method.space import Bools, Codes, Floats, Space

Score = Callable[[Codes], Floats]

FEWEST_ROWS, MOST_ROWS = 100, 2000
MOST_BINS, ROWS_IN_A_BIN = 20, 25
TAIL, FEWEST_SHARING = 0.01, 10
"""No point lies in a tail of this share or this many rows, and no level has fewer rows."""
MOST_LEVELS, ROWS_FOR_LEVELS = 8, 250
OWN_POINTS = 25
CHANCE = 0.01

REAL_PART = 0.15
"""Of the rows. A curve that runs the wrong way over fewer is let be."""
REAL_SIZE = 0.1
"""Of the scores' standard deviation: the least that the wrong way must add to them."""


@dataclass(frozen=True, eq=False)
class Curve:
    codes: Codes
    effects: Floats
    """At each of those values, against the rows' average."""
    shares: Floats
    """Of the rows: those nearest to each number, or at each level."""
    bin_shares: Floats | None = None
    """Of the rows: those between each number and the next."""


class Stretch(NamedTuple):
    first: int
    last: int
    """Places among a curve's points."""
    share: float
    size: float


def response_curve(space: Space, rows: Codes, feature: int, score: Score) -> Curve | None:
    """None where the rows hold too few values of the feature."""
    numbers = space.features[feature].numbers

    def score_with(some: Codes, codes: Codes) -> Floats:
        moved = space.recomputing(some).copy()
        moved[:, feature] = codes
        return score(moved)

    if numbers is None:
        return _of_levels(rows, feature, score_with)
    known = rows[np.isfinite(numbers[rows[:, feature]])]
    own = numbers[known[:, feature]]
    if len(known) < 2 * ROWS_IN_A_BIN or len(edges := _edges(known[:, feature], own)) < 2:
        return None
    inner = (own >= numbers[edges[0]]) & (own <= numbers[edges[-1]])
    known, bins = known[inner], np.maximum(numbers[edges].searchsorted(own[inner]) - 1, 0)
    counts = np.bincount(bins)
    steps = score_with(known, edges[bins + 1]) - score_with(known, edges[bins])
    effects = np.append(0, np.cumsum(np.bincount(bins, steps) / counts))
    average = np.interp(own, numbers[edges], effects).mean()
    nearest = (numbers[edges[:-1]] / 2 + numbers[edges[1:]] / 2).searchsorted(own[inner])
    shares = np.bincount(nearest) / len(rows)
    return Curve(edges, effects - average, shares, counts / len(rows))


def _edges(codes: Codes, numbers: Floats) -> Codes:
    order = numbers.argsort(kind="stable")
    # No value fills more than a bin, so that a column of mostly zeros has bins among the rest.
    repeats = np.arange(len(order)) - numbers[order].searchsorted(numbers[order])
    order = order[repeats < max(len(codes) // MOST_BINS, ROWS_IN_A_BIN)]
    tail = max(int(TAIL * len(codes)), FEWEST_SHARING - 1)
    bins = min(MOST_BINS, len(order) // ROWS_IN_A_BIN)
    chosen = order[np.linspace(tail, len(order) - 1 - tail, bins + 1).astype(int)]
    return np.asarray(codes[chosen[np.unique(numbers[chosen], return_index=True)[1]]])


def _of_levels(
    rows: Codes, feature: int, score_with: Callable[[Codes, Codes], Floats]
) -> Curve | None:
    """Levels have no neighbours, so the same rows are given each of them."""
    levels, counts = _commonest(rows[:, feature], FEWEST_SHARING)
    if len(levels) < 2:
        return None
    some = rows[:ROWS_FOR_LEVELS]
    scores = score_with(np.tile(some, (len(levels), 1)), levels.repeat(len(some)))
    means = scores.reshape(len(levels), -1).mean(axis=1)
    return Curve(levels, means - np.average(means, weights=counts), counts / len(rows))


def _commonest(column: Codes, fewest: int = 1) -> tuple[Codes, Floats]:
    levels, counts = np.unique(column, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, (counts >= fewest).sum())]
    return levels[kept], counts[kept].astype(float)


def against(curve: Curve, worse: Literal["high", "low"], spread: float) -> list[Stretch]:
    """Where the adverse score falls toward the `worse` side. `spread` is its standard deviation.

    The nearest curve that never does so is flat over each such stretch. What the curve has beyond
    that is weighed by the rows that it concerns, so that a wiggle counts for little.
    """
    assert curve.bin_shares is not None
    rising, weights = curve.effects if worse == "high" else -curve.effects, curve.shares
    nearest = isotonic_regression(rising, weights=weights)
    found = []
    for start, stop in pairwise(nearest.blocks.tolist()):
        own, beyond = rising[start:stop], (rising - nearest.x)[start:stop]
        # Of equal points, the outermost: everyone on either side of a step is concerned.
        first, last = start + int(own.argmax()), stop - 1 - int(own[::-1].argmin())
        share = float(curve.bin_shares[first:last].sum())
        if share >= REAL_PART and np.sqrt(weights[start:stop] @ beyond**2) > REAL_SIZE * spread:
            found.append(Stretch(first, last, share, float(rising[first] - rising[last])))
    return found


def worse_side(numbers: Floats, adverse: Bools) -> Literal["high", "low"] | None:
    """The side that goes with the adverse outcome, where that is beyond chance."""
    theirs, others = (numbers[rows & ~np.isnan(numbers)] for rows in (adverse, ~adverse))
    if not (len(theirs) and len(others) and (test := mannwhitneyu(theirs, others)).pvalue < CHANCE):
        return None
    return "high" if test.statistic > len(theirs) * len(others) / 2 else "low"


def rounded_points(numbers: Floats) -> list[float]:
    """As roughly as keeps them apart, so that none is one person's own value."""
    gaps = np.diff(numbers)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    places = -np.floor(np.log10(nearest * 0.99)).astype(int)
    return list(map(round, numbers.tolist(), places.tolist()))


def values_for_own_curves(space: Space, feature: int) -> Codes:
    column = space.sorted_columns[feature]
    if (numbers := space.features[feature].numbers) is None:
        return _commonest(column)[0]
    column = column[np.isfinite(numbers[column])]
    places = np.linspace(TAIL, 1 - TAIL, OWN_POINTS if len(column) else 0) * len(column)
    return np.unique(column[places.astype(int)])


def own_curves(
    audited: AuditedRow, values: Mapping[int, Codes], of_class: int
) -> list[tuple[Codes, Floats]]:
    """For each feature: the row's own value first, then the others; and its score with each.

    Labels alone give 1 where the decision stands, and 0 where it does not.
    """
    if not values:
        return []
    codes = [np.append(audited.row[j], each[each != audited.row[j]]) for j, each in values.items()]
    features = np.repeat(list(values), [len(each) for each in codes])
    rows = with_each(audited.base, features, np.concatenate(codes))
    for each in split_like(rows, codes):
        each[0] = audited.row
    first = of_class - audited.decision if audited.cache.score else 0
    return list(zip(codes, split_like(audited.class_scores(rows)[:, first], codes), strict=True))
