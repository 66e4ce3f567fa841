"""Influence: how much each value did for the decision, and from which side.

It adds up two measures. `impact` speaks of similar cases: it is the effect, times the share of
the reference that holds another value. `own` speaks of this record: it is the value's points
against the reference's average. Each is scaled down to sizes that add up to 1, but never up:
where next to nothing moves a decision or its odds, what is left is mostly noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches
from auditor.method.intervals import Estimate, Z
from auditor.method.points import falls, hold_probabilities, points
from auditor.method.row_batch import RowBatch
from auditor.method.shapley import shapley_by_row
from auditor.method.space import Bools, Codes, Floats, Ints

Side = Literal["high", "low", "band"]

FLAT = 0.1
"""Where all of `own` is less than this, no single value holds the decision, and it takes sets."""
WALKS = 128
BAND_SHARE = 1 / 3
"""A number lies in a band if lower and higher values each give this share of its influence."""
_SIDES = np.array([None, "band", "high", "low"])


@dataclass(frozen=True, eq=False)
class SimilarCases:
    """What the contexts of a batch's rows show. Arrays are by row and feature."""

    effects: Floats
    """Three such arrays: the value, low and high. They are 0 for a constant feature."""
    other_shares: Floats
    """Of the reference, that holds another value."""
    flipped: Bools
    """Whether any probe changed a decision."""
    gains: Callable[[int, Ints], tuple[Codes, Bools]]
    """For a row and some features: outside contexts, and by feature, which of them its value
    brings inside."""


class Influence(NamedTuple):
    """The fields of `FeatureScores` that are measured here."""

    influence: Estimate
    side: Side | None
    ignored: bool
    changes_decision: bool


class Influences(NamedTuple):
    """The same, by row and feature."""

    value: Floats
    low: Floats
    high: Floats
    side: NDArray[Any]
    ignored: Bools
    changes_decision: Bools

    def of(self, row: int) -> list[Influence]:
        by_feature = zip(*(each[row].tolist() for each in self), strict=True)
        return [Influence(Estimate(*each[:3]), *each[3:]) for each in by_feature]


def influences(batch: RowBatch, similar: SimilarCases) -> Influences:
    """A row's figures do not depend on the rows beside it."""
    cache = batch.cache
    values, counted = cache.marginals, ~batch.space.is_derived
    scores = batch.scores_with(values.features, values.codes)
    found = points(scores)
    fall = falls(found[:, -1:], found[:, :-1])
    own, own_margins = values.average(fall), np.zeros(batch.rows.shape)
    # A score that is no probability has no natural unit, and so is scaled either way.
    own /= _or_one(np.maximum(_total(own * counted), hold_probabilities(scores)[:, None]))
    for row in np.flatnonzero(_total(own * counted) < FLAT).tolist():
        if len(outside := batch.members[row].outside_draws(WALKS, 0)):
            shares = _shapley(batch.members[row], outside)
            own[row, counted], own_margins[row, counted] = shares[:, counted]

    value, low, high = _combined(similar.effects * similar.other_shares, own, own_margins, counted)
    used = (low > 0) | (high < 0) | np.logical_or.reduceat(fall != 0, values.starts, axis=1)
    if cache.score is None:
        # Scores are better evidence, since rounding alone can flip a row on the threshold.
        used |= similar.flipped | (own != 0)
    ignored = ~used & [doubt and cache.ignores(j) for j, doubt in enumerate(~used.all(axis=0))]
    sides = _sides(batch, similar, fall, value > 0)
    return Influences(value, low, high, sides, ignored, _changes_decision(batch, fall))


def _total(figures: Floats) -> Floats:
    """Of each row's sizes, as a column."""
    return np.asarray(np.abs(figures).sum(axis=1, keepdims=True))


def _or_one(divisors: Floats) -> Floats:
    return np.where(divisors == 0, 1, divisors)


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
    total, own_total = _total(impact * counted), _total(own * counted)
    weight = np.maximum(total, 1)
    scale = _or_one(total + weight * own_total)
    value = (impact + weight * own) / scale

    # The delta method: an error in any impact also moves their total, and so every influence.
    by_total = (own - value * own_total) * (total > 1) - value
    signs = np.sign(impact) * counted
    margins = (high - low) / 2 * np.abs(signs)
    from_others = by_total**2 * (_total(margins**2) - margins**2) + (weight * own_margins) ** 2
    slope = np.abs(1 + by_total * signs)
    # Noise around 0 can only add to a total of sizes.
    excess = _total(np.minimum(np.abs(impact), margins / Z) * (np.abs(impact) < margins))
    below, above = (
        np.sqrt((slope * margin) ** 2 + from_others) + np.maximum(direction * by_total, 0) * excess
        for margin, direction in ((impact - low, 1), (high - impact, -1))
    )
    # Rounded, so that the order of a sum cannot part two features that are alike.
    return np.round([value, value - below / scale, value + above / scale], 12)


def _changes_decision(batch: RowBatch, fall: Floats) -> Bools:
    """Whether the value that lowers the score most changes the decision."""
    values = batch.cache.marginals
    most = np.maximum.reduceat(fall, values.starts, axis=1)[:, values.features]
    places = np.where(fall == most, np.arange(fall.shape[1]), fall.shape[1])
    worst = np.minimum.reduceat(places, values.starts, axis=1)
    owners, entries, inside = np.indices(worst.shape)[0].ravel(), worst.ravel(), []
    for part in batches(worst.size, batch.space.width):
        own = entries[part]
        probes = batch.with_one(owners[part], values.features[own], values.codes[own])
        inside.append(batch.inside(probes, owners[part]))
    return ~np.concatenate(inside).reshape(worst.shape)


def _sides(batch: RowBatch, similar: SimilarCases, fall: Floats, wanted: Bools) -> NDArray[Any]:
    """From the row's own score where that shows it, and otherwise from similar cases."""
    values, space = batch.cache.marginals, batch.space
    own = space.numbers_of(np.arange(space.width), batch.rows)
    others, each = space.numbers_of(values.features, values.codes), own[:, values.features]
    sides = _side(*(values.average(fall * way) for way in (others < each, others > each))) * wanted
    silent = wanted & ~np.isnan(own) & (sides == 0)
    for row in np.flatnonzero(silent.any(axis=1)).tolist():
        features = np.flatnonzero(silent[row])
        outside, gains = similar.gains(row, features)
        others, each = space.numbers_of(features, outside[:, features]), own[row, features]
        ways = others < each, others > each
        sides[row, features] = _side(*((gains.T & way).sum(axis=0) for way in ways))
    return np.asarray(_SIDES[sides])


def _side(lower: Floats, higher: Floats) -> Ints:
    """Places in `_SIDES`, from what a value does for the decision over lower and higher ones."""
    band = np.minimum(lower, higher) >= BAND_SHARE * (lower + higher)
    return np.asarray(np.where(band, 1, np.where(lower > higher, 2, 3)) * (lower + higher > 0))
