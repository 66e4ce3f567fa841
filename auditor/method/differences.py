"""Whether a mean, a share or a ratio has moved by more than chance would move it."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # Loads `special` on first use, which most reports never make.
from numpy.typing import ArrayLike

from auditor.method.intervals import SHARED_ERROR, Estimate, Z, log_ratio, proportion
from auditor.method.space import Floats

ROUNDING = 1e-12
SHARE_FOR_INPUTS = 0.25
"""Of a run's allowance for false alarms: for inputs by the baseline, and again by the reference."""
FEWEST_ROWS = 30
"""Scores are skewed, so on fewer rows than this Welch's test raises too many false alarms."""


@dataclass(frozen=True)
class Shift:
    before: float
    after: float
    change: Estimate
    """`after` less `before`, with its 95% interval."""
    p_value: float
    """Two-sided, by Student's t."""


@dataclass(frozen=True)
class _Mean:
    value: float
    variance: float
    dof: float
    """Degrees of freedom."""


def paired_difference(before: Floats, after: Floats, weights: Floats) -> Shift | None:
    """For two measurements of the same rows. None unless two rows have both."""
    both = ~np.isnan(after - before)
    change = _mean(after - before, weights)
    if change is None:
        return None
    start = float(np.average(before[both], weights=weights[both]))
    return _tested(start, change)


def unpaired_difference(
    before: Floats, before_weights: Floats, after: Floats, after_weights: Floats, shared: float = 0
) -> Shift | None:
    """For two separate samples, by Welch's test. None unless each has two values.

    `shared` is a further margin, for errors that do not average out over rows.
    """
    first, second = _mean(before, before_weights), _mean(after, after_weights)
    if first is None or second is None:
        return None
    variance = first.variance + second.variance
    shares = first.variance**2 / first.dof + second.variance**2 / second.dof
    dof = variance**2 / shares if shares else first.dof + second.dof
    return _tested(
        first.value, _Mean(second.value - first.value, variance + (shared / Z) ** 2, dof)
    )


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction for having made this many tests, in the order given."""
    given = np.asarray(p_values, float)
    order = np.argsort(given, kind="stable")
    corrected = np.empty_like(given)
    corrected[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return corrected.clip(max=1)


def _mean(values: Floats, weights: Floats) -> _Mean | None:
    """The weights are sampling weights, so their scale does not matter. NaN is left out."""
    known = ~np.isnan(values)
    if known.sum() < 2:
        return None
    values, shares = values[known], weights[known] / weights[known].sum()
    mean = float(shares @ values)
    effective_rows = max(1 / float(shares @ shares), 2)
    variance = float(np.sum((shares * (values - mean)) ** 2))
    return _Mean(mean, variance * effective_rows / (effective_rows - 1), effective_rows - 1)


def _tested(before: float, change: _Mean) -> Shift:
    error = float(np.sqrt(change.variance))
    spread = float(scipy.special.stdtrit(change.dof, 0.975)) * error
    ratio = abs(change.value) / max(error, ROUNDING)
    return Shift(
        before,
        before + change.value,
        Estimate(change.value, change.value - spread, change.value + spread),
        float(2 * scipy.special.stdtr(change.dof, -ratio)),
    )


@dataclass(frozen=True)
class WeightedValues:
    """A figure for each audited row, NaN where it is undefined, and the rows' weights."""

    values: Floats
    weights: Floats
    margin: float = 0
    """The mean half-width of the rows' own intervals."""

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


Observed = WeightedValues | Count | Ratio


def shift(before: Observed, after: Observed) -> Shift | None:
    """None where there is too little to compare."""
    match before, after:
        case WeightedValues(), WeightedValues() if min(before.rows, after.rows) >= FEWEST_ROWS:
            shared = SHARED_ERROR * math.hypot(before.margin, after.margin)
            return unpaired_difference(
                before.values, before.weights, after.values, after.weights, shared
            )
        case Count(), Count() if before.total and after.total:
            return _shift_of_share(before, after)
        case Ratio(), Ratio() if before.measurable and after.measurable:
            return _shift_of_ratio(before, after)
    return None


def _shift_of_share(before: Count, after: Count) -> Shift:
    """Fisher's exact test, which holds for rare events too, with Newcombe's interval."""
    from scipy.stats import fisher_exact

    old, new = proportion(before.hits, before.total), proportion(after.hits, after.total)
    change = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    table = [[round(each.hits), round(each.total - each.hits)] for each in (before, after)]
    return Shift(
        old.value,
        new.value,
        Estimate(change, change - below, change + above),
        p_value=float(fisher_exact(table).pvalue),
    )


def _shift_of_ratio(before: Ratio, after: Ratio) -> Shift:
    """A normal test on the log scale, with Katz's variances."""
    (old, old_variance), (new, new_variance) = (
        log_ratio(each.group.hits, each.group.total, each.others.hits, each.others.total)
        for each in (before, after)
    )
    change = after.value - before.value
    error = math.sqrt(old_variance * math.exp(2 * old) + new_variance * math.exp(2 * new))
    log_error = math.sqrt(old_variance + new_variance)
    return Shift(
        before.value,
        after.value,
        Estimate(change, change - Z * error, change + Z * error),
        p_value=math.erfc(abs(new - old) / log_error / math.sqrt(2)) if log_error else 1.0,
    )
