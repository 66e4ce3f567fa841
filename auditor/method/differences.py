"""Whether two weighted means differ by more than their noise."""

from dataclasses import dataclass

import numpy as np
import scipy  # Loads `special` on first use, which most reports never make.
from numpy.typing import ArrayLike

from auditor.method.intervals import Estimate
from auditor.method.space import Floats

ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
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
    freedom: float


def paired_difference(before: Floats, after: Floats, weights: Floats) -> Difference | None:
    """For two measurements of the same rows. None unless two rows have both."""
    both = ~np.isnan(after - before)
    change = _mean(after - before, weights)
    if change is None:
        return None
    start = float(np.average(before[both], weights=weights[both]))
    return _tested(start, change)


def unpaired_difference(
    before: Floats, before_weights: Floats, after: Floats, after_weights: Floats
) -> Difference | None:
    """For two separate samples, by Welch's test. None unless each has two values."""
    first, second = _mean(before, before_weights), _mean(after, after_weights)
    if first is None or second is None:
        return None
    variance = first.variance + second.variance
    shares = first.variance**2 / first.freedom + second.variance**2 / second.freedom
    freedom = variance**2 / shares if shares else first.freedom + second.freedom
    return _tested(first.value, _Mean(second.value - first.value, variance, freedom))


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


def _tested(before: float, change: _Mean) -> Difference:
    error = float(np.sqrt(change.variance))
    spread = float(scipy.special.stdtrit(change.freedom, 0.975)) * error
    ratio = abs(change.value) / max(error, ROUNDING)
    return Difference(
        before,
        before + change.value,
        Estimate(change.value, change.value - spread, change.value + spread),
        float(2 * scipy.special.stdtr(change.freedom, -ratio)),
    )
