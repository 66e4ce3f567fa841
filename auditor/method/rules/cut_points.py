"""The round numbers at which an interval may end.

They are fixed from the reference's values before any decision is looked at. So the intervals
that widening can reach are known beforehand, and the test can be corrected for all of them.
"""

import math
from contextlib import suppress

import numpy as np

from auditor.method.space import Floats, Ints

BINS = 20


def round_cut_points(values: Floats, counts: Ints) -> list[float]:
    """Round numbers near the quantiles of distinct rising `values`, and each common value."""
    per_bin = counts.sum() / BINS
    finite = np.isfinite(values)
    values, counts = values[finite], counts[finite]
    # Capped, so that a column of mostly zeros still gets cut points among its other values.
    mass = np.minimum(counts, per_bin).cumsum()
    # A cut point may move half a bin from its quantile to become round.
    limits = mass.searchsorted((np.arange(BINS) + 0.5) / BINS * mass[-1])
    first, last = limits[:-1], limits[1:]
    halfway = values[first] / 2 + values[np.minimum(first + 1, len(values) - 1)] / 2
    spans = zip(values[first].tolist(), np.maximum(values[last], halfway).tolist(), strict=True)
    common = values[counts >= max(per_bin, 3)].tolist()
    return sorted({*(roundest(low, high) for low, high in spans), *common})


def roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that a person would most likely write."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    coarsest = -math.floor(math.log10(abs(middle)))
    with suppress(OverflowError):  # Near the largest double, which some tables use as a mark.
        for digits in range(coarsest - 1, coarsest + 16):
            for number in (round(middle, digits), round(middle * 2, digits) / 2):
                if low <= number <= high:
                    return number
    return low
