"""The points that a row owes to each of its values, against the average of a group of rows.

They are read off the model by giving the row each of the group's values in turn. For a scorecard
or a logistic model they are its own points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.method.batching import batches
from auditor.method.space import Bools, Codes, Feature, Floats, Ints, Space

MOST_LEVELS = 2000
ROUNDING = 1e-6
"""A model's score may move by this much with the batch that a row is in."""


@dataclass(frozen=True, eq=False)
class Marginals:
    """The values that a group holds, one entry for each. A feature's shares add up to 1."""

    features: Ints
    codes: Ints
    shares: Floats

    def average(self, values: Floats) -> Floats:
        """By feature, of a figure for each entry along the last axis."""
        return np.add.reduceat(values * self.shares, self.starts, axis=-1)

    @cached_property
    def starts(self) -> Ints:
        """Each feature's first entry."""
        return np.flatnonzero(np.diff(self.features, prepend=-1))


def marginals(space: Space, rows: Codes, most_numbers: int) -> Marginals:
    """Every value of the rows, up to `most_numbers` for a number and `MOST_LEVELS` otherwise."""
    codes, shares = zip(
        *(
            _value_shares(feature, column, MOST_LEVELS if feature.numbers is None else most_numbers)
            for feature, column in zip(space.features, rows.T, strict=True)
        ),
        strict=True,
    )
    features = np.arange(space.width).repeat([len(each) for each in codes])
    return Marginals(features, np.concatenate(codes), np.concatenate(shares))


def _value_shares(feature: Feature, column: Codes, most: int) -> tuple[Ints, Floats]:
    """A column's values and their shares.

    Too many are cut into bins, and the two values on either side of a bin's mean stand for it,
    weighted so as to keep that mean. A quantile would not: it loses a long tail.
    """
    codes, counts = np.unique(column, return_counts=True)
    shares = counts / len(column)
    numbers = codes.astype(float) if feature.numbers is None else feature.numbers[codes]
    binned = np.flatnonzero(np.isfinite(numbers))
    extreme = np.zeros(len(codes), bool)
    if len(binned) > most:
        binned = binned[numbers[binned].argsort(kind="stable")]
        values, own = numbers[binned], shares[binned]
        # Capped, so that a column of mostly zeros still gets bins among its other values.
        mass = np.minimum(own, 2 / most)
        quantiles = (mass.cumsum() - mass / 2) / mass.sum()
        bins = np.unique((quantiles * most / 2).astype(int), return_inverse=True)[1]
        totals = np.bincount(bins, own)
        places = np.interp(np.bincount(bins, own * values) / totals, values, range(len(values)))
        shares[binned] = 0
        np.add.at(shares, binned[places.astype(int)], totals * (1 - places % 1))
        np.add.at(shares, binned[np.ceil(places).astype(int)], totals * (places % 1))
        extreme[binned[[0, -1]]] = True  # They weigh nothing, but may change a decision.
    kept = extreme | (shares > 0)
    return codes[kept].astype(np.intp), shares[kept]


def with_each(row: Codes, features: Ints, codes: Ints | Codes) -> Codes:
    """The row once for each entry, with that one value put in."""
    rows = row[None].repeat(len(features), axis=0)
    rows[np.arange(len(features)), features] = codes
    return rows


def answers(model: Callable[[Codes], Floats], row: Codes, values: Marginals) -> Floats:
    """The model's answer for the row with each of the values, and last for the row itself."""
    features, codes = np.append(values.features, 0), np.append(values.codes, row[0])
    parts = batches(len(features), len(row))
    return np.concatenate([model(with_each(row, features[part], codes[part])) for part in parts])


def are_probabilities(scores: Floats) -> bool:
    return bool(hold_probabilities(scores))


def hold_probabilities(scores: Floats) -> Bools:
    """For each table of rows by classes, which are the last two axes."""
    add_up = np.abs(scores @ np.ones(scores.shape[-1]) - 1).max(axis=-1) <= 1e-3
    return np.asarray(add_up & (scores.min(axis=(-2, -1)) >= 0))


def points(scores: Floats) -> Floats:
    """Each row's score for the first of its classes. Probabilities become log-odds.

    With several classes the odds are against the geometric mean of the others, which keeps a
    logistic model's points adding up. A probability of 0 counts as half the smallest one in its
    table; the last two axes make a table.
    """
    smallest = np.where(scores > 0, scores, 1).min(axis=(-2, -1), keepdims=True)
    first, *others = np.moveaxis(np.log(np.maximum(scores, smallest / 2, dtype=float)), -1, 0)
    odds = first - sum(others) / len(others)
    return np.where(hold_probabilities(scores)[..., None], odds, scores[..., 0])


def falls(before: Floats, after: Floats) -> Floats:
    return np.where(np.abs(before - after) > ROUNDING, before - after, 0.0)
