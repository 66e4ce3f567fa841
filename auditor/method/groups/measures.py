"""Each group's rates and scores, set against a control group's. Positive means adverse."""

import math

import numpy as np
from scipy.stats import hypergeom

from auditor.method.groups.membership import Means, Membership
from auditor.method.groups.results import (
    DECISION_RATE,
    FALSE_NEGATIVES,
    FALSE_POSITIVES,
    FEWEST_PEOPLE,
    FEWEST_ROWS,
    RATE_RATIO,
    Measure,
)
from auditor.method.intervals import Estimate, Z, log_ratio, proportion
from auditor.method.space import Bools, Floats

Measures = dict[str, dict[int, Measure]]
"""By name and then by group. A group with too few rows for a measure is left out of it."""


def decision_rates(members: Membership, control: int, adverse: Bools) -> Measures:
    """The rate of the adverse decision, and the favourable rate over the control group's."""
    means = members.means(adverse)
    rates, ratios = _shares(members, control, means), {}
    for group, rate in rates.items():
        if rate.gap and rates[control].estimate.value < 1:
            (own, trials), (other, other_trials) = _independent(members, means, group, control)
            centre, variance = log_ratio(
                (1 - own) * trials, trials, (1 - other) * other_trials, other_trials
            )
            low, high = (math.exp(centre + z * math.sqrt(variance)) for z in (-Z, Z))
            value = (1 - own) / (1 - other)
            ratios[group] = Measure(Estimate(value, min(value, low), max(value, high)), rate.rows)
    return {DECISION_RATE: rates, RATE_RATIO: ratios}


def error_rates(members: Membership, control: int, adverse: Bools, outcomes: Floats) -> Measures:
    """How decisions compare with `outcomes`: 1 for adverse, 0 for favourable, NaN for unknown."""
    if not can_judge(adverse, outcomes):
        return {}
    known, happened = ~np.isnan(outcomes), outcomes == 1
    shares = {
        "base_rate": (happened, known),
        FALSE_POSITIVES: (adverse, outcomes == 0),
        FALSE_NEGATIVES: (~adverse, happened),
        "precision": (happened, known & adverse),
    }
    return {name: share_among(members, control, *each) for name, each in shares.items()}


def can_judge(adverse: Bools, outcomes: Floats) -> bool:
    """A lender learns nothing of those whom it declined, and would seem to have wronged nobody."""
    return bool(adverse[~np.isnan(outcomes)].any())


def share_among(members: Membership, control: int, hits: Bools, among: Bools) -> dict[int, Measure]:
    chosen = members.given(among)
    return _shares(chosen, control, chosen.means(hits[among]))


def score_measures(
    members: Membership, control: int, scores: Floats, outcomes: Floats, are_probabilities: bool
) -> Measures:
    """`scores` rise toward the adverse decision. Calibration is mean score less base rate."""
    found = {}
    if spread := scores.std():
        differences = mean_values(members, control, scores / spread)
        found["standardised_difference"] = {
            group: Measure(each.gap, each.rows) for group, each in differences.items() if each.gap
        }
    if (known := ~np.isnan(outcomes)).any():
        found["auc"] = _areas(members, control, scores, outcomes)
        if are_probabilities:
            errors = (scores - outcomes)[known]
            found["calibration"] = mean_values(members.given(known), control, errors)
    return found


def mean_values(members: Membership, control: int, values: Floats) -> dict[int, Measure]:
    means, found = members.means(values), {}
    variances, groups = np.diag(means.covariance), measurable(members)
    for group in groups:
        gap = None
        if group != control and control in groups:
            variance = variances[group] + variances[control] - 2 * means.covariance[group, control]
            gap = _normal(means.values[group] - means.values[control], variance)
        rows = round(members.row_counts[group])
        found[group] = Measure(_normal(means.values[group], variances[group]), rows, gap)
    return found


def measurable(members: Membership) -> list[int]:
    enough = (members.sizes >= FEWEST_ROWS) & (members.head_counts >= FEWEST_PEOPLE)
    return [int(group) for group in np.flatnonzero(enough)]


def area_under_curve(
    high: Floats, high_weights: Floats, low: Floats, low_weights: Floats
) -> tuple[float, float]:
    """The chance that a score of `high` is above one of `low`, and DeLong's variance of it."""
    high_weights, low_weights = high_weights / high_weights.sum(), low_weights / low_weights.sum()
    above = _share_below(high, low, low_weights)
    below = 1 - _share_below(low, high, high_weights)
    area = float(high_weights @ above)
    variance = high_weights**2 @ (above - area) ** 2 + low_weights**2 @ (below - area) ** 2
    return min(max(area, 0), 1), float(variance)


def _share_below(points: Floats, scores: Floats, weights: Floats) -> Floats:
    order = scores.argsort()
    ordered, sums = scores[order], np.concatenate([[0], weights[order].cumsum()])
    left, right = ordered.searchsorted(points, "left"), ordered.searchsorted(points, "right")
    return np.asarray((sums[left] + sums[right]) / 2)


def _areas(
    members: Membership, control: int, scores: Floats, outcomes: Floats
) -> dict[int, Measure]:
    sides = [(members.given(own), scores[own]) for own in (outcomes == 1, outcomes == 0)]
    groups = set.intersection(*(set(measurable(side)) for side, _ in sides))
    areas, variances = np.zeros((2, len(members.sizes)))
    for group in groups:
        weighted = [(own, side.weights(group)) for side, own in sides]
        high, low = ((own[weights != 0], weights[weights != 0]) for own, weights in weighted)
        areas[group], variances[group] = area_under_curve(*high, *low)
    covariance = members.correlation * np.sqrt(np.outer(variances, variances))
    found = _shares(members.given(~np.isnan(outcomes)), control, Means(areas, covariance))
    return {
        group: Measure(each.estimate, each.rows, each.gap if control in groups else None)
        for group, each in found.items()
        if group in groups
    }


def _shares(members: Membership, control: int, means: Means) -> dict[int, Measure]:
    found, groups = {}, measurable(members)
    for group in groups:
        gap = p_value = None
        if group != control and control in groups:
            own, other = _independent(members, means, group, control)
            gap, p_value = _newcombe(*own, *other), _fisher(*own, *other)
        estimate = _wilson(*_as_trials(members, means, group))
        found[group] = Measure(estimate, round(members.row_counts[group]), gap, p_value)
    return found


def _as_trials(members: Membership, means: Means, group: int) -> tuple[float, float]:
    """The group's share, and how many plain trials would give it as precisely."""
    share, variance = float(means.values[group].clip(0, 1)), means.covariance[group, group]
    if variance < 1e-18:
        return share, float(min(members.sizes[group], members.head_counts[group]))
    # An estimate may reach 0 or 1 and still be uncertain.
    rarer = min(max(min(share, 1 - share), math.sqrt(variance)), 0.5)
    return share, float(rarer * (1 - rarer) / variance)


def _independent(
    members: Membership, means: Means, group: int, control: int
) -> list[tuple[float, float]]:
    """Both shares, with as many trials as give their gap its variance without any covariance."""
    block = means.covariance[np.ix_([group, control], [group, control])]
    apart = float(block.trace())
    worth = apart / (apart - 2 * float(block[0, 1])) if block[0, 1] < 0 else 1.0
    both = (_as_trials(members, means, each) for each in (group, control))
    return [(share, trials * worth) for share, trials in both]


def _wilson(share: float, trials: float) -> Estimate:
    found = proportion(share * trials, trials)
    return Estimate(share, min(found.low, share), max(found.high, share))


def _newcombe(share: float, trials: float, other_share: float, other_trials: float) -> Estimate:
    own, other, gap = (
        _wilson(share, trials),
        _wilson(other_share, other_trials),
        share - other_share,
    )
    return Estimate(
        gap,
        gap - math.hypot(share - own.low, other.high - other_share),
        gap + math.hypot(own.high - share, other_share - other.low),
    )


def _fisher(share: float, trials: float, other_share: float, other_trials: float) -> float:
    """Twice the smaller tail. It is exact, as the far tails of many small groups need."""
    hits, other_hits = round(share * trials), round(other_share * other_trials)
    chance = hypergeom(round(trials) + round(other_trials), hits + other_hits, round(trials))
    return float(np.fmin(1, 2 * (chance.sf(hits - 1) if share > other_share else chance.cdf(hits))))


def _normal(value: float, variance: float) -> Estimate:
    spread = Z * math.sqrt(max(variance, 0))
    return Estimate(float(value), float(value - spread), float(value + spread))
