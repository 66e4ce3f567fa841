"""Shifts in a column, and their cost, against tables whose true values are known."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from auditor.method.distributions import (
    ABOVE,
    BELOW,
    MISSING,
    NumberBins,
    difference,
    level_bins,
    scale_factor,
    symptom,
)
from auditor.method.shift_costs import BinnedRows, Shifted, shift_costs

ROWS = 1500


def counts(bins, numbers):
    return np.bincount(bins.place(numbers), minlength=bins.size)


def test_the_bins_part_what_is_missing_out_of_range_or_zero():
    bins = NumberBins.of(np.arange(-50.0, 950))
    places = bins.place(np.array([np.nan, -50.1, 949.1, np.inf, -50, 949, 0, 0.1, -0.1]))
    assert places[:4].tolist() == [MISSING, BELOW, ABOVE, ABOVE]
    assert len({*places[4:], MISSING, BELOW, ABOVE}) == 8
    assert NumberBins.of(np.array([np.nan])).place(np.array([np.nan, 1])).tolist() == [0, ABOVE]


def test_a_few_rows_in_a_far_smaller_unit_are_seen_though_they_are_in_range():
    reference, old, new = np.random.default_rng(0).normal(50, 15, (3, ROWS))
    reference[0], new[:25] = -1, new[:25] / 1000
    bins = NumberBins.of(reference)
    assert difference(counts(bins, old), counts(bins, new)).p_value < 1e-3


def test_many_levels_share_bins_but_a_common_one_keeps_its_own():
    assert len(set(level_bins(np.arange(1, 41)))) == 40
    bins = level_bins(np.array([3] * 200 + [500] + [3] * 200))
    assert len(set(bins)) == 41 and (bins == bins[200]).sum() == 1


def test_the_index_and_the_test_are_the_textbooks():
    before, after = np.array([5000, 3000, 2000]), np.array([4850, 3050, 2100])
    old, new = before / 10_000, after / 10_000
    found = difference(before, after)
    assert found.psi == pytest.approx(((new - old) * np.log(new / old)).sum(), rel=0.01)
    assert found.p_value == pytest.approx(2 * chi2_contingency([before, after]).pvalue)
    assert difference(np.array([1500, 0]), np.array([1480, 20])).p_value < 1e-4


@pytest.mark.parametrize(("reference_rows", "rows"), [(100, 1500), (4000, 1500), (4000, 15)])
def test_chance_alone_passes_the_test_no_more_often_than_it_says(reference_rows, rows):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        old, new = (
            rng.lognormal(size=n).round(1) * (rng.random(n) < 0.4) for n in (reference_rows, rows)
        )
        bins = NumberBins.of(old)
        p_values.append(difference(counts(bins, old), counts(bins, new)).p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.06


def test_a_change_of_unit_is_told_from_other_shifts():
    old, new = np.random.default_rng(0).normal(50, 10, (2, ROWS))
    assert (scale_factor(old, 12 * new), scale_factor(old, new / 1000)) == (12, 0.001)
    assert [scale_factor(old, each) for each in (new, new + 100, 0 * new, 12 * new[:5])] == [
        None
    ] * 4


@pytest.mark.parametrize(
    ("expected", "fault"),
    [
        ("missing", lambda x: np.where(np.arange(ROWS) < 40, np.nan, x)),
        ("missing", lambda x: x * np.nan),
        ("constant", lambda x: np.where(np.arange(ROWS) < 40, np.nan, 0)),
        ("rescaled", lambda x: x * 100),
        ("out of range", lambda x: np.where(np.arange(ROWS) < 40, -1, x)),
        ("moved", lambda x: x + 6),
    ],
)
def test_a_shift_is_described_by_what_stands_out(expected, fault):
    old, new = np.random.default_rng(0).normal(50, 10, (2, ROWS))
    bins, new = NumberBins.of(old), fault(new)
    commonest = np.unique(new[~np.isnan(new)], return_counts=True)[1].max(initial=0) / ROWS
    factor = scale_factor(old, new)
    assert symptom(counts(bins, old), counts(bins, new), commonest, factor) == expected


def table(rng, rows):
    """Column 1 follows column 0 closely. The model ignores column 3."""
    numbers = rng.normal(50, 15, (rows, 4))
    numbers[:, 1] = 0.9 * numbers[:, 0] + rng.normal(5, 6, rows)
    return numbers.clip(1).round().astype(np.int32)


def decide(rows):
    return (rows[:, 0] + rows[:, 1] - rows[:, 2] > 45).astype(np.intp)


def costed(fault, features, model=decide):
    """The costs, and whose decisions truly changed."""
    rng = np.random.default_rng(1)
    reference, baseline, true = table(rng, 4000), table(rng, ROWS), table(rng, ROWS)
    sent = true.copy()
    fault(sent)
    bins = [NumberBins.of(column.astype(float)) for column in reference.T]

    def binned(rows):
        return BinnedRows(
            rows, np.column_stack([b.place(c) for b, c in zip(bins, rows.T, strict=True)])
        )

    shifts = [
        Shifted(j, counts(bins[j], baseline[:, j]), counts(bins[j], sent[:, j])) for j in features
    ]
    costs = shift_costs(shifts, binned(sent), model(sent), binned(reference), model, rng)
    return costs, model(sent) != model(true)


@pytest.mark.parametrize(
    "fault",
    [
        lambda rows: rows[:, 1].fill(0),
        lambda rows: rows[:, 1].fill(50),
        lambda rows: rows[:75, 1].fill(0),
        lambda rows: np.multiply(rows[:, 1], 12, out=rows[:, 1]),
        lambda rows: np.add(rows[:, 1], 10, out=rows[:, 1]),
    ],
    ids=["zeroed", "constant", "zeroed in part", "rescaled", "raised"],
)
def test_the_cost_is_near_the_truth_and_leads_to_those_who_bore_it(fault):
    costs, changed = costed(fault, [1])
    assert costs.chances.sum() == pytest.approx(changed.sum(), rel=0.4)
    assert (costs.by_feature[0] == costs.chances).all()
    likeliest = np.argsort(-costs.chances)[: changed.sum()]
    assert changed[likeliest].mean() > max(0.25, 1.5 * changed.mean())


def test_a_column_that_the_model_ignores_costs_nothing_even_beside_one_that_does():
    costs, changed = costed(lambda rows: rows[:, 2:].fill(0), [2, 3])
    assert not costs.by_feature[1].any()
    assert costs.by_feature[0].sum() == pytest.approx(changed.sum(), rel=0.15)


def test_a_row_that_the_shift_made_the_model_reject_is_a_cost():
    def strict(rows):
        return np.where(rows[:, 3] == 0, -1, decide(rows))

    costs, changed = costed(lambda rows: rows[:100, 3].fill(0), [3], strict)
    assert costs.chances[changed].mean() > 0.9 and not costs.chances[~changed].any()
