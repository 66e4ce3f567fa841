"""Whether something measured on two runs has moved by more than chance would move it."""

import math
from dataclasses import dataclass

import numpy as np

from auditor.method.differences import Difference, unpaired_difference
from auditor.method.intervals import Estimate, Z, log_ratio, proportion
from auditor.method.space import Floats

FEWEST_ROWS = 30
"""Scores are skewed, so on fewer rows than this Welch's test raises too many false alarms."""


@dataclass(frozen=True)
class Sample:
    """A figure for each audited row, NaN where it is undefined, and the rows' weights."""

    values: Floats
    weights: Floats

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))


@dataclass(frozen=True)
class Count:
    hits: float
    total: float


@dataclass(frozen=True)
class Ratio:
    """One group's rate over that of the others."""

    group: Count
    others: Count

    @property
    def measurable(self) -> bool:
        return min(self.group.total, self.others.total) >= FEWEST_ROWS and self.others.hits > 0

    @property
    def value(self) -> float:
        return (self.group.hits / self.group.total) / (self.others.hits / self.others.total)


Observed = Sample | Count | Ratio


def shift(before: Observed, after: Observed) -> Difference | None:
    """None where there is too little to compare."""
    match before, after:
        case Sample(), Sample() if min(before.rows, after.rows) >= FEWEST_ROWS:
            return unpaired_difference(before.values, before.weights, after.values, after.weights)
        case Count(), Count() if before.total and after.total:
            return _shift_of_share(before, after)
        case Ratio(), Ratio() if before.measurable and after.measurable:
            return _shift_of_ratio(before, after)
    return None


def _shift_of_share(before: Count, after: Count) -> Difference:
    """Fisher's exact test, which holds for rare events too, with Newcombe's interval."""
    from scipy.stats import fisher_exact

    old, new = proportion(before.hits, before.total), proportion(after.hits, after.total)
    change = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    table = [[round(each.hits), round(each.total - each.hits)] for each in (before, after)]
    return Difference(
        old.value,
        new.value,
        Estimate(change, change - below, change + above),
        p_value=float(fisher_exact(table).pvalue),
    )


def _shift_of_ratio(before: Ratio, after: Ratio) -> Difference:
    """A normal test on the log scale, with Katz's variances."""
    (old, old_variance), (new, new_variance) = (
        log_ratio(each.group.hits, each.group.total, each.others.hits, each.others.total)
        for each in (before, after)
    )
    change = after.value - before.value
    error = math.sqrt(old_variance * math.exp(2 * old) + new_variance * math.exp(2 * new))
    log_error = math.sqrt(old_variance + new_variance)
    return Difference(
        before.value,
        after.value,
        Estimate(change, change - Z * error, change + Z * error),
        p_value=math.erfc(abs(new - old) / log_error / math.sqrt(2)) if log_error else 1.0,
    )
