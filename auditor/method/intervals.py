"""95% intervals."""

from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from auditor.method.space import Bools, Floats

Figures = TypeVar("Figures", float, Floats)

Z = 1.959964
BOOTSTRAP_SAMPLES = 1000
SHARED_ERROR = 0.6
"""How much of a row's own margin its run's other rows may share, through their common draws.

No number of rows averages that part out. It is the most that a change of seed alone was seen to do.
"""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def consistent(first: Estimate, second: Estimate, chance: float) -> bool:
    """Whether two estimates may be of one quantity. If they are, it is denied with this chance."""
    lower, upper = sorted((first, second), key=lambda each: each.value)
    error = float(np.hypot(lower.high - lower.value, upper.value - upper.low)) / Z
    return upper.value - lower.value <= NormalDist().inv_cdf(1 - chance / 2) * error


def wilson(share: Figures, count: Figures) -> tuple[Figures, Figures]:
    """Wilson's interval for a share of `count` trials, which need not be a whole number."""
    centre = share * count + Z**2 / 2
    spread = Z * np.sqrt(count * share * (1 - share) + Z**2 / 4)
    low, high = (centre - spread) / (count + Z**2), (centre + spread) / (count + Z**2)
    return np.minimum(np.maximum(low, 0), share), np.minimum(np.maximum(high, share), 1)


@lru_cache(4096)
def proportion(hits: float, count: float) -> Estimate:
    low, high = wilson(hits / count, count)
    return Estimate(hits / count, float(low), float(high))


def share_of(hits: Bools) -> Estimate | None:
    return proportion(int(np.count_nonzero(hits)), len(hits)) if len(hits) else None


def effective_counts(hits: Bools, weights: Floats) -> tuple[float, float]:
    """The hits and size of a plain sample as precise as this weighted one, by Kish's formula."""
    if not len(weights):
        return 0.0, 0.0
    count = float(weights.sum() ** 2 / (weights**2).sum())
    return min(count, count * float(np.average(hits, weights=weights))), count


def log_ratio(
    hits: float, count: float, other_hits: float, other_count: float
) -> tuple[float, float]:
    """The log of one share over another, and its variance by Katz's formula.

    Half a trial is added to each, so that a share of 0 has both.
    """
    both_hits, counts = np.array([[hits, other_hits], [count, other_count]]) + 0.5
    own, other = np.log(both_hits / counts)
    return float(own - other), float(np.maximum(1 / both_hits - 1 / counts, 0).sum())


def bootstrap_mean(values: Floats, weights: Floats) -> Estimate | None:
    """The weighted mean of the values that are not NaN. The same input gives the same interval."""
    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    if not len(values):
        return None
    mean = float(np.average(values, weights=weights))
    if len(values) > 2000:
        # Resampling this many rows is slow, and gives the normal interval anyway.
        spread = Z * float(np.linalg.norm(weights * (values - mean)) / weights.sum())
        return Estimate(mean, mean - spread, mean + spread)
    picks = np.random.default_rng(0).integers(len(values), size=(BOOTSTRAP_SAMPLES, len(values)))
    means = (values * weights)[picks].sum(axis=1) / weights[picks].sum(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(mean, float(low), float(high))
