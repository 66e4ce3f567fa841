"""The statistics of sufficiency, necessity and effect, from a stratified sample of contexts.

Probing a context puts it in one cell of a 2x2 table: `kept` inside or not, by `changed` inside
or not. Before any probe we know each context's decision and whether it holds the audited values,
which makes six strata. Their shares come free from all contexts, and probes go to the strata
where they narrow an interval most (two-phase sampling with Neyman's allocation).

Arrays are indexed by feature set, then score, stratum and cell, as far as each applies.
"""

from math import isnan
from typing import NamedTuple

import numpy as np

from auditor.method.intervals import Estimate, wilson
from auditor.method.jit import compilable, compiled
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


_VALUE, _LOW, _HIGH, _PROBE_VARIANCE, _CONTEXT_VARIANCE = range(5)
_wilson = compiled(wilson)


class ScoreEstimates(NamedTuple):
    value: Floats
    """NaN where a score is undefined."""
    low: Floats
    high: Floats
    probe_variance: Floats
    context_variance: Floats
    spread: Floats
    """Each stratum's share times the deviation of one probe's contribution to the score."""

    @property
    def half_width(self) -> Floats:
        return (self.high - self.low) / 2

    def of(self, index: int, score: int) -> Estimate | None:
        value = self.value.item(index, score)
        if isnan(value):
            return None
        return Estimate(value, self.low.item(index, score), self.high.item(index, score))


def summarise(tables: Ints, sizes: Ints | Floats) -> ScoreEstimates:
    """Scores and intervals from the probes' `tables` and the `sizes` of the strata."""
    figures = np.zeros((len(tables), len(_NUMERATOR), _CONTEXT_VARIANCE + 1))
    spread = np.zeros((len(tables), len(_NUMERATOR), STRATA))
    _summarise(tables, sizes.astype(float), figures, spread)
    return ScoreEstimates._make([*figures[:, :_GAIN].transpose(2, 0, 1), spread[:, :_GAIN]])


@compiled
def _summarise(tables: Ints, sizes: Floats, figures: Floats, spread: Floats) -> None:
    probes, shares, rates = np.empty(STRATA), np.empty(STRATA), np.empty((STRATA, CELLS))
    for index in range(len(tables)):
        table, contexts = tables[index], sizes[index].sum()
        observed, smoothed = np.zeros(CELLS), np.zeros(CELLS)
        for stratum in range(STRATA):
            count = table[stratum].sum()
            probes[stratum] = max(count, 1)
            shares[stratum] = sizes[index, stratum] / contexts if count else 0
            with_prior = count + _PRIOR[stratum].sum()
            for cell in range(CELLS):
                rates[stratum, cell] = (table[stratum, cell] + _PRIOR[stratum, cell]) / with_prior
                observed[cell] += shares[stratum] / probes[stratum] * table[stratum, cell]
                smoothed[cell] += shares[stratum] * rates[stratum, cell]

        for score in range(len(_NUMERATOR)):
            own, above, below = figures[index, score], _NUMERATOR[score], _DENOMINATOR[score]
            own[_VALUE] = _dot(observed, above) / _dot(observed, below)
            base = _dot(smoothed, below)
            ratio = _dot(smoothed, above) / base
            for stratum in range(STRATA):
                mean = square = 0.0
                for cell in range(CELLS):
                    gradient = (above[cell] - ratio * below[cell]) / base
                    mean += gradient * rates[stratum, cell]
                    square += gradient**2 * rates[stratum, cell]
                spread[index, score, stratum] = shares[stratum] * np.sqrt(max(square - mean**2, 0))
                own[_PROBE_VARIANCE] += spread[index, score, stratum] ** 2 / probes[stratum]
                own[_CONTEXT_VARIANCE] += shares[stratum] * mean**2 / contexts
            # The size of a plain sample that would be as precise (Korn and Graubard).
            effective = ratio * (1 - ratio) / _variance(own) if _variance(own) > 0 else probes.sum()
            own[_LOW], own[_HIGH] = _wilson(own[_VALUE], effective)
        _set_effect_interval(figures[index, EFFECT], figures[index, _GAIN], figures[index, _LOSS])


@compilable
def _set_effect_interval(effect: Floats, gain: Floats, loss: Floats) -> None:
    """Newcombe's interval for a difference; a symmetric one misses too often with few flips."""
    covariance = (_variance(gain) + _variance(loss) - _variance(effect)) / 2
    correlation = covariance / max(np.sqrt(_variance(gain) * _variance(loss)), 1e-12)

    def margin(of_gain: float, of_loss: float) -> float:
        return float(np.sqrt(abs(of_gain**2 + of_loss**2 - 2 * correlation * of_gain * of_loss)))

    below = margin(gain[_VALUE] - gain[_LOW], loss[_HIGH] - loss[_VALUE])
    above = margin(gain[_HIGH] - gain[_VALUE], loss[_VALUE] - loss[_LOW])
    effect[_LOW], effect[_HIGH] = max(effect[_VALUE] - below, -1), min(effect[_VALUE] + above, 1)


@compilable
def _variance(figures: Floats) -> float:
    return float(figures[_PROBE_VARIANCE] + figures[_CONTEXT_VARIANCE])


@compilable
def _dot(cells: Floats, weights: Ints) -> float:
    total = 0.0
    for cell in range(CELLS):
        total += cells[cell] * weights[cell]
    return total


def needs(summary: ScoreEstimates, half_width: Floats) -> tuple[Floats, Floats]:
    """The probes in each stratum, and the factor on the contexts, that reach `half_width`."""
    reached = summary.half_width
    wanting = reached > half_width
    with np.errstate(divide="ignore", invalid="ignore"):
        # Aim a little past the mark, since one more round costs more than a few probes.
        allowed = 0.9 * (half_width / reached) ** 2
        allowed *= summary.probe_variance + summary.context_variance
        growth = summary.context_variance / (allowed / 3)
        left = allowed - np.minimum(summary.context_variance, allowed / 3)
        probes = summary.spread * (summary.spread.sum(axis=2) / left)[..., None]
    return (
        np.where(wanting[..., None], probes, 0).max(axis=1),
        np.where(wanting, growth, 0).max(axis=1),
    )
