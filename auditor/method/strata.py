"""The statistics of sufficiency, necessity and effect, from a stratified sample of contexts.

Probing a context puts it in one cell of a 2x2 table: `kept` inside or not, by `changed` inside
or not. Before any probe we know each context's decision and whether it holds the audited values,
which makes six strata. Their shares come free from all contexts, and probes go to the strata
where they narrow an interval most (two-phase sampling with Neyman's allocation).

Arrays are indexed by feature set, then score, stratum and cell, as far as each applies.
"""

from dataclasses import dataclass

import numpy as np

from auditor.method.intervals import Estimate, wilson
from auditor.method.space import Floats, Ints

BOTH_OUTSIDE, REVERSED, DECISIVE, BOTH_INSIDE = range(4)  # 2 * kept inside + changed inside
DIFFERS, SAME, MIXED = range(3)  # A stratum is 2 * this + inside.
SUFFICIENCY, NECESSITY, EFFECT = range(3)
STRATA, CELLS = 6, 4

# Where a context differs it is its own `changed`, and where it is the same its own `kept`.
_POSSIBLE = np.array(
    [[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
)
# Each score is a ratio of two sums of cell probabilities. So are the two terms of the effect.
_GAIN, _LOSS = 3, 4
_NUMERATOR = np.array([[0, 0, 1, 0], [0, 0, 1, 0], [0, -1, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0]])
_DENOMINATOR = np.array([[1, 0, 1, 0], [0, 0, 1, 1], *[[1, 1, 1, 1]] * 3])
# Added to each possible cell for variances only, so that an outcome not yet seen still counts.
_PRIOR = 0.5 * _POSSIBLE


@dataclass(frozen=True)
class ScoreEstimates:
    value: Floats
    """NaN where a score is undefined."""
    low: Floats
    high: Floats
    spread: Floats
    """Each stratum's share times the deviation of one probe's contribution to the score."""
    probe_variance: Floats
    context_variance: Floats

    @property
    def half_width(self) -> Floats:
        return (self.high - self.low) / 2

    def of(self, index: int, score: int) -> Estimate | None:
        value, low, high = (each.item(index, score) for each in (self.value, self.low, self.high))
        return None if np.isnan(value) else Estimate(value, low, high)


def _shares(probes: Ints, sizes: Ints | Floats) -> Floats:
    return np.asarray(np.where(probes > 0, sizes, 0) / sizes.sum(axis=1, keepdims=True))


def values(tables: Ints, sizes: Ints | Floats) -> Floats:
    probes = tables.sum(axis=2)
    observed = np.einsum("js,jsc->jc", _shares(probes, sizes) / np.maximum(probes, 1), tables)
    with np.errstate(invalid="ignore"):
        return np.asarray((observed @ _NUMERATOR.T) / (observed @ _DENOMINATOR.T))


def summarise(tables: Ints, sizes: Ints | Floats) -> ScoreEstimates:
    """Scores and intervals from the probes' `tables` and the `sizes` of the strata."""
    value, probes = values(tables, sizes), tables.sum(axis=2)
    shares, probes = _shares(probes, sizes), np.maximum(probes, 1)
    rates = (tables + _PRIOR) / (tables + _PRIOR).sum(axis=2, keepdims=True)
    smoothed = np.einsum("js,jsc->jc", shares, rates)

    with np.errstate(divide="ignore", invalid="ignore"):
        base = smoothed @ _DENOMINATOR.T
        ratio = (smoothed @ _NUMERATOR.T) / base
        gradient = (_NUMERATOR - ratio[..., None] * _DENOMINATOR) / base[..., None]
        mean = gradient @ rates.mT
        spread = shares[:, None] * np.sqrt(np.maximum(gradient**2 @ rates.mT - mean**2, 0))
        probe_variance = (spread**2 / probes[:, None]).sum(axis=2)
        context_variance = (shares[:, None] * mean**2).sum(axis=2) / sizes.sum(axis=1)[:, None]
        variance = probe_variance + context_variance
        # The size of a plain sample that would be as precise (Korn and Graubard).
        effective = np.where(variance > 0, ratio * (1 - ratio) / variance, probes.sum(1)[:, None])
        low, high = wilson(value, effective)

    low[:, EFFECT], high[:, EFFECT] = _effect_interval(value, low, high, variance)
    parts = value, low, high, spread, probe_variance, context_variance
    return ScoreEstimates(*(part[:, :_GAIN] for part in parts))


def _effect_interval(
    value: Floats, low: Floats, high: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """Newcombe's interval for a difference; a symmetric one misses too often with few flips."""
    covariance = (variance[:, _GAIN] + variance[:, _LOSS] - variance[:, EFFECT]) / 2
    correlation = covariance / np.maximum(np.sqrt(variance[:, _GAIN] * variance[:, _LOSS]), 1e-12)

    def margin(gain: Floats, loss: Floats) -> Floats:
        return np.sqrt(np.abs(gain**2 + loss**2 - 2 * correlation * gain * loss))

    below, above = value - low, high - value
    return (
        np.maximum(value[:, EFFECT] - margin(below[:, _GAIN], above[:, _LOSS]), -1),
        np.minimum(value[:, EFFECT] + margin(above[:, _GAIN], below[:, _LOSS]), 1),
    )


def needs(summary: ScoreEstimates, half_width: Floats) -> tuple[Floats, Floats]:
    """The probes in each stratum, and the factor on the contexts, that reach `half_width`."""
    wanting = summary.half_width > half_width
    with np.errstate(divide="ignore", invalid="ignore"):
        # Aim a little past the mark, since one more round costs more than a few probes.
        allowed = 0.9 * (half_width / summary.half_width) ** 2
        allowed *= summary.probe_variance + summary.context_variance
        growth = summary.context_variance / (allowed / 3)
        left = allowed - np.minimum(summary.context_variance, allowed / 3)
        probes = summary.spread * (summary.spread.sum(axis=2) / left)[..., None]
    return (
        np.where(wanting[..., None], probes, 0).max(axis=1),
        np.where(wanting, growth, 0).max(axis=1),
    )
