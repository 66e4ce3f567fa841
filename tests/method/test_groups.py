import numpy as np
import pytest
from fairlearn.metrics import false_negative_rate, selection_rate

from auditor.method.groups import group_rates, quartile_cuts


def ratios(levels, favoured):
    groups = group_rates(levels, favoured, np.full(len(levels), np.nan))
    return [group.ratio for group in groups if group.ratio]


def test_two_groups_get_katzs_interval():
    favoured = np.concatenate([np.arange(1000) < 300, np.arange(1000) < 600])
    (ratio,) = ratios(np.repeat(["a", "b"], 1000), favoured)
    factor = np.exp(1.96 * np.sqrt(1 / 300 + 1 / 600 - 2 / 1000))
    expected = 0.5, 0.5 / factor, 0.5 * factor
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx(expected, abs=1e-3)


def test_many_groups_that_are_treated_alike_seldom_seem_to_differ():
    rng, levels = np.random.default_rng(0), np.arange(30).repeat(40).astype(str)
    differ = [
        any(ratio.high < 1 for ratio in ratios(levels, rng.random(len(levels)) < 0.5))
        for _ in range(20)
    ]
    assert sum(differ) <= 1


def test_rates_are_fairlearns_even_where_a_group_is_all_of_one_kind():
    rng = np.random.default_rng(0)
    levels = np.repeat(["mixed", "always", "never", "alone"], [300, 100, 100, 1])
    favoured = np.where(levels == "mixed", rng.random(501) < 0.6, levels == "always")
    deserved = np.where(rng.random(501) < 0.1, np.nan, rng.random(501) < 0.7)

    for group in group_rates(levels, favoured, deserved):
        own = levels == group.level
        assert group.rows == own.sum()
        assert group.rate.value == pytest.approx(selection_rate(favoured[own], favoured[own]))
        if not group.too_small:
            known = own & ~np.isnan(deserved)
            expected = false_negative_rate(deserved[known] == 1, favoured[known])
            assert group.false_negative_rate == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(40))
def test_a_cut_is_near_a_quartile_and_is_nobodys_own_number(seed):
    rng = np.random.default_rng(seed)
    size, scale = rng.choice([13, 40, 101, 2000]), 10.0 ** rng.integers(-4, 9)
    numbers = (rng.normal(rng.choice([0, 100]), 30, size).round(rng.integers(0, 4)) * scale).clip(
        rng.choice([-np.inf, 0])
    )
    cuts, margin = quartile_cuts(numbers, 5), max(size // 100, 2) + 1
    assert np.bincount(np.searchsorted(cuts, numbers)).min() >= 5
    assert len(cuts) == 3 or size < 50 or numbers.min() == 0
    for cut in cuts:
        assert (numbers == cut).sum() not in range(1, 5)
        below, up_to = (numbers < cut).sum(), (numbers <= cut).sum()
        assert any(below - margin <= size * q <= up_to + margin for q in (0.25, 0.5, 0.75))


def test_cuts_are_round():
    assert quartile_cuts(np.arange(1000) * 79.9 + 0.37, 5) == [20_000, 40_000, 60_000]
    assert quartile_cuts(np.arange(21.0, 61), 5) == [30.5, 40.5, 50.5]
    assert quartile_cuts(np.r_[np.zeros(80), np.arange(20) + 7654.321], 5) == [0]
