"""A column as counts in bins that its reference sets, and whether two such counts differ.

The bins come from the reference alone, so counts hold no value of an audited row. Stored counts
are compared with later ones, so a change to the bins needs a new version of the method.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy  # Loads `special` on first use.

from auditor.method.space import Bools, Floats, Ints

MISSING, NEW, BELOW, ABOVE = range(4)
"""The first bins of every column. `NEW` is for a level that the reference never held."""
FIRST_ORDINARY = 4

QUANTILES = (0.01, *np.arange(1, 10) / 10, 0.99)
COMMON_SHARE, COMMON_ROWS = 0.05, 30
"""A value that so much of the reference holds has a bin of its own."""
TINY = 0.02
MOST_LEVELS = 40
FEWEST_EXPECTED = 5
LEAST_FACTOR, FACTOR_TOLERANCE = 1.5, 1.3

Symptom = Literal["missing", "constant", "rescaled", "new values", "out of range", "moved"]


@dataclass(frozen=True, eq=False)
class NumberBins:
    cuts: Floats
    """Where each bin starts. The last is just past the reference's range."""

    @classmethod
    def of(cls, reference: Floats) -> "NumberBins":
        """Deciles and tails. Zero and next to zero stand alone too, as broken feeds send them."""
        known = reference[~np.isnan(reference)]
        if not len(known):
            return cls(np.array([-np.inf]))
        values, counts = np.unique(known, return_counts=True)
        alone = _common(counts) | (values == 0)
        rest = np.repeat(values[~alone], counts[~alone])
        cuts = np.quantile(rest, QUANTILES, method="lower") if len(rest) else rest
        if len(rest) and values[0] < (tiny := TINY * np.median(np.abs(rest))) < values[-1]:
            cuts = np.append(cuts, tiny)
        ends = np.nextafter([*values[alone], values[-1]], np.inf)
        return cls(np.unique([values[0], *cuts, *values[alone], *ends]))

    @property
    def size(self) -> int:
        return FIRST_ORDINARY + len(self.cuts) - 1

    def place(self, numbers: Floats) -> Ints:
        bins = np.array([BELOW, *range(FIRST_ORDINARY, self.size), ABOVE])
        return np.where(np.isnan(numbers), MISSING, bins[self.cuts.searchsorted(numbers, "right")])


def level_bins(counts: Ints) -> Ints:
    """The bin of each level, from its count in the reference.

    Where levels are many, the rarer share bins in turn. Choosing among them by count would
    choose those that the reference holds too often by chance.
    """
    pooled = ~_common(counts)
    shared = np.cumsum(pooled) % MOST_LEVELS
    bins = np.where(pooled, shared, MOST_LEVELS + np.arange(len(counts)))
    return FIRST_ORDINARY + np.unique(bins, return_inverse=True)[1]


def _common(counts: Ints) -> Bools:
    return np.asarray(counts >= max(COMMON_ROWS, COMMON_SHARE * counts.sum()))


@dataclass(frozen=True)
class Difference:
    psi: float
    """The population stability index."""
    p_value: float


def difference(before: Ints, after: Ints) -> Difference:
    """Between the counts of two samples, in the same bins.

    Pearson's test sees a shift of the whole, and an exact test of each bin sees a few rows where
    there were none. Each has half of the allowance.
    """
    table = np.array([before, after], float)[:, before + after > 0]
    old, new = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
    totals, share = table.sum(axis=0).astype(int), after.sum() / table.sum()
    tails = np.minimum(
        scipy.special.bdtr(table[0], totals, 1 - share), scipy.special.bdtr(table[1], totals, share)
    )
    filled = table[:, totals * min(share, 1 - share) >= FEWEST_EXPECTED]
    p_value = 2 * min(2 * len(totals) * tails.min(), _pearson(filled))
    return Difference(float((new - old) @ np.log(new / old)), min(float(p_value), 1))


def _pearson(table: Floats) -> float:
    if table.shape[1] < 2 or not table.sum(axis=1).all():
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = ((table - expected) ** 2 / expected).sum()
    return float(scipy.special.chdtrc(table.shape[1] - 1, statistic))


def scale_factor(before: Floats, after: Floats) -> float | None:
    """The one factor that takes the first numbers to the second, as a change of unit does.

    It has a digit or two, and is taken over many rows, so that it gives away nobody's value.
    """
    old, new = (np.log(np.abs(each[np.isfinite(each) & (each != 0)])) for each in (before, after))
    if min(len(old), len(new)) < COMMON_ROWS:
        return None
    step = new.mean() - old.mean()
    fits = abs(new.std() - old.std()) <= np.log(FACTOR_TOLERANCE) * old.std()
    if not fits or abs(step) < np.log(LEAST_FACTOR):
        return None
    rough, close = (float(f"{np.exp(step):.{digits}g}") for digits in (1, 2))
    return rough if abs(close / rough - 1) < 0.07 else close


def symptom(before: Ints, after: Ints, commonest_share: float, factor: float | None) -> Symptom:
    """What describes a shift best. `commonest_share` counts no missing value."""
    old, new = before / before.sum(), after / after.sum()
    gains = new - old
    odd: dict[Symptom, float] = {
        "missing": gains[MISSING],
        "new values": gains[NEW],
        "out of range": gains[BELOW] + gains[ABOVE],
    }
    if commonest_share > 0.5 and np.isclose(commonest_share + new[MISSING], 1):
        return "constant"
    if factor:
        return "rescaled"
    # A gain among ordinary values is mostly noise when they are common, and an odd one never is.
    most = max(odd, key=odd.__getitem__)
    noise = 2 * np.sqrt(old * (1 - old) * (1 / before.sum() + 1 / after.sum()))
    return most if odd[most] > (gains - noise)[FIRST_ORDINARY:].max(initial=0) else "moved"
