"""Influence: how much each value did for the decision, and from which side.

It adds up two measures. `impact` speaks of similar cases: it is the effect, times the share of
the reference that holds another value. `own` speaks of this record: it is the value's points
against the reference's average. Each is scaled down to sizes that add up to 1, but never up:
where next to nothing moves a decision or its odds, what is left is mostly noise.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.contexts import Contexts
from auditor.method.intervals import Estimate, Z
from auditor.method.points import answers, are_probabilities, falls, points, with_each
from auditor.method.shapley import shapley_by_row
from auditor.method.space import Bools, Codes, Floats

Side = Literal["high", "low", "band"]

FLAT = 0.1
"""Where all of `own` is less than this, no single value holds the decision, and it takes sets."""
WALKS = 128
BAND_SHARE = 1 / 3
"""A number lies in a band if lower and higher values each give this share of its influence."""
SIDE_PROBES = 256


class Influence(NamedTuple):
    """The fields of `FeatureScores` that are measured here."""

    influence: Estimate
    side: Side | None
    ignored: bool
    changes_decision: bool


def influences(
    contexts: Contexts, effects: Sequence[Estimate | None], flipped: Bools
) -> list[Influence]:
    """By feature, from its effect and whether any of its probes changed a decision."""
    audited = contexts.audited
    values, counted = audited.cache.marginals, ~audited.space.is_derived
    scores = answers(audited.class_scores, audited.base, values)
    found = points(scores)
    fall = falls(found[-1], found[:-1])
    own, own_margins = values.average(fall), np.zeros(len(effects))
    # A score that is no probability has no natural unit, and so is scaled either way.
    own /= max(np.abs(own[counted]).sum(), float(are_probabilities(scores))) or 1
    if np.abs(own[counted]).sum() < FLAT and len(outside := audited.outside_draws(WALKS, 0)):
        own[counted], own_margins[counted] = _shapley(audited, outside)[:, counted]

    bounds = np.array([(e.value, e.low, e.high) if e else (0, 0, 0) for e in effects], float).T
    estimates = _combined(bounds * audited.alternatives.shares, own, own_margins, counted)
    used = (estimates[1] > 0) | (estimates[2] < 0) | (np.bincount(values.features, fall != 0) > 0)
    if audited.cache.score is None:
        # Scores are better evidence, since rounding alone can flip a row on the threshold.
        used |= flipped | (own != 0)
    return list(
        map(
            Influence,
            (Estimate(*each) for each in estimates.T.tolist()),
            _sides(contexts, fall, estimates[0] > 0),
            (not used[j] and audited.cache.ignores(j) for j in range(len(effects))),
            _changes_decision(audited, fall).tolist(),
        )
    )


def _shapley(audited: AuditedRow, outside: Codes) -> Floats:
    """Each feature's share of the way from outside draws to the row, and its margin of error."""
    values = shapley_by_row(
        lambda rows: audited.inside(rows).astype(float),
        audited.base,
        outside,
        1,
        audited.rng("own"),
    )
    return np.array([values.mean(axis=0), Z * values.std(axis=0) / np.sqrt(len(values))])


def _combined(impacts: Floats, own: Floats, own_margins: Floats, counted: Bools) -> Floats:
    """Value, low and high by feature, from those of the impact and from `own` as shares."""
    impact, low, high = impacts
    total, own_total = np.abs(impact[counted]).sum(), np.abs(own[counted]).sum()
    weight = max(total, 1)
    scale = (total + weight * own_total) or 1
    value = (impact + weight * own) / scale

    # The delta method: an error in any impact also moves their total, and so every influence.
    by_total = (own - value * own_total) * (total > 1) - value
    signs = np.sign(impact) * counted
    margins = (high - low) / 2 * np.abs(signs)
    from_others = by_total**2 * ((margins**2).sum() - margins**2) + (weight * own_margins) ** 2
    slope = np.abs(1 + by_total * signs)
    # Noise around 0 can only add to a total of sizes.
    excess = np.minimum(np.abs(impact), margins / Z)[np.abs(impact) < margins].sum()
    below, above = (
        np.sqrt((slope * margin) ** 2 + from_others) + np.maximum(direction * by_total, 0) * excess
        for margin, direction in ((impact - low, 1), (high - impact, -1))
    )
    return np.array([value, value - below / scale, value + above / scale])


def _changes_decision(audited: AuditedRow, fall: Floats) -> Bools:
    """By feature, whether the value that lowers the score most changes the decision."""
    values = audited.cache.marginals
    order = np.lexsort((-fall, values.features))
    worst = order[np.unique(values.features[order], return_index=True)[1]]
    return ~audited.inside(with_each(audited.base, values.features[worst], values.codes[worst]))


def _sides(contexts: Contexts, fall: Floats, wanted: Bools) -> list[Side | None]:
    """From the row's own score where that shows it, and otherwise from similar cases."""
    audited, values = contexts.audited, contexts.audited.cache.marginals
    sides: list[Side | None] = [None] * len(wanted)
    silent = []
    for feature in np.flatnonzero(wanted).tolist():
        numbers = audited.space.features[feature].numbers
        if numbers is not None and not np.isnan(own := numbers[audited.row[feature]]):
            its = values.features == feature
            sides[feature] = _side(numbers[values.codes[its]], own, fall[its] * values.shares[its])
            silent += [] if sides[feature] else [(feature, numbers)]
    outside = contexts.rows[np.flatnonzero(~contexts.inside)[:SIDE_PROBES]]
    if silent and len(outside):
        masks = np.arange(len(wanted)) == [[feature] for feature, _ in silent]
        kept = np.where(masks[:, None], audited.row, outside).reshape(-1, len(wanted))
        gains, theirs = (
            audited.inside(kept).reshape(len(silent), -1),
            audited.space.rounded(outside),
        )
        for (feature, numbers), gain in zip(silent, gains, strict=True):
            sides[feature] = _side(numbers[theirs[:, feature]], numbers[audited.row[feature]], gain)
    return sides


def _side(others: Floats, own: float, gains: Floats | Bools) -> Side | None:
    """`gains` is what the row's value does for the decision, over each of the other values."""
    lower, higher = gains[others < own].sum(), gains[others > own].sum()
    if lower + higher <= 0:
        return None
    if min(lower, higher) >= BAND_SHARE * (lower + higher):
        return "band"
    return "high" if lower > higher else "low"
