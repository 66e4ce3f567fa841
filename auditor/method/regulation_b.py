"""The two methods for choosing reasons in the commentary to Regulation B (12 CFR 1002.9).

Both name the factors on which an applicant fell furthest below an average: that of those who
just passed, or that of all applicants. A factor's points are read off the model by giving the
applicant each of the group's values in turn, and averaged as the group holds them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.space import Codes, Feature, Floats, Ints, Space

METHODS = ("just_passed", "all_applicants")
JUST_PASSED_SHARE = 0.1
FEWEST_JUST_PASSED = 20
MOST_NUMBERS, MOST_LEVELS = 128, 2000
"""Of one feature in one group. Up to these, the model is asked about every value."""


@dataclass(frozen=True, eq=False)
class ComparisonGroup:
    """The values that a group holds, one entry for each. A feature's shares add up to 1."""

    features: Ints
    codes: Ints
    shares: Floats


def comparison_groups(
    space: Space, decisions: Ints, adverse: int, adverse_scores: Floats
) -> dict[str, ComparisonGroup]:
    """For each method, the group whose average it compares an applicant with."""
    passed = np.flatnonzero(decisions != adverse)
    count = max(FEWEST_JUST_PASSED, round(JUST_PASSED_SHARE * len(passed)))
    narrowly = passed[np.argsort(-adverse_scores[passed], kind="stable")[:count]]
    groups = zip(METHODS, (space.reference[narrowly], space.reference), strict=True)
    return {name: _group(space, rows) for name, rows in groups if len(rows)}


def _group(space: Space, rows: Codes) -> ComparisonGroup:
    codes, shares = zip(*map(_value_shares, space.features, rows.T), strict=True)
    features = np.arange(space.width).repeat([len(each) for each in codes])
    return ComparisonGroup(features, np.concatenate(codes), np.concatenate(shares))


def _value_shares(feature: Feature, column: Codes) -> tuple[Ints, Floats]:
    """A column's values and their shares.

    Too many are cut into bins, and the two values on either side of a bin's mean stand for it,
    weighted so as to keep that mean. A quantile would not: it loses a long tail.
    """
    codes, counts = np.unique(column, return_counts=True)
    shares = counts / len(column)
    most = MOST_LEVELS if feature.numbers is None else MOST_NUMBERS
    numbers = codes.astype(float) if feature.numbers is None else feature.numbers[codes]
    binned = np.flatnonzero(np.isfinite(numbers))
    if len(binned) > most:
        binned = binned[numbers[binned].argsort(kind="stable")]
        values, own = numbers[binned], shares[binned]
        bins = np.unique(((own.cumsum() - own / 2) * most / 2).astype(int), return_inverse=True)[1]
        totals = np.bincount(bins, own)
        places = np.interp(np.bincount(bins, own * values) / totals, values, range(len(values)))
        below, past = places.astype(int), places % 1
        shares[binned] = 0
        np.add.at(shares, binned[below], totals * (1 - past))
        np.add.at(shares, binned[np.ceil(places).astype(int)], totals * past)
    return codes[shares > 0].astype(np.intp), shares[shares > 0]


def shortfalls(
    audited: AuditedRow, groups: Mapping[str, ComparisonGroup], probabilities: bool
) -> list[Explanation]:
    """How far each factor of an adverse decision falls below each average; 0 where above."""

    def points(features: Ints, codes: Ints) -> Floats:
        rows = np.tile(audited.row, (len(features) + 1, 1))
        rows[np.arange(len(features)), features] = codes
        scores = _log_odds(audited.score(rows)) if probabilities else audited.score(rows)
        return np.asarray(scores[-1] - scores[:-1])

    explanations = []
    for name, group in groups.items():
        parts = batches(len(group.codes), audited.space.width)
        below = np.concatenate([points(group.features[part], group.codes[part]) for part in parts])
        average = np.bincount(group.features, below * group.shares)
        explanations.append(Explanation(name, STANDARD, np.maximum(average, 0)))
    return explanations


def _log_odds(probability: Floats) -> Floats:
    """Exactly 0 or 1 counts as the most extreme of the others, or as one in a billion."""
    with np.errstate(divide="ignore"):
        points = np.log(probability) - np.log1p(-np.minimum(probability, 1))
    finite, billion = points[np.isfinite(points)], np.log(1e9)
    return np.asarray(points.clip(finite.min(initial=-billion), finite.max(initial=billion)))
